// Changes one item's total. The request always has a total, and the ETag that it was computed from, so a resend
// cannot add twice.

import { Problem, asProblem, patchSale, readSale } from "./api.js";
import { ask, choice, field, input } from "./controls.js";
import { h, show } from "./dom.js";
import { MOST_UNITS, count, number, parseWhole } from "./format.js";
import { itemName, toast } from "./parts.js";

/**
 * @param {import("./watch.js").Watch} watch
 * @param {string} sku
 */
export async function askToRestock(watch, sku) {
  let reading = await readSale(watch.id);
  let item = itemOf(reading, sku);
  let mayHaveSaved = false;
  const add = choice({ id: "add", name: "way", checked: true }, "Add units");
  const set = choice({ id: "set", name: "way" }, "Set the total");
  const amount = input({ id: "amount", inputmode: "numeric", autofocus: true });
  const [amountField, effect] = [field("Units to add", amount), h("dl", { class: "effect", "aria-live": "polite" })];
  const total = () =>
    add.box.checked ? item.stock + parseWhole(amount.value, 1, MOST_UNITS - item.stock) : parseWhole(amount.value, 0);

  const draw = () => {
    let stock;
    try {
      stock = total();
    } catch (error) {
      asProblem(error);
    }
    const change = (stock ?? item.stock) - item.stock;
    const line = (/** @type {string} */ label, /** @type {number} */ units, by = change) =>
      h(
        "div",
        "",
        h("dt", "", label),
        h("dd", "", number(units), by !== 0 && h("strong", units + by < 0 ? "out" : "", ` → ${number(units + by)}`)),
      );
    show(
      effect,
      line("Total on offer", item.stock),
      line("Held or sold", item.held + item.sold, 0),
      line("Available", item.available),
    );
    show(amountField.children[0], add.box.checked ? "Units to add" : "New total, counting what is held or sold");
    show(
      yes,
      stock === undefined ? "Restock" : add.box.checked ? `Add ${count(change, "unit")}` : `Set the total to ${number(stock)}`,
    );
  };

  const work = async () => {
    const stock = total();
    try {
      reading.sale = await patchSale(watch.id, { items: [{ sku, stock }] }, reading.tag);
    } catch (error) {
      const { code, isUnknown, message } = asProblem(error);
      mayHaveSaved ||= isUnknown;
      if (isUnknown) throw new Problem(`It may or may not be saved. Press the button again: that cannot add twice. ${message}`);
      if (code !== "terms_changed") throw error;
      const fresh = await readSale(watch.id);
      [item, reading] = [itemOf(fresh, sku), fresh];
      // After a lost answer, assume that our own request made this total. Otherwise someone else added as many.
      if (item.stock !== stock || (add.box.checked && !mayHaveSaved)) {
        draw();
        const cause = mayHaveSaved
          ? "The sale has changed, perhaps by your earlier try."
          : "Someone changed the sale meanwhile, so nothing was saved.";
        throw new Problem(`${cause} The total is now ${number(item.stock)}. Check the figures before you press again.`);
      }
    }
    watch.changed(reading.sale);
    toast(`The total of ${item.name || sku} is now ${number(stock)}.`);
  };

  const ways = h("div", { class: "segments", role: "radiogroup", "aria-label": "How to restock" }, add.node, set.node);
  const yes = ask(
    { title: "Restock", verb: "Restock", isSafe: true, work },
    itemName(item),
    h("div", { class: "stack", oninput: draw }, ways, amountField),
    effect,
  );
  draw();
}

/**
 * @param {import("./api.js").Reading} reading
 * @param {string} sku
 */
function itemOf({ sale }, sku) {
  const item = sale.items.find((item) => item.sku === sku);
  if (!item) throw new Problem(`The sale no longer has the item ${sku}.`);
  return item;
}
