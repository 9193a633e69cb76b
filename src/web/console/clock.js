// The server's clock, since the operator's own may be minutes out.

let offsetMs = 0;
let isExact = false;

/** In milliseconds. */
export function now() {
  return Date.now() + offsetMs;
}

/**
 * The server read its clock at some moment between the asking and now.
 * @param {string} time
 * @param {number} askedAt By `Date.now()`.
 */
export function learnTime(time, askedAt) {
  isExact = true;
  narrow(Date.parse(time), askedAt, 1);
}

/**
 * A `Date` header has whole seconds, and may be a proxy's. It serves until the server has told its time.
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
