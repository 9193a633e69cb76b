// What saving would change in a sale's items.

import { h, show } from "./dom.js";
import { PARTS, bySku, totalOf } from "./draft.js";
import { count, number } from "./format.js";
import { badge, card, itemName } from "./parts.js";
import { Table } from "./table.js";

/** @typedef {import("./draft.js").Change} Change */

const LABELS = { stock: "Total", name: "Name", limit: "Limit" };

/** @param {Change[]} changes */
export function tally(changes) {
  const counts = ["added", "changed", "removed"].map(
    (kind) => `${number(changes.filter((change) => change.kind === kind).length)} ${kind}`,
  );
  return counts.join(", ");
}

export class Changes {
  constructor() {
    /** @type {Map<string, import("./api.js").Item>} */
    this.items = new Map();
    this.title = h("span");
    /** @type {Table<Change>} */
    this.table = new Table({
      label: "Changes",
      key: ({ line }) => line,
      words: ({ kind, line }) => `${kind} ${line.sku} ${line.name}`,
      pageSize: 8,
      none: h("p"),
      columns: [
        { title: "Item", kind: "lead", cell: ({ line }) => itemName(line) },
        { title: "Change", cell: ({ kind }) => badge(kind) },
        { title: "Details", kind: "text", cell: (change) => this.details(change) },
      ],
    });
    this.node = card(this.title, this.table.filter, this.table.node);
    this.node.id = "changes";
  }

  /**
   * @param {Change[]} changes
   * @param {import("./api.js").Item[]} items As they are saved.
   */
  set(changes, items) {
    this.items = bySku(items);
    this.node.hidden = changes.length === 0;
    show(this.title, `What will change: ${tally(changes)}`);
    this.table.set([...changes.filter((change) => this.obstacle(change)), ...changes.filter((change) => !this.obstacle(change))]);
  }

  /**
   * Why the server would refuse a change.
   * @param {Change} change
   */
  obstacle({ line, after }) {
    const out = this.committed(line);
    return totalOf(after) < out && `With ${count(out, "unit")} held or sold, it cannot ${after ? "go lower than that" : "be removed"}.`;
  }

  /** @param {import("./draft.js").Line} line */
  committed({ sku }) {
    const item = this.items.get(sku);
    return item ? item.held + item.sold : 0;
  }

  /** @param {Change} change */
  details(change) {
    const { before, after, line } = change;
    const lines =
      before && after
        ? PARTS.filter((part) => before[part] !== after[part]).map(
            (part) => `${LABELS[part]} ${before[part] || "none"} → ${after[part] || "none"}`,
          )
        : [`Total ${line.stock}`];
    const left = totalOf(after) - this.committed(line);
    if (before && after && before.stock !== after.stock && left >= 0) lines[0] += `, which leaves ${number(left)} to sell`;
    return h("div", "", ...lines.map((text) => h("p", "", text)), h("p", "fault", this.obstacle(change)));
  }
}
