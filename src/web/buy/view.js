// Draws a scene. Text goes in only as text, and only when it changes, so screen readers say it once.

import { checkoutUrl, language } from "./link.js";
import { supplyOf } from "./scene.js";
import { languages } from "./words.js";

/**
 * @typedef {import("./api.js").Item} Item
 * @typedef {import("./scene.js").Scene} Scene
 * @typedef {import("./order-flow.js").OrderFlow} OrderFlow
 * @typedef {import("./words.js").Words} Words
 */

/** @param {string} id */
export function element(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** What each list was last drawn from. @type {Map<string, string>} */
const drawn = new Map();
/** @type {unknown[]} */
let itemsDrawnFrom = [];

/**
 * @param {Scene} scene
 * @param {OrderFlow | undefined} flow
 */
export function draw(scene, flow) {
  const words = languages[language()];
  const other = words === languages.en ? languages.zh : languages.en;
  const title = flow?.sale && flow.claims.title;
  const heading = typeof title === "string" && title ? title : words.heading;
  const focused = document.activeElement;

  document.documentElement.lang = words.tag;
  write(element("heading"), heading);
  write(element("language"), other.name);
  element("language").lang = other.tag;
  const tabTitle = `${words.scenes[scene.name][0]} · ${heading}`;
  if (document.title !== tabTitle) document.title = tabTitle;
  // The list of items may have pushed the card out of sight.
  if (scene.name !== element("page").dataset.scene && ["queued", "held"].includes(scene.name)) scrollTo(0, 0);
  element("page").dataset.scene = scene.name;
  element("page").hidden = false;

  drawCard(scene, flow?.sale?.items ?? [], words);
  drawChoice(scene, flow?.sale, words);
  drawActions(scene, flow, words);
  // If the focused element is hidden, a keyboard or a screen reader would jump back to the top.
  if (focused?.closest("[hidden]")) element("title").focus();
}

/**
 * @param {Scene} scene
 * @param {Item[]} items
 * @param {Words} words
 */
function drawCard({ name, note, timer, position, orders = [] }, items, words) {
  write(element("title"), words.scenes[name][0]);
  write(element("detail"), words.scenes[name][1]);
  write(element("note"), words.notes[note ?? ""] ?? "");

  element("gauge").hidden = !timer && !position;
  write(element("gauge-label"), words.gauges[timer?.[0] ?? "position"]);
  write(element("figure"), timer ? clock(timer[1], words) : (position?.toLocaleString(words.tag) ?? ""));

  const lines = orders.flatMap((order) => order.items).map(({ sku, quantity }) => {
    return `${nameOf(items.find((item) => item.sku === sku) ?? { sku })} × ${quantity}`;
  });
  fill("lines", lines, (line) => Object.assign(document.createElement("li"), { textContent: line }));
}

/**
 * @param {Scene} scene
 * @param {import("./api.js").Sale | undefined} sale
 * @param {Words} words
 */
function drawChoice({ name, offer }, sale, words) {
  const choice = /** @type {HTMLFieldSetElement} */ (element("choice"));
  choice.hidden = !offer;
  element("cart").hidden = !offer?.item;
  if (!offer || !sale) return;
  choice.disabled = name === "sending" || name === "queued";
  write(element("legend"), words.legend(String(sale.limit_per_buyer)));

  // The clock redraws the page many times a second, and a sale may have thousands of items.
  const from = [sale, offer.item, words];
  if (from.some((part, at) => part !== itemsDrawnFrom[at])) {
    itemsDrawnFrom = from;
    const template = /** @type {HTMLTemplateElement} */ (element("item"));
    fill("items", sale.items.map(({ sku }) => sku), () => template.content.children[0].cloneNode(true));
    [...element("items").children].forEach((row, at) => drawItem(row, sale.items[at], offer.item, words));
  }

  write(element("chosen"), sale.items.length > 1 && offer.item ? nameOf(offer.item) : "");
  element("amount").hidden = offer.most < 2;
  write(element("amount-label"), words.quantity);
  fill("quantity", Array.from({ length: offer.most }, (_, at) => String(at + 1)), (count) => new Option(count));
  const menu = /** @type {HTMLSelectElement} */ (element("quantity"));
  menu.disabled = choice.disabled;
  if (menu.value !== String(offer.quantity)) menu.value = String(offer.quantity);
}

/**
 * @param {Element} row
 * @param {Item} item
 * @param {Item | undefined} chosen
 * @param {Words} words
 */
function drawItem(row, item, chosen, words) {
  const part = (/** @type {string} */ selector) => /** @type {HTMLElement} */ (row.querySelector(selector));
  const supply = supplyOf(item);
  Object.assign(part("input"), { value: item.sku, checked: item === chosen });
  row.setAttribute("data-supply", supply);
  write(part(".name"), nameOf(item));
  const count = item.available.toLocaleString(words.tag);
  write(part(".left"), supply === "available" ? words.left(count) : words.supplies[supply]);
  part(".available").style.width = `${(100 * item.available) / (item.stock || 1)}%`;
  part(".held").style.width = `${(100 * item.held) / (item.stock || 1)}%`;
}

/**
 * @param {Scene} scene
 * @param {OrderFlow | undefined} flow
 * @param {Words} words
 */
function drawActions({ name, offer, orders }, flow, words) {
  element("buy").hidden = !offer;
  if (offer) {
    const label = words.buttons[name === "paid" && offer.button === "buy" ? "more" : offer.button];
    write(element("buy"), label.replace("{time}", () => clock(offer.coolsMs, words)));
    // A `disabled` button would lose the focus while the buyer waits for the start.
    element("buy").setAttribute("aria-disabled", String(offer.button !== "buy"));
  }
  const hold = name === "held" ? orders?.[0] : undefined;
  const url = hold && flow && checkoutUrl(flow.claims, hold.id);
  Object.assign(element("checkout"), url ? { hidden: false, href: url } : { hidden: true });
  write(element("checkout"), words.checkout);
  element("release").hidden = !hold;
  write(element("release"), words.release);
}

/** @param {{ sku: string, name?: string | null }} item */
function nameOf({ sku, name }) {
  return name || sku;
}

/**
 * @param {number} ms
 * @param {Words} words
 */
function clock(ms, words) {
  const seconds = Math.ceil(ms / 1000);
  const days = Math.floor(seconds / 86_400);
  const time = new Date(1000 * seconds).toISOString().slice(seconds < 3600 ? 14 : 11, 19);
  return days > 0 ? `${words.days(days)} ${time}` : time;
}

/**
 * @param {HTMLElement} target
 * @param {string} text
 */
function write(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

/**
 * Keeps the children, and any focus in them, while the keys stay the same.
 * @param {string} id
 * @param {string[]} keys
 * @param {(key: string) => Node} make
 */
function fill(id, keys, make) {
  if (drawn.get(id) === keys.join("\n")) return;
  drawn.set(id, keys.join("\n"));
  element(id).replaceChildren(...keys.map(make));
}
