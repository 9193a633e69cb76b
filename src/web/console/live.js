// The Live tab: the figures, the charts and each item's stock.

import { Chart, swatch } from "./chart.js";
import { now } from "./clock.js";
import { action, alertBox, choice } from "./controls.js";
import { h, show } from "./dom.js";
import { count, duration, number, sum } from "./format.js";
import { card, itemName, meter, tile, unsoldOf } from "./parts.js";
import { LEVELS, OUTCOMES, answersPlot, spanOf, stockPlot } from "./plots.js";
import { askToRestock } from "./restock.js";
import { Table } from "./table.js";

/**
 * @typedef {import("./watch.js").Watch} Watch
 * @typedef {import("./plots.js").Answers} Answers
 */

const RANGES = [
  ["auto", "Auto"],
  ["60", "1 min"],
  ["300", "5 min"],
  ["900", "15 min"],
  ["peak", "Peak"],
];
const RATE_SECONDS = 3;
let range = "auto";

/**
 * @param {Watch} watch
 * @param {AbortSignal} signal
 */
export function liveView(watch, signal) {
  const [tiles, rules, unit, codes, alert] = [h("div", "tiles"), h("p", "soft"), h("span", "soft"), h("p", "code"), alertBox()];
  const stock = new Chart("Stock over time", "area", LEVELS);
  const outcomes = new Chart("Answers by outcome", "bars", OUTCOMES);
  const itemsCard = h("div");
  /** @type {{ isClosed: boolean, table: Table<import("./api.js").Item> } | undefined} */
  let items;

  const draw = () => {
    const { sale, activity, history } = watch;
    const all = history.answers();
    const span = spanOf(range, all, now() / 1000);
    const answers = all.filter(({ second }) => second >= span.from && second < span.to);
    if (activity) show(tiles, ...tilesOf(activity, all, sale));
    stock.draw(stockPlot(history.samples, span));
    outcomes.draw(answersPlot(answers, span));
    show(unit, span.step === 1 ? "Per second" : `Per ${span.step} seconds`);
    show(codes, byCode(answers) || "None in this time.");
    if (!sale) return;
    show(rules, rulesOf(sale));
    const isClosed = Boolean(sale.closed_at);
    if (items?.isClosed !== isClosed) {
      items = { isClosed, table: itemsTable(watch, alert, isClosed) };
      itemsCard.replaceChildren(card("Items", items.table.filter, alert, items.table.node));
    }
    if (items.table.rows !== sale.items) items.table.set(sale.items);
  };
  const ranges = RANGES.map(([value, label]) => {
    const onchange = () => {
      range = value;
      draw();
    };
    return choice({ name: "range", value, checked: value === range, onchange }, label).node;
  });
  watch.follow(signal, draw);
  // The charts have no width until they are in the page.
  requestAnimationFrame(draw);
  addEventListener("resize", draw, { signal });
  return h(
    "div",
    "stack",
    tiles,
    h("div", "heading", rules, h("div", { class: "segments", role: "radiogroup", "aria-label": "Time shown" }, ...ranges)),
    h(
      "div",
      "pair",
      h("div", { id: "stock-chart" }, card("Stock", h("span", "soft", "Units"), stock.node)),
      h(
        "div",
        { id: "answers-chart" },
        card("Answers to buyers", unit, outcomes.node, h("details", "figures", h("summary", "", "By the API's codes"), codes)),
      ),
    ),
    itemsCard,
  );
}

/**
 * @param {import("./api.js").Activity} activity
 * @param {Answers} answers
 * @param {import("./api.js").Sale} [sale]
 */
function tilesOf({ time, stock, available, held, sold, queue }, answers, sale) {
  // The current second is still growing.
  const end = Math.floor(Date.parse(time) / 1000);
  const rate = sum(answers, ({ second, times }) => (second >= end - RATE_SECONDS && second < end ? times : 0)) / RATE_SECONDS;
  const waiting = queue?.tickets ? `The oldest has waited ${(queue.oldest_seconds ?? 0).toFixed(1)} s` : "Nobody is in line";
  return [
    sale?.closed_at
      ? tile("Unsold", number(unsoldOf(sale)), "To return to the shop", swatch("pale"))
      : tile("Available", number(available), `of ${count(stock, "unit")} on offer`, swatch("pale")),
    tile("Held", number(held), "Waiting for payment", swatch("rising")),
    tile("Sold", number(sold), `${Math.floor((100 * sold) / (stock || 1))}% of the stock`, swatch("solid")),
    tile(
      "Answers a second",
      number(rate < 10 ? Number(rate.toFixed(1)) : Math.round(rate)),
      `${number(sum(answers, ({ times }) => times))} in 15 minutes`,
    ),
    tile("Queue", queue ? number(queue.tickets) : "Off", queue ? waiting : "Orders are decided at once"),
  ];
}

/** @param {Answers} answers */
function byCode(answers) {
  /** @type {Map<string, number>} */
  const totals = new Map();
  for (const { outcome, times } of answers) totals.set(outcome, (totals.get(outcome) ?? 0) + times);
  return [...totals]
    .sort()
    .map(([outcome, times]) => `${outcome}\u00a0${number(times)}`)
    .join(" · ");
}

/** @param {import("./api.js").Rules} rules */
function rulesOf({ limit_per_buyer, hold_seconds, cooldown_seconds }) {
  return [
    limit_per_buyer ? `Limit ${number(limit_per_buyer)} per buyer` : "No overall limit per buyer",
    hold_seconds ? `${duration(hold_seconds)} to pay` : "Orders are confirmed at once",
    cooldown_seconds && `${duration(cooldown_seconds)} between tries`,
  ]
    .filter(Boolean)
    .join(" · ");
}

/**
 * @param {Watch} watch
 * @param {HTMLElement} alert
 * @param {boolean} isClosed
 * @returns {Table<import("./api.js").Item>}
 */
function itemsTable(watch, alert, isClosed) {
  const restock = (/** @type {string} */ sku) =>
    action("Restock", { class: "small restock", "aria-label": `Restock ${sku}` }, alert, () => askToRestock(watch, sku));
  /** @type {Record<string, import("./table.js").Column<import("./api.js").Item>>} */
  const { item, total, available, held, sold, unsold, progress, actions } = {
    item: { title: "Item", kind: "lead", cell: (item) => itemName(item) },
    total: { title: "Total", kind: "number figures", cell: ({ stock }) => number(stock) },
    available: {
      title: "Available",
      kind: "number figures",
      cell: ({ available }) => (available > 0 ? number(available) : h("strong", "out", "0")),
    },
    held: { title: "Held", kind: "number figures", cell: ({ held }) => number(held) },
    sold: { title: "Sold", kind: "number figures", cell: ({ sold }) => number(sold) },
    unsold: { title: "Unsold at the close", kind: "number figures", cell: ({ unsold }) => number(unsold ?? 0) },
    progress: { title: "Progress", kind: "progress figures", cell: (item) => meter(item) },
    actions: { title: "Actions", kind: "actions", cell: ({ sku }) => restock(sku) },
  };
  return new Table({
    label: "Items",
    key: ({ sku }) => sku,
    words: ({ sku, name }) => `${sku} ${name ?? ""}`,
    none: h("p"),
    columns: isClosed ? [item, total, sold, unsold, progress] : [item, total, available, held, sold, progress, actions],
  });
}
