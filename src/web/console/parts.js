// The small parts that the views share.

import { now } from "./clock.js";
import { element, h, show } from "./dom.js";
import { sum, timeLeft } from "./format.js";

/** @typedef {import("./dom.js").Child} Child */

const TOAST_MS = 6000;

/**
 * @param {Child} title
 * @param {Child} aside
 * @param {Child[]} body
 */
export function card(title, aside, ...body) {
  return h("section", "card", h("header", "", h("h2", "", title), aside), ...body);
}

/**
 * @param {string} title
 * @param {string} advice
 * @param {Child[]} more
 */
export function empty(title, advice, ...more) {
  return h("div", "empty", h("strong", "", title), h("p", "", advice), ...more);
}

/** @param {string} state Of a sale, an order or a change. */
export function badge(state) {
  return h("span", { class: "badge", "data-state": state }, state[0].toUpperCase() + state.slice(1));
}

/**
 * @param {string} label
 * @param {Child} figure
 * @param {Child} note
 * @param {Child} [mark]
 */
export function tile(label, figure, note, mark) {
  return h("div", "tile figures", h("span", "label", mark, label), h("strong", "", figure), h("span", "soft", note));
}

/** @param {{ sku: string, name: string | null }} item */
export function itemName({ sku, name }) {
  return h("div", "two-lines", h("bdi", "", name || sku), name && h("bdi", "code soft", sku));
}

/** @param {import("./api.js").Levels} levels */
export function meter({ available, held, sold }) {
  const parts = Object.entries({ sold, held }).map(([name, units]) => {
    const part = h("span", name);
    part.style.width = `${(100 * units) / (available + held + sold || 1)}%`;
    return part;
  });
  return h("span", { class: "meter", "aria-hidden": "true" }, ...parts);
}

/** @param {string} time */
export function countdown(time) {
  return h("time", { class: "countdown", datetime: time }, timeLeft(Date.parse(time) - now()));
}

export function tickCountdowns() {
  for (const node of document.querySelectorAll(".countdown")) {
    show(node, timeLeft(Date.parse(node.getAttribute("datetime") ?? "") - now()));
  }
}

let toastTimer = 0;

/**
 * Shows a brief message of success. A failure is shown in place instead, where it stays.
 * @param {string} text
 */
export function toast(text) {
  show(element("toast"), text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => show(element("toast")), TOAST_MS);
}

/**
 * The units that a close has given back to the shop.
 * @param {import("./api.js").Sale} sale
 */
export function unsoldOf({ items }) {
  return sum(items, ({ unsold }) => unsold ?? 0);
}
