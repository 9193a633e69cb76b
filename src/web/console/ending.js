// The dialogs that end, close and delete a sale.

import { Problem, asProblem, call, patchSale, readActivity, readSale } from "./api.js";
import { action, alertBox, ask, field, input } from "./controls.js";
import { h, show } from "./dom.js";
import { forgetDraft } from "./editor.js";
import { count, number, sum } from "./format.js";
import { histories } from "./history.js";
import { toast, unsoldOf } from "./parts.js";
import { downloadOrders } from "./records.js";
import { zone } from "./zone.js";

/** @typedef {import("./watch.js").Watch} Watch */

/** @param {Watch} watch */
export function askToEnd(watch) {
  const work = async () => {
    const [{ sale, tag }, { time }] = await Promise.all([readSale(watch.id), readActivity(watch.id, 1)]);
    // An end must come after the start. The server's times sort as text.
    const start = sale.starts_at && sale.starts_at >= time ? { starts_at: null } : {};
    // A rewound sale is `paused` even after its end.
    const hasEnded = sale.state === "ended" || (sale.ends_at && sale.ends_at <= time);
    watch.changed(hasEnded ? sale : await patchSale(watch.id, { ...start, ends_at: time }, tag));
  };
  const tickets = watch.activity?.queue?.tickets ?? 0;
  ask(
    { title: `End ${watch.id} now?`, verb: "End the sale", work },
    h("p", "", "It will take no new orders. Orders that are held can still be paid. To stop only for a while, pause it instead."),
    watch.state === "scheduled" && h("p", "notice", "It has not started, so its start time is removed."),
    watch.state === "paused" && tickets > 0 && h("p", "notice", `It is paused, so this rejects ${count(tickets, "order")} in the queue.`),
  );
}

/** @param {Watch} watch */
export function askToClose(watch) {
  const [figures, open] = [h("dl", { class: "effect", "aria-live": "polite" }), new AbortController()];
  watch.follow(open.signal, () => {
    const { sold = 0, held = 0, available = 0 } = watch.activity ?? {};
    const lines = Object.entries({ Sold: sold, "Still held": held, Unsold: available });
    show(figures, ...lines.map(([label, units]) => h("div", "", h("dt", "", label), h("dd", "", number(units)))));
  });
  const work = async () => {
    /** @type {import("./api.js").Sale} */
    const sale = await call("POST", `sales/${watch.id}/close`);
    forgetDraft(watch.id);
    watch.changed(sale);
    toast(`Closed ${watch.id}. You can return ${count(unsoldOf(sale), "unit")} to the shop.`);
    location.hash = `#/sales/${watch.id}`;
  };
  ask(
    { title: `Close ${watch.id} for good?`, verb: "Close the sale", work, closed: () => open.abort() },
    h("p", "", "Close it before you return the unsold units to the shop. Until then, a late payment can still take one."),
    figures,
    h("p", "", "Afterwards a late payment is refused, and the sale cannot be edited or opened again. Its orders stay."),
  );
}

/** @param {Watch} watch */
export async function askToDelete(watch) {
  const { id } = watch;
  const { sale, tag } = await readSale(id);
  const [loss, alert, open] = [h("p", { id: "loss", "aria-live": "polite" }), alertBox(), new AbortController()];
  const name = input({ id: "typed-name" });
  const download = action("Download the orders first", { id: "export-first" }, alert, () => downloadOrders(id, "", zone()));
  const guard = h("div", "stack", h("div", "buttons", download), alert, field(`To delete it, type its name: ${id}`, name));
  let [sold, lastSeen] = [-1, watch.activity];

  /** If the sold count changes, the operator must type the name again. */
  const showSold = (/** @type {number} */ units) => {
    if (units === sold) return;
    [sold, name.value, guard.hidden] = [units, "", units === 0];
    show(loss, "Its orders and events go with it, including the record of ", h("strong", "", `${count(sold, "unit")} sold`), ". This cannot be undone.");
  };
  showSold(sum(sale.items, (item) => item.sold));
  watch.follow(open.signal, () => {
    if (watch.activity && watch.activity !== lastSeen) showSold(watch.activity.sold);
    lastSeen = watch.activity;
  });

  const work = async () => {
    if (sold > 0 && name.value.trim() !== id) {
      name.focus();
      throw new Problem("Type the sale's name to delete it with its paid orders.");
    }
    try {
      await call("DELETE", `sales/${id}`, { query: { sold }, headers: { "If-Match": tag }, timeoutMs: 120_000 });
    } catch (error) {
      const soldNow = asProblem(error).sold;
      if (soldNow === undefined) throw error;
      showSold(soldNow);
      throw new Problem("The number of units sold has just changed, so nothing was deleted.");
    }
    histories.delete(id);
    forgetDraft(id);
    toast(`Deleted ${id}.`);
    location.hash = "#/";
  };
  ask(
    { title: `Delete ${id}?`, verb: "Delete for good", work, closed: () => open.abort() },
    loss,
    sale.state === "open" && h("p", "notice", "A sale that is open must be paused or ended first."),
    guard,
  );
}
