// Calls to one sale under a buyer token, and the server's clock.

/**
 * @typedef {{ sku: string, name: string | null, stock: number, limit_per_buyer: number | null,
 *   available: number, held: number }} Item
 * @typedef {{ state: "scheduled" | "open" | "paused" | "ended", starts_at: string | null, ends_at: string | null,
 *   limit_per_buyer: number | null, hold_seconds: number | null, items: Item[] }} Sale
 * @typedef {{ id: string, status: string, reason: string | null, expires_at: string | null, position?: number,
 *   items: { sku: string, quantity: number }[] }} Order
 * @typedef {{ status: number, code?: string, limit?: string, retryAfterMs: number }} Problem
 */

/**
 * @template T
 * @typedef {{ value: T, problem?: undefined } | { value?: undefined, problem: Problem }} Answer
 */

/** Longer than the server's slowest answer, including the longest `wait` that this page asks for. */
const TIMEOUT_MS = 25_000;

export class Api {
  /** @param {import("./link.js").Link} link */
  constructor({ token, claims }) {
    this.token = token;
    this.base = `v1/sales/${encodeURIComponent(claims.sale)}`;
    this.clockOffset = -Infinity;
  }

  /** The server's time in milliseconds. The estimate is never ahead, so the button cannot open too soon. */
  now() {
    return performance.now() + this.clockOffset;
  }

  /** @returns {Promise<Answer<Sale>>} */
  sale() {
    return this.call("GET", "");
  }

  /** @returns {Promise<Answer<{ orders: Order[] }>>} */
  orders() {
    return this.call("GET", "/orders");
  }

  /**
   * @param {string} id
   * @returns {Promise<Answer<Order>>}
   */
  order(id, waitSeconds = 0) {
    return this.call("GET", `/orders/${encodeURIComponent(id)}?wait=${waitSeconds}`);
  }

  /**
   * @param {import("./link.js").Attempt} attempt
   * @returns {Promise<Answer<Order>>}
   */
  place({ id, sku, quantity }) {
    return this.call("POST", "/orders", JSON.stringify({ id, items: [{ sku, quantity }] }));
  }

  /**
   * @param {string} id
   * @returns {Promise<Answer<Order>>}
   */
  cancel(id) {
    return this.call("POST", `/orders/${encodeURIComponent(id)}/cancel`);
  }

  /**
   * Calls the API. A problem has no code if stockgate did not make it.
   * @template T
   * @param {string} method
   * @param {string} path
   * @param {string} [body]
   * @returns {Promise<Answer<T>>}
   */
  async call(method, path, body) {
    const headers = { Authorization: `Bearer ${this.token}`, Prefer: "respond-async" };
    const controller = new AbortController();
    const timer = setTimeout(() => controller.abort(), TIMEOUT_MS);
    try {
      const answer = await fetch(this.base + path, { method, headers, body, cache: "no-store", signal: controller.signal });
      const offset = Date.parse(answer.headers.get("Stockgate-Time") ?? "") - performance.now();
      // The fastest round trip gives the most exact sample.
      if (offset > this.clockOffset) this.clockOffset = offset;
      const json = await answer.json();
      const retryAfterMs = 1000 * (Number(answer.headers.get("Retry-After")) || 0);
      return answer.ok ? { value: json } : { problem: { ...json, status: answer.status, retryAfterMs } };
    } catch {
      return { problem: { status: 0, retryAfterMs: 0 } };
    } finally {
      clearTimeout(timer);
    }
  }
}

/**
 * Whether a problem leaves the order's outcome unknown.
 * @param {Problem} problem
 */
export function isUnknown({ status, code, limit }) {
  return !code || status >= 500 || status === 408 || (status === 429 && limit !== "cooldown");
}

/** A version 4 UUID. `crypto.randomUUID` is missing on pages that come over plain HTTP. */
export function newId() {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  bytes[6] = (bytes[6] & 0x0f) | 0x40;
  bytes[8] = (bytes[8] & 0x3f) | 0x80;
  const hex = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
  return hex.replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}
