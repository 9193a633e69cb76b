// What the page shows, worked out from what is known. The server still decides every order.

/**
 * @typedef {import("./api.js").Item} Item
 * @typedef {import("./api.js").Order} Order
 * @typedef {import("./api.js").Sale} Sale
 * @typedef {import("./order-flow.js").OrderFlow} OrderFlow
 * @typedef {import("./words.js").Words} Words
 *
 * @typedef {object} Scene
 * @property {keyof Words["scenes"]} name
 * @property {string} [note] The code of what last went wrong.
 * @property {["opensIn" | "endsIn" | "payWithin", number]} [timer] With its milliseconds.
 * @property {number} [position]
 * @property {Order[]} [orders] The buyer's own, that it is about.
 * @property {Offer} [offer] Missing where there is nothing to choose.
 *
 * @typedef {object} Offer
 * @property {Item} [item]
 * @property {number} most
 * @property {number} quantity
 * @property {keyof Words["buttons"]} button Only `buy` can be pressed.
 * @property {number} coolsMs
 */

const MOST_IN_MENU = 20;
/** The server takes no more orders than this from a token. */
const MOST_ORDERS = 10;

/**
 * @param {OrderFlow | undefined} flow
 * @returns {Scene}
 */
export function sceneOf(flow) {
  if (!flow) return { name: "noLink" };
  const { sale, orders, trouble } = flow;
  const msLeft = (/** @type {string | null} */ time) => Date.parse(time ?? "") - flow.api.now();
  if (trouble?.code === "unknown_sale") return { name: "unavailable" };
  // The checkout needs no token, so a hold outlasts its link.
  const holds = sale ? orders.filter((order) => order.status === "held" && msLeft(order.expires_at) > 0) : [];
  const isLinkBad = trouble?.code === "unauthorized";
  const note = trouble && !isLinkBad ? "offline" : refusalOf(flow);
  if (holds.length > 0) {
    const ownNote = note === "offline" || note === "not_released" ? note : holds[1] && "more_holds";
    return { name: "held", note: ownNote, orders: [holds[0]], timer: ["payWithin", msLeft(holds[0].expires_at)] };
  }
  if (isLinkBad) return { name: "badLink" };
  if (!sale) return { name: "loading", note };

  const paid = orders.filter((order) => order.status === "confirmed");
  const isEnded = sale.state === "ended" || msLeft(sale.ends_at) <= 0;
  const isEarly = sale.state === "scheduled" && msLeft(sale.starts_at) > 0;
  const closed = isEnded ? "ended" : sale.state === "paused" ? "paused" : isEarly ? "scheduled" : undefined;
  const offer = offerOf(flow, sale, paid, closed);
  const past = { note: note ?? lastLoss(orders), offer };

  if (flow.underWay) {
    const { position, isDelayed } = flow.underWay;
    return { name: position ? "queued" : "sending", note: isDelayed ? "delayed" : undefined, position, offer };
  }
  if (paid.length > 0) {
    const mayBuyMore = !closed && sale.items.some((item) => item.available > 0 && allowance(sale, item, paid) > 0);
    return { name: "paid", note, orders: paid, offer: mayBuyMore ? offer : undefined };
  }
  if (!sale.hold_seconds || !sale.limit_per_buyer) return { name: "unavailable" };
  if (closed === "scheduled") {
    const outlastsLink = Date.parse(sale.starts_at ?? "") > 1000 * flow.claims.exp;
    return { offer, name: closed, note: outlastsLink ? "short_link" : past.note, timer: ["opensIn", msLeft(sale.starts_at)] };
  }
  if (closed) return { ...past, name: closed };
  const supplies = sale.items.map(supplyOf);
  if (!supplies.includes("available")) return { ...past, name: supplies.includes("allHeld") ? "allHeld" : "gone" };
  return { ...past, name: "open", timer: sale.ends_at ? ["endsIn", msLeft(sale.ends_at)] : undefined };
}

/** @param {OrderFlow} flow */
function refusalOf({ refusal, coolsUntil }) {
  const isCooling = [...coolsUntil.values()].some((until) => until > performance.now());
  return refusal === "rate_limited" && !isCooling ? undefined : refusal;
}

/** @param {Item} item */
export function supplyOf({ available, held }) {
  if (available > 0) return "available";
  return held > 0 ? "allHeld" : "gone";
}

/**
 * @param {OrderFlow} flow
 * @param {Sale} sale
 * @param {Order[]} paid
 * @param {"ended" | "paused" | "scheduled" | undefined} closed
 * @returns {Offer}
 */
function offerOf(flow, sale, paid, closed) {
  // If there are several items, the buyer must choose: they may be sizes.
  const item = sale.items.length === 1 ? sale.items[0] : sale.items.find(({ sku }) => sku === flow.sku);
  const most = item ? Math.min(MOST_IN_MENU, allowance(sale, item, paid), item.available) : 0;
  const coolsMs = (flow.coolsUntil.get(item?.sku ?? "") ?? 0) - performance.now();
  const button = () => {
    if (flow.underWay) return "waiting";
    if (closed) return closed;
    if (sale.items.every((each) => supplyOf(each) === "gone")) return "gone";
    if (!item) return "choose";
    const supply = supplyOf(item);
    if (supply !== "available") return supply;
    if (most < 1 || flow.orders.length >= MOST_ORDERS) return "limit";
    return coolsMs > 0 ? "cooling" : "buy";
  };
  return { item, most, quantity: Math.max(1, Math.min(flow.quantity, most)), button: button(), coolsMs };
}

/**
 * @param {Sale} sale
 * @param {Item} item
 * @param {Order[]} paid
 */
function allowance(sale, item, paid) {
  const lines = paid.flatMap((order) => order.items);
  const total = (/** @type {typeof lines} */ some) => some.reduce((sum, line) => sum + line.quantity, 0);
  const ofItem = (item.limit_per_buyer ?? Infinity) - total(lines.filter(({ sku }) => sku === item.sku));
  return Math.min(ofItem, (sale.limit_per_buyer ?? 0) - total(lines));
}

/**
 * Why the last order lost its units. An order that is still `held` here has run out of time.
 * @param {Order[]} orders
 */
function lastLoss(orders) {
  if (orders.length >= MOST_ORDERS) return "too_many";
  const last = orders[orders.length - 1];
  if (last?.status === "held" || last?.status === "expired") return "hold_expired";
  if (last?.status === "cancelled") return last.reason ? "paid_late" : "order_cancelled";
  return undefined;
}
