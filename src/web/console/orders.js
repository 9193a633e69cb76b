// The Orders tab: find by id or buyer, and cancel.

import { Problem, asProblem, call } from "./api.js";
import { action, alertBox, ask, attempt, field, form, input, select } from "./controls.js";
import { h } from "./dom.js";
import { count, exactDate, number, sum } from "./format.js";
import { badge, card, empty, toast } from "./parts.js";
import { Table } from "./table.js";
import { zone } from "./zone.js";

/**
 * @typedef {{ id: string, buyer: string, status: string, reason: string | null, items: { sku: string, quantity: number }[],
 *   metadata: object | null, created_at: string, expires_at: string | null, position?: number }} Order
 */

/** @type {[string, string][]} */
export const STATUSES = [
  ["", "Any"],
  ["confirmed", "Confirmed"],
  ["held", "Held"],
  ["expired", "Expired"],
  ["cancelled", "Cancelled"],
  ["rejected", "Rejected"],
];
/** A browser removes these ids from a path, which then names something else. */
const UNREACHABLE = [".", ".."];

/**
 * @param {import("./watch.js").Watch} watch
 * @param {AbortSignal} signal
 * @param {URLSearchParams} query
 */
export function ordersView(watch, signal, query) {
  const [wanted, status] = [query.get("find") ?? "", query.get("status") ?? ""];
  const [path, alert] = [`sales/${watch.id}/orders`, alertBox()];
  /** @type {string | null} */
  let next = null;

  const load = async (/** @type {string | null} */ after) => {
    const [page, one] = await Promise.all([
      call("GET", path, { query: { buyer: wanted, status, after, limit: 500 } }),
      wanted && !after ? find(path, wanted) : undefined,
    ]).catch((error) => {
      table.note.replaceChildren();
      throw error;
    });
    /** @type {Order[]} */
    const orders = [...(after ? table.rows : []), ...(one && (!status || one.status === status) ? [one] : []), ...page.orders];
    next = page.next;
    table.hasMore = Boolean(next);
    table.set([...new Map(orders.map((order) => [order.id, order])).values()]);
    more.hidden = !next;
  };
  const replace = (/** @type {Order} */ order) => {
    table.set(table.rows.map((old) => (old.id === order.id ? order : old)));
    watch.changed();
  };
  // Read the order again: the row may be stale, and the question depends on whether it is paid.
  const cancel = async (/** @type {string} */ id) => {
    const order = await find(path, id);
    if (!order) throw new Problem(`The order ${id} cannot be reached by its id.`);
    replace(order);
    if (!signal.aborted && order.status !== "cancelled") askToCancel(path, order, replace);
  };
  const none =
    wanted || status
      ? empty("No order matches", "Ids and buyers must match exactly, capitals included.")
      : empty("No orders yet", "Orders are listed here once buyers have won them.");
  const table = ordersTable(none, (id) =>
    action("Cancel", { class: "small cancel", "aria-label": `Cancel ${id}` }, alert, () => cancel(id)),
  );
  const more = action("Load more orders", { id: "more", hidden: true }, alert, () => load(next));

  const text = input({ id: "find", type: "search", value: wanted });
  const menu = select({ id: "status" }, STATUSES, status);
  const button = h("button", { id: "search", class: "primary" }, "Find");
  const search = () => {
    const fields = { find: text.value.trim(), status: menu.value };
    if (fields.find === wanted && fields.status === status) attempt(button, alert, () => load(null));
    else location.hash = `#/${path}?${new URLSearchParams(fields)}`;
  };
  menu.addEventListener("change", search);
  search();
  return card(
    "Orders",
    h("span", "soft", `Oldest first · times in ${zone()}`),
    form({ class: "toolbar", role: "search" }, search, field("Order id or buyer", text), field("Status", menu), button),
    alert,
    table.node,
    more,
  );
}

/**
 * @param {string} path
 * @param {string} id
 * @returns {Promise<Order | undefined>}
 */
async function find(path, id) {
  if (UNREACHABLE.includes(id)) return undefined;
  return call("GET", `${path}/${encodeURIComponent(id)}`).catch((error) => {
    if (asProblem(error).code !== "unknown_order") throw error;
  });
}

/**
 * @param {string} path
 * @param {Order} order
 * @param {(order: Order) => void} done
 */
function askToCancel(path, { id, buyer, status, items }, done) {
  const force = status === "confirmed";
  const work = async () => {
    done(
      await call("POST", `${path}/${encodeURIComponent(id)}/cancel`, { query: { force } }).catch((error) => {
        throw asProblem(error).code === "order_confirmed"
          ? new Problem("It has just been paid, so it was not cancelled. To cancel it anyway, start again.")
          : error;
      }),
    );
    toast(`Cancelled ${id}.`);
  };
  const effect =
    status === "expired"
      ? "A late payment will then be refused."
      : `${count(
          sum(items, ({ quantity }) => quantity),
          "unit",
        )} will be available again at once.`;
  ask(
    { title: force ? "Cancel a confirmed order?" : "Cancel this order?", verb: "Cancel the order", back: "Keep it", work },
    h("p", "", "Order ", h("bdi", "code", id), " of the buyer ", h("bdi", "code", buyer), `. ${effect} This cannot be undone.`),
    force && h("p", "notice", "The buyer may have paid. stockgate refunds nothing: do that in your shop."),
  );
}

/**
 * @param {Node} none
 * @param {(id: string) => Node} cancelButton
 * @returns {Table<Order>}
 */
function ordersTable(none, cancelButton) {
  const note = (/** @type {Order} */ { status, reason, expires_at, position }) =>
    position
      ? `place ${number(position)}`
      : status === "held" && expires_at
        ? `until ${exactDate(expires_at)}`
        : reason?.replaceAll("_", " ");
  const metadata = (/** @type {Order} */ { metadata }) =>
    metadata && Object.keys(metadata).length > 0 && h("bdi", "code soft", JSON.stringify(metadata));
  return new Table({
    label: "Orders",
    key: ({ id }) => id,
    none,
    columns: [
      { title: "Order", kind: "lead", cell: (order) => h("div", "two-lines", h("bdi", "", order.id), metadata(order)) },
      { title: "Buyer", kind: "text", cell: ({ buyer }) => h("bdi", "", buyer) },
      {
        title: "Items",
        kind: "text",
        cell: ({ items }) =>
          h("div", "", ...items.map(({ sku, quantity }) => h("p", "", h("bdi", "", sku), ` × ${number(quantity)}`))),
      },
      { title: "Status", cell: (order) => h("div", "two-lines", badge(order.status), h("span", "soft", note(order))) },
      { title: "Placed", cell: ({ created_at }) => h("span", "soft", created_at && exactDate(created_at)) },
      {
        title: "Actions",
        kind: "actions",
        cell: ({ id, status }) => ["held", "confirmed", "expired"].includes(status) && cancelButton(id),
      },
    ],
  });
}
