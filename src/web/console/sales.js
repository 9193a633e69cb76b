// The list of sales.

import { call, stateName } from "./api.js";
import { now } from "./clock.js";
import { h } from "./dom.js";
import { count, date, number, sum } from "./format.js";
import { histories } from "./history.js";
import { badge, card, countdown, empty, meter } from "./parts.js";
import { poll } from "./poll.js";
import { Table } from "./table.js";
import { zone } from "./zone.js";

/**
 * @typedef {import("./api.js").Sale} Sale
 * @typedef {Omit<Sale, "items"> & import("./api.js").Levels & { items: number }} Summary
 */

const URGENCY = ["rewound", "open", "paused", "scheduled", "ended", "closed"];
const REWOUND = "Stopped: it may have lost orders. Open it to see what to do.";

/** @param {AbortSignal} signal */
export function salesView(signal) {
  const newSale = (/** @type {string} */ label) => h("a", { class: "button primary", href: "#/new" }, label);
  /** @type {Table<Summary>} */
  const table = new Table({
    label: "Sales",
    key: ({ id }) => id,
    words: (sale) => `${sale.id} ${stateName(sale)}`,
    none: empty(
      "No sales yet",
      "Bring a spreadsheet of SKUs and stock, or type a few items, and choose when the sale starts.",
      newSale("Set up your first sale"),
    ),
    columns: [
      {
        title: "Sale",
        kind: "lead",
        cell: ({ id, items }) =>
          h("div", "two-lines", h("a", { href: `#/sales/${id}` }, id), h("span", "soft", count(items, "item"))),
      },
      { title: "State", kind: "figures", cell: (sale) => badge(stateName(sale)) },
      { title: "When", cell: (sale) => (sale.rewound ? h("strong", "", REWOUND) : h("span", "soft", ...timing(sale))) },
      { title: "Available", kind: "number figures", cell: ({ available }) => number(available) },
      { title: "Held", kind: "number figures", cell: ({ held }) => number(held) },
      { title: "Sold", kind: "number figures", cell: ({ sold }) => number(sold) },
      { title: "Progress", kind: "progress figures", cell: (sale) => meter(sale) },
    ],
  });
  poll(signal, async () => {
    const sales = await readAll(signal);
    for (const sale of sales) histories.get(sale.id)?.sample(now(), sale);
    // The newest first, within a state.
    table.set(sales.reverse().sort((one, other) => URGENCY.indexOf(stateName(one)) - URGENCY.indexOf(stateName(other))));
    // Poll less often for many items, because each answer has every item of every sale.
    return Math.min(60_000, 2000 + sum(sales, ({ items }) => 5 + items / 2));
  });
  return h(
    "div",
    "stack",
    h("header", "heading", h("h1", { tabindex: -1 }, "Sales"), newSale("New sale")),
    card("All sales", table.filter, table.node),
    h("p", "hint", `Times are in ${zone()}.`),
  );
}

/** @param {AbortSignal} signal */
async function readAll(signal) {
  /** @type {Summary[]} */
  const all = [];
  let after;
  do {
    /** @type {{ sales: Sale[], next: string | null }} */
    const page = await call("GET", "sales", { query: { after } });
    for (const { items, ...sale } of page.sales) {
      const total = (/** @type {"available" | "held" | "sold"} */ level) => sum(items, (item) => item[level]);
      all.push({ ...sale, items: items.length, available: total("available"), held: total("held"), sold: total("sold") });
    }
    after = page.next;
  } while (after && !signal.aborted);
  return all;
}

/** @param {Pick<Sale, "state" | "starts_at" | "ends_at" | "closed_at">} sale */
export function timing({ state, starts_at, ends_at, closed_at }) {
  if (closed_at) return [`Closed ${date(closed_at)}`];
  if (state === "ended") return [ends_at ? `Ended ${date(ends_at)}` : ""];
  if (starts_at && (state === "scheduled" || Date.parse(starts_at) > now())) {
    return [state === "paused" ? "Due in " : "Opens in ", countdown(starts_at), ` · ${date(starts_at)}`];
  }
  if (ends_at) return ["Ends in ", countdown(ends_at), ` · ${date(ends_at)}`];
  return [starts_at ? `Started ${date(starts_at)}` : "No end time"];
}
