// The operator's time zone, and wall-clock times in it.

import { Problem } from "./api.js";

const KEY = "stockgate time zone";
const DAY_MS = 86_400_000;
const OWN = new Intl.DateTimeFormat().resolvedOptions().timeZone;

export function zone() {
  return sessionStorage.getItem(KEY) ?? OWN;
}

/** @param {string} name */
export function setZone(name) {
  sessionStorage.setItem(KEY, name);
}

/** @returns {string[]} */
export function zones() {
  const known = /** @type {any} */ (Intl).supportedValuesOf("timeZone");
  return [...new Set([...known, "UTC", OWN, zone()])].sort();
}

/** They are slow to make. @type {Map<string, Intl.DateTimeFormat>} */
const formats = new Map();

/**
 * As `2027-01-01T10:00:00`.
 * @param {number} ms
 */
export function wallTime(ms, timeZone = zone()) {
  const two = "2-digit";
  const format =
    formats.get(timeZone) ??
    new Intl.DateTimeFormat("en", {
      timeZone,
      hourCycle: "h23",
      year: "numeric",
      month: two,
      day: two,
      hour: two,
      minute: two,
      second: two,
    });
  formats.set(timeZone, format);
  const part = Object.fromEntries(format.formatToParts(ms).map(({ type, value }) => [type, value]));
  return `${part.year}-${part.month}-${part.day}T${part.hour}:${part.minute}:${part.second}`;
}

/**
 * The one moment at which the zone's clocks read `wall`.
 * @param {string} wall
 * @param {string} timeZone
 */
export function momentOf(wall, timeZone) {
  const asUtc = Date.parse(`${wall}Z`);
  if (!(asUtc >= 0 && asUtc < Date.UTC(9999, 0))) throw new Problem("Give a whole date and time.");
  const offsetAt = (/** @type {number} */ ms) => Date.parse(`${wallTime(ms, timeZone)}Z`) - ms;
  const offsets = new Set([offsetAt(asUtc - DAY_MS), offsetAt(asUtc + DAY_MS)]);
  const moments = [...offsets].map((offset) => asUtc - offset).filter((ms) => ms + offsetAt(ms) === asUtc);
  if (moments.length === 0) throw new Problem(`That time does not exist in ${timeZone}: the clocks skip it.`);
  if (moments.length > 1)
    throw new Problem(`That time comes twice in ${timeZone}, as the clocks go back. Choose another, or give it in UTC.`);
  return new Date(moments[0]).toISOString();
}
