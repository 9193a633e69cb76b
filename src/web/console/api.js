// Calls to the public API under the admin key.

import { learnRoughTime, learnTime } from "./clock.js";

/**
 * @typedef {"scheduled" | "open" | "paused" | "ended"} State
 * @typedef {{ available: number, held: number, sold: number }} Levels
 * @typedef {{ sku: string, name: string | null, stock: number, limit_per_buyer: number | null }} Offer
 * @typedef {Offer & Levels & { unsold?: number }} Item
 * @typedef {{ starts_at: string | null, ends_at: string | null, limit_per_buyer: number | null,
 *   hold_seconds: number | null, cooldown_seconds: number | null }} Rules
 * @typedef {Rules & { items: Offer[] }} Terms
 * @typedef {Partial<Rules> & { items?: Partial<Offer>[], remove_other_items?: boolean }} Patch
 * @typedef {Rules & { id: string, state: State, rewound?: boolean, closed_at?: string, items: Item[] }} Sale
 * @typedef {{ sale: Sale, tag: string }} Reading
 * @typedef {Levels & { time: string, state: State, rewound?: boolean, stock: number, node: string,
 *   queue: { tickets: number, oldest_seconds: number | null } | null,
 *   answers: { second: number, outcomes: Record<string, number> }[] }} Activity
 * @typedef {{ query?: Record<string, string | number | boolean | null | undefined>, body?: BodyInit,
 *   headers?: Record<string, string>, timeoutMs?: number, key?: string }} Options
 */

const KEY = "stockgate admin key";
const TIMEOUT_MS = 20_000;
/** The timeout for calls whose time grows with the sale. */
export const LONG_TIMEOUT_MS = 3_600_000;
export const SALE_NAME = /^[A-Za-z0-9][\w.-]{0,63}$/;

export const session = {
  key: () => sessionStorage.getItem(KEY),
  begin: (/** @type {string} */ key) => sessionStorage.setItem(KEY, key),
  end: () => sessionStorage.removeItem(KEY),
  /** Called when the server no longer takes the key. */
  lapsed() {},
};

/** A failure to show to the operator. Any other error is a bug in the console. */
export class Problem extends Error {
  /**
   * @param {string} detail
   * @param {{ status?: number, code?: string, option?: string, choices?: string[], sold?: number }} facts The status is 0
   *   if no answer came.
   */
  constructor(detail, { status, code, option, choices, sold } = {}) {
    super(detail);
    this.status = status;
    this.code = code;
    this.option = option;
    this.choices = choices ?? [];
    this.sold = sold;
    /** The server may or may not have carried out the request. */
    this.isUnknown = status === 0 || Number(status) >= 500;
  }
}

/** @param {unknown} error */
export function asProblem(error) {
  if (error instanceof Problem) return error;
  throw error;
}

/**
 * @template T
 * @param {string} method
 * @param {string} path
 * @param {Options} options
 * @param {(answer: Response) => Promise<T>} read
 */
export async function send(method, path, { query = {}, body, headers, timeoutMs = TIMEOUT_MS, key }, read) {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  const url = `v1/${path}${given.length > 0 ? "?" : ""}${new URLSearchParams(given)}`;
  const [askedAt, controller] = [Date.now(), new AbortController()];
  const timer = setTimeout(() => controller.abort(), timeoutMs);
  try {
    headers = { ...headers, Authorization: `Bearer ${key ?? session.key()}` };
    const answer = await fetch(url, { method, headers, body, cache: "no-store", signal: controller.signal });
    learnRoughTime(answer.headers.get("Date"), askedAt);
    if (answer.ok) return await read(answer);
    const { status } = answer;
    const facts = await answer.json().catch(() => ({}));
    if (status === 401 && !key && session.key()) session.lapsed();
    throw new Problem(facts?.detail ?? `The server, or a proxy before it, answered ${status}.`, { ...facts, status });
  } catch (error) {
    throw error instanceof Problem ? error : new Problem("No complete answer came from the server.", { status: 0 });
  } finally {
    clearTimeout(timer);
  }
}

/**
 * @param {string} method
 * @param {string} path
 * @param {Options} options
 * @returns {Promise<any>}
 */
export function call(method, path, options = {}) {
  return send(method, path, options, async (answer) => (answer.status === 204 ? null : JSON.parse(await answer.text(), exactly)));
}

/**
 * Keeps the digits of a shop's long id in `metadata`, where the browser can.
 * @param {string} _key
 * @param {unknown} value
 * @param {{ source?: string }} [parsed]
 */
function exactly(_key, value, parsed) {
  return Number.isInteger(value) && !Number.isSafeInteger(value) ? (parsed?.source ?? value) : value;
}

/**
 * @param {string} id
 * @returns {Promise<Reading>}
 */
export function readSale(id) {
  return send("GET", `sales/${id}`, {}, async (answer) => ({ sale: await answer.json(), tag: answer.headers.get("ETag") ?? "" }));
}

/**
 * Fails if there is a sale of that name.
 * @param {string} id
 * @param {Terms} terms
 * @returns {Promise<Sale>}
 */
export function createSale(id, terms) {
  // Leave out the nulls, which could take a large sale past the limit of a body.
  const body = JSON.stringify(terms, (_, value) => value ?? undefined);
  return call("PUT", `sales/${id}`, { body, headers: { "If-None-Match": "*" } });
}

/**
 * @param {string} id
 * @param {Patch} patch
 * @param {string} tag Of the terms that the operator has seen.
 * @returns {Promise<Sale>}
 */
export function patchSale(id, patch, tag) {
  return call("PATCH", `sales/${id}`, { body: JSON.stringify(patch), headers: { "If-Match": tag } });
}

/**
 * The API gives a closed sale's state as `ended`, and a rewound sale's as `paused`.
 * @param {Pick<Sale, "state" | "rewound" | "closed_at">} sale
 */
export function stateName({ state, rewound, closed_at }) {
  if (closed_at) return "closed";
  return rewound ? "rewound" : state;
}

/**
 * @param {string} id
 * @param {number} seconds
 * @returns {Promise<Activity>}
 */
export async function readActivity(id, seconds) {
  const askedAt = Date.now();
  const activity = await call("GET", `sales/${id}/activity`, { query: { seconds }, timeoutMs: 5000 });
  learnTime(activity.time, askedAt);
  return activity;
}
