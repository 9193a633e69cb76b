// Calls to the public API under the admin key.

import { learnRoughTime, learnTime } from "./clock.js";

/**
 * @typedef {"scheduled" | "open" | "paused" | "ended"} State
 * @typedef {{ available: number, held: number, sold: number }} Levels
 * @typedef {{ sku: string, name: string | null, stock: number, limit_per_buyer: number | null }} Offer
 * @typedef {Offer & Levels} Item
 * @typedef {{ starts_at: string | null, ends_at: string | null, limit_per_buyer: number | null,
 *   hold_seconds: number | null, cooldown_seconds: number | null }} Rules
 * @typedef {Rules & { items: Offer[] }} Terms
 * @typedef {Rules & { id: string, state: State, items: Item[] }} Sale
 * @typedef {{ sale: Sale, tag: string }} Reading
 * @typedef {Levels & { time: string, state: State, stock: number, node: string,
 *   queue: { tickets: number, oldest_seconds: number | null } | null,
 *   answers: { second: number, outcomes: Record<string, number> }[] }} Activity
 * @typedef {{ query?: Record<string, string | number | boolean | null | undefined>, body?: BodyInit,
 *   headers?: Record<string, string>, patienceMs?: number, key?: string }} Options
 */

const KEY = "stockgate admin key";
const PATIENCE_MS = 20_000;
/** For what takes as long as the sale is large. */
export const LONG_PATIENCE_MS = 3_600_000;
export const SALE_NAME = /^[A-Za-z0-9][\w.-]{0,63}$/;

export const session = {
  key: () => sessionStorage.getItem(KEY),
  begin: (/** @type {string} */ key) => sessionStorage.setItem(KEY, key),
  end: () => sessionStorage.removeItem(KEY),
  /** Called when the server no longer takes the key. */
  lapsed() {},
};

/** A failure that is told to the operator. Any other error is a fault of the console's. */
export class Problem extends Error {
  /**
   * @param {string} detail
   * @param {{ status?: number, code?: string, option?: string, choices?: string[] }} facts The status is 0 if no answer came.
   */
  constructor(detail, { status, code, option, choices } = {}) {
    super(detail);
    this.status = status;
    this.code = code;
    this.option = option;
    this.choices = choices ?? [];
    /** The server may or may not have done it. */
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
export async function send(method, path, { query = {}, body, headers, patienceMs = PATIENCE_MS, key }, read) {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  const url = `v1/${path}${given.length > 0 ? "?" : ""}${new URLSearchParams(given)}`;
  const [askedAt, patience] = [Date.now(), new AbortController()];
  const timer = setTimeout(() => patience.abort(), patienceMs);
  try {
    headers = { ...headers, Authorization: `Bearer ${key ?? session.key()}` };
    const answer = await fetch(url, { method, headers, body, cache: "no-store", signal: patience.signal });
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
 * @param {Response} answer
 * @returns {Promise<Reading>}
 */
async function readingOf(answer) {
  return { sale: await answer.json(), tag: answer.headers.get("ETag") ?? "" };
}

/** @param {string} id */
export function readSale(id) {
  return send("GET", `sales/${id}`, {}, readingOf);
}

/**
 * @param {string} id
 * @param {Terms} terms
 * @param {string} [tag] Of the terms that these replace. Without it, the sale must be new.
 */
export function putSale(id, terms, tag) {
  const { starts_at, ends_at, limit_per_buyer, hold_seconds, cooldown_seconds } = terms;
  // Without the counts and the nulls, which could take a large sale past the limit of a body.
  const items = terms.items.map(({ sku, name, stock, limit_per_buyer }) => ({ sku, name, stock, limit_per_buyer }));
  const whole = { items, starts_at, ends_at, limit_per_buyer, hold_seconds, cooldown_seconds };
  const body = JSON.stringify(whole, (_, value) => value ?? undefined);
  const headers = { [tag === undefined ? "If-None-Match" : "If-Match"]: tag ?? "*" };
  return send("PUT", `sales/${id}`, { body, headers }, readingOf);
}

/**
 * @param {string} id
 * @param {number} seconds
 * @returns {Promise<Activity>}
 */
export async function readActivity(id, seconds) {
  const askedAt = Date.now();
  const activity = await call("GET", `sales/${id}/activity`, { query: { seconds }, patienceMs: 5000 });
  learnTime(activity.time, askedAt);
  return activity;
}
