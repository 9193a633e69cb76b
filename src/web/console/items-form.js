// The editor's table of items, which is also the preview of a file.

import { Problem, asProblem } from "./api.js";
import { input } from "./controls.js";
import { h } from "./dom.js";
import { bySku, isBlank } from "./draft.js";
import { parseWhole } from "./format.js";
import { empty } from "./parts.js";
import { Table } from "./table.js";

/** @typedef {import("./draft.js").Line} Line */

const TITLES = { sku: "SKU", name: "Name", stock: "Total stock", limit: "Limit per buyer" };

export class ItemsForm {
  /** @param {() => void} changed */
  constructor(changed) {
    this.changed = changed;
    const column = (/** @type {keyof Line} */ part, kind = "") => ({
      title: TITLES[part],
      kind: `${part} ${kind}`,
      cell: (/** @type {Line} */ line) => this.box(line, part),
    });
    const remove = (/** @type {Line} */ line) => {
      this.set(this.lines().filter((other) => other !== line));
      this.add.focus({ preventScroll: true });
    };
    /** @type {Table<Line>} */
    this.table = new Table({
      label: "Items",
      key: (line) => line,
      words: ({ sku, name }) => `${sku} ${name}`,
      pageSize: 8,
      none: empty("No items yet", "Upload a file, or add them one by one."),
      columns: [
        column("sku"),
        column("name"),
        column("stock", "number"),
        column("limit", "number"),
        {
          title: "Actions",
          kind: "actions",
          cell: (line) =>
            h(
              "button",
              {
                type: "button",
                class: "small remove",
                title: "Remove",
                "aria-label": `Remove ${line.sku}`,
                onclick: () => remove(line),
              },
              "×",
            ),
        },
      ],
    });
    this.add = h("button", { id: "add-item", type: "button", onclick: () => this.append() }, "Add an item");
    this.node = h(
      "div",
      "stack lines",
      this.table.filter,
      this.table.node,
      h("div", "heading", this.add, h("p", "hint", "Total stock is all that is on offer, counting what is held or sold.")),
    );
  }

  lines() {
    return this.table.rows;
  }

  /** @param {Line[]} lines */
  set(lines) {
    this.table.set(lines);
    this.changed();
  }

  append() {
    const line = { sku: "", name: "", stock: "", limit: "" };
    this.set([...this.lines(), line]);
    this.table.reveal(line)?.querySelector("input")?.focus();
  }

  /**
   * @param {Line} line
   * @param {keyof Line} part
   */
  box(line, part) {
    const oninput = () => {
      line[part] = box.value;
      box.removeAttribute("aria-invalid");
      this.changed();
    };
    const inputmode = part === "stock" || part === "limit" ? "numeric" : undefined;
    const placeholder = { sku: "", name: "Optional", stock: "", limit: "None" }[part];
    const box = input({
      value: line[part],
      name: part,
      inputmode,
      placeholder,
      "aria-label": `${TITLES[part]} of ${line.sku || "the new item"}`,
      oninput,
    });
    return box;
  }

  /**
   * Returns the items. If a value is wrong, shows its row and throws.
   * @param {import("./api.js").Offer[]} old
   * @returns {import("./api.js").Offer[]}
   */
  read(old) {
    const [had, seen] = [bySku(old), new Set()];
    const lines = this.lines().filter((line) => !isBlank(line));
    if (lines.length === 0) {
      this.add.focus();
      throw new Problem("A sale needs an item. Upload a file, or add one.");
    }
    return lines.map((line) => {
      const sku = had.get(line.sku.trim())?.sku ?? line.sku.trim();
      this.check(line, "sku", () => {
        if (!sku || seen.has(sku)) throw new Problem(sku ? "It is listed twice." : "Each item needs one.");
        seen.add(sku);
      });
      const stock = this.check(line, "stock", () => parseWhole(line.stock, 0));
      const limit_per_buyer = this.check(line, "limit", () => (line.limit.trim() ? parseWhole(line.limit, 1) : null));
      return { sku, stock, limit_per_buyer, name: line.name || (had.get(sku)?.name === "" ? "" : null) };
    });
  }

  /**
   * @template T
   * @param {Line} line
   * @param {keyof Line} part
   * @param {() => T} read
   */
  check(line, part, read) {
    try {
      return read();
    } catch (error) {
      const box = this.table.reveal(line)?.querySelectorAll("input")[Object.keys(TITLES).indexOf(part)];
      box?.setAttribute("aria-invalid", "true");
      box?.focus();
      throw new Problem(`${TITLES[part]}${line.sku && ` of ${line.sku}`}: ${asProblem(error).message}`);
    }
  }
}
