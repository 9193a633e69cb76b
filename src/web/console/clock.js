// The server's clock, since the operator's own may be minutes out.

let offsetMs = 0;
let isExact = false;

/** The server's time in milliseconds. */
export function now() {
  return Date.now() + offsetMs;
}

/**
 * Adjusts the clock. The server read `time` at some moment between `askedAt` and now.
 * @param {string} time
 * @param {number} askedAt By `Date.now()`.
 */
export function learnTime(time, askedAt) {
  isExact = true;
  narrow(Date.parse(time), askedAt, 1);
}

/**
 * Uses a `Date` header until the server has sent an exact time. The header has whole seconds, and may be a
 * proxy's.
 * @param {string | null} header
 * @param {number} askedAt
 */
export function learnRoughTime(header, askedAt) {
  if (header && !isExact) narrow(Date.parse(header), askedAt, 1000);
}

/**
 * @param {number} time
 * @param {number} askedAt
 * @param {number} grainMs
 */
function narrow(time, askedAt, grainMs) {
  if (!Number.isNaN(time)) offsetMs = Math.min(Math.max(offsetMs, time - Date.now()), time + grainMs - askedAt);
}
