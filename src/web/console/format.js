// Numbers, lengths of time and dates, as text and from it.

import { Problem } from "./api.js";
import { wallTime, zone } from "./zone.js";

export const MOST_UNITS = 1_000_000_000;
/** @type {[string, number][]} */
export const TIME_UNITS = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
  ["second", 1],
];
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");
const NUMBER = new Intl.NumberFormat("en");

/** @param {number} value */
export function number(value) {
  return NUMBER.format(value);
}

/**
 * @param {number} value
 * @param {string} noun
 */
export function count(value, noun) {
  return `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/**
 * @template T
 * @param {T[]} list
 * @param {(entry: T) => number} value
 */
export function sum(list, value) {
  return list.reduce((total, entry) => total + value(entry), 0);
}

/**
 * The largest unit that divides `seconds` exactly.
 * @param {number} seconds
 */
export function unitOf(seconds) {
  return TIME_UNITS.find(([, size]) => seconds % size === 0) ?? TIME_UNITS[3];
}

/** @param {number} seconds */
export function duration(seconds) {
  const [name, size] = unitOf(seconds);
  return count(seconds / size, name);
}

/** @param {number} ms */
export function timeLeft(ms) {
  const seconds = Math.max(0, Math.ceil(ms / 1000));
  const days = Math.floor(seconds / 86_400);
  const time = new Date(1000 * seconds).toISOString().slice(seconds < 3600 ? 14 : 11, 19);
  return days > 0 ? `${days}d ${time}` : time;
}

/** @param {number} ms */
export function timeOfDay(ms) {
  return wallTime(ms).slice(11);
}

/** @param {string} time */
export function exactDate(time, timeZone = zone()) {
  const [year, month, day, clock] = wallTime(Date.parse(time), timeZone).split(/[-T]/);
  return `${Number(day)} ${MONTHS[Number(month) - 1]} ${year}, ${clock}`;
}

/**
 * Formats a time, and leaves out seconds that are zero.
 * @param {string} time
 */
export function date(time, timeZone = zone()) {
  return exactDate(time, timeZone).replace(/:00$/, "");
}

/**
 * The server's details start in lower case, quote as Markdown does, and have no full stop.
 * @param {string} detail
 */
export function sentence(detail) {
  return detail
    .replace(/`([^`]*)`/g, "“$1”")
    .replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase())
    .replace(/[^.?!]$/u, "$&.");
}

/**
 * @param {string} text
 * @param {number} least
 */
export function parseWhole(text, least, most = MOST_UNITS) {
  const value = /^(\d+|\d{1,3}(,\d{3})+)$/.test(text.trim()) ? Number(text.replaceAll(",", "")) : NaN;
  if (value >= least && value <= most) return value;
  throw new Problem(`Give a whole number from ${least} to ${number(most)}.`);
}
