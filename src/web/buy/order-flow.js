// One buyer's order flow: what is known of the sale and their orders, and the order that is under way.

import { Api, isUnknown, newId } from "./api.js";
import { listenToOtherTabs, recall, remember } from "./link.js";

/**
 * @typedef {import("./api.js").Order} Order
 * @typedef {import("./api.js").Problem} Problem
 * @typedef {import("./link.js").Attempt} Attempt
 */

/** An order that never arrived is sent again after a reload, but not by a page that is opened much later. */
const RESEND_WITHIN_MS = 120_000;
const LONGEST_BACKOFF_MS = 8000;

export class OrderFlow {
  /**
   * @param {import("./link.js").Link} link
   * @param {() => void} changed
   */
  constructor(link, changed) {
    this.api = new Api(link);
    this.claims = link.claims;
    this.changed = changed;
    /** @type {import("./api.js").Sale | undefined} */
    this.sale = undefined;
    /** @type {Order[]} The decided ones, oldest first. */
    this.orders = [];
    this.mustList = true;
    this.sku = recall(link.claims).sku;
    this.quantity = recall(link.claims).quantity ?? 1;
    /** @type {{ position?: number, isDelayed?: boolean } | undefined} */
    this.underWay = undefined;
    /** @type {string | undefined} The code of the last refusal. */
    this.refusal = undefined;
    /** @type {Problem | undefined} Why the last reading failed. */
    this.trouble = undefined;
    /** @type {Map<string, number>} By SKU. */
    this.coolsUntil = new Map();
    this.readings = 0;
  }

  async start() {
    this.resume();
    listenToOtherTabs(this.claims, () => this.resume() || this.catchUp());
    for (;;) {
      if (!document.hidden || !this.sale) await this.refresh();
      if (this.trouble?.status === 401) return;
      await pause(this.pace());
    }
  }

  /** Goes on with an order that this page began before a reload, or another tab did. */
  resume() {
    const { attempt } = recall(this.claims);
    if (attempt && !this.underWay) this.pursue(attempt, "look");
    return Boolean(attempt);
  }

  /** The time between polls. A large sale makes a large answer, so it is read less often. */
  pace() {
    const isLive = !this.sale || ["open", "paused"].includes(this.sale.state) || this.watched()?.status === "held";
    return (isLive ? 2000 : 8000) + 5 * (this.sale?.items.length ?? 0);
  }

  /** The order that the shop is likeliest to change. Even an expired one can still be paid. */
  watched() {
    const open = this.orders.filter(({ status }) => status === "expired" || status === "confirmed");
    return this.orders.find(({ status }) => status === "held") ?? open.pop();
  }

  async refresh() {
    const reading = ++this.readings;
    const [sale, own] = await Promise.all([this.api.sale(), this.readOrders()]);
    // Ignore an answer if a newer request was made, or the page would show older data.
    if (reading !== this.readings) return;
    const statuses = () => [this.sale?.state, ...this.orders.map(({ status }) => status)].join();
    const before = statuses();
    this.trouble = sale.problem ?? own.problem;
    if (sale.value && own.value) [this.sale, this.orders, this.mustList] = [sale.value, own.value.orders, false];
    if (statuses() !== before) this.refusal = undefined;
    this.changed();
  }

  /**
   * Reads one order where that is enough, because a list costs the server a query of its own.
   * @returns {Promise<import("./api.js").Answer<{ orders: Order[] }>>}
   */
  async readOrders() {
    if (this.mustList) return this.api.orders();
    const watched = this.watched();
    const { value, problem } = watched ? await this.api.order(watched.id) : {};
    if (problem) return isUnknown(problem) ? { problem } : this.api.orders();
    return { value: { orders: this.orders.map((order) => (order.id === value?.id ? value : order)) } };
  }

  /** Reads everything again, because the buyer may have paid or ordered elsewhere. */
  catchUp() {
    this.mustList = true;
    return this.refresh();
  }

  /** @param {{ sku: string } | { quantity: number }} choice */
  choose(choice) {
    Object.assign(this, choice);
    remember(this.claims, choice);
    this.changed();
  }

  /**
   * The id is stored before it is sent, so a reload or another tab goes on with the same order.
   * @param {string} sku
   * @param {number} quantity
   */
  buy(sku, quantity) {
    const earlier = recall(this.claims).attempt;
    const id = earlier?.sku === sku && earlier.quantity === quantity ? earlier.id : newId();
    const attempt = { id, sku, quantity, at: Date.now() };
    remember(this.claims, { attempt });
    return this.pursue(attempt, "send");
  }

  /** @param {Attempt} attempt */
  isStored({ id }) {
    return recall(this.claims).attempt?.id === id;
  }

  /** @param {string} id */
  async release(id) {
    const { problem } = await this.api.cancel(id);
    this.refusal = problem && isUnknown(problem) ? "not_released" : undefined;
    await this.catchUp();
  }

  /**
   * @param {Attempt} attempt
   * @param {"send" | "look"} step
   */
  async pursue(attempt, step) {
    this.underWay = {};
    this.refusal = undefined;
    this.changed();
    const { value, problem } = await this.outcome(attempt, step);
    // Keep the attempt after a 401, so that the buyer can learn its outcome with a new link.
    if (problem?.status !== 401 && this.isStored(attempt)) remember(this.claims, { attempt: undefined });
    if (problem?.limit === "cooldown") this.coolsUntil.set(attempt.sku, performance.now() + problem.retryAfterMs);
    if (value) this.orders = [...this.orders.filter(({ id }) => id !== value.id), value];
    // The buyer may have ordered in another tab.
    this.mustList ||= !value && problem.code !== "sold_out";
    const refreshed = this.refresh();
    // Show a refusal together with the counts that explain it.
    if (value?.status !== "held") await refreshed;
    this.refusal = value?.status === "rejected" ? String(value.reason) : problem?.code;
    this.underWay = undefined;
    this.changed();
  }

  /**
   * Sends and polls until the order is decided.
   * @param {Attempt} attempt
   * @param {"send" | "look"} step
   */
  async outcome(attempt, step) {
    let mayResend = step === "send" || Date.now() - attempt.at < RESEND_WITHIN_MS;
    let backoffMs = 500;
    for (;;) {
      const position = this.underWay?.position;
      const waitSeconds = position ? Math.min(10, 2 + Math.floor(position / 2000)) : 0;
      const answer = await (step === "send" ? this.api.place(attempt) : this.api.order(attempt.id, waitSeconds));
      const { value, problem } = answer;
      if (value?.status === "queued") {
        [step, mayResend] = ["look", true];
        this.underWay = { position: value.position };
        this.changed();
      } else if (problem?.code === "unknown_order" && mayResend && this.isStored(attempt)) {
        step = "send";
      } else if (problem && isUnknown(problem)) {
        this.underWay = { position, isDelayed: true };
        this.changed();
        await pause(Math.max(backoffMs, problem.retryAfterMs));
        backoffMs = Math.min(2 * backoffMs, LONGEST_BACKOFF_MS);
      } else {
        return answer;
      }
    }
  }
}

/**
 * Waits for `ms` and up to half as long again, so that a crowd's requests are spread out.
 * @param {number} ms
 */
function pause(ms) {
  return new Promise((done) => setTimeout(done, ms * (1 + Math.random() / 2)));
}
