// What the shop's link says, and what this browser remembers of its buyer.

/**
 * @typedef {{ sub: string | number, sale: string | number, exp: number, title?: unknown, checkout?: unknown }} Claims
 * @typedef {{ token: string, claims: Claims }} Link
 * @typedef {{ id: string, sku: string, quantity: number, at: number }} Attempt
 * @typedef {{ attempt?: Attempt, sku?: string, quantity?: number }} Memory
 */

/**
 * Moves the URL's fragment into the tab's history, which outlasts a reload and is not copied with the address.
 */
export function takeFragment() {
  const fields = new URLSearchParams(location.hash.slice(1));
  history.replaceState({ ...history.state, ...Object.fromEntries(fields) }, "", location.pathname + location.search);
}

/**
 * Reads the link's token. None of its claims may be shown before the server has accepted it.
 * @returns {Link | undefined}
 */
export function readLink() {
  try {
    const token = history.state.token;
    const payload = atob(token.split(".")[1].replace(/-/g, "+").replace(/_/g, "/"));
    const claims = JSON.parse(new TextDecoder().decode(Uint8Array.from(payload, (byte) => byte.charCodeAt(0))));
    return /^[\w.-]+$/.test(token) && "sale" in claims ? { token, claims } : undefined;
  } catch {
    return undefined;
  }
}

/** @returns {"en" | "zh"} */
export function language() {
  return String(history.state?.lang ?? navigator.language).toLowerCase().startsWith("zh") ? "zh" : "en";
}

export function switchLanguage() {
  history.replaceState({ ...history.state, lang: language() === "en" ? "zh" : "en" }, "");
}

/**
 * @param {Claims} claims
 * @param {string} order
 */
export function checkoutUrl({ checkout, sale }, order) {
  try {
    const url = new URL(String(checkout));
    url.search += `${url.search ? "&" : ""}${new URLSearchParams({ sale: String(sale), order })}`;
    return ["https:", "http:"].includes(url.protocol) ? url.href : undefined;
  } catch {
    return undefined;
  }
}

/**
 * Reads what is stored for this buyer. Tabs share it if the browser allows storage.
 * @param {Claims} claims
 * @returns {Memory}
 */
export function recall(claims) {
  try {
    return history.state.memory ?? JSON.parse(localStorage.getItem(keyOf(claims)) ?? "{}");
  } catch {
    return {};
  }
}

/**
 * @param {Claims} claims
 * @param {Memory} changes
 */
export function remember(claims, changes) {
  const memory = { ...recall(claims), ...changes };
  try {
    localStorage.setItem(keyOf(claims), JSON.stringify(memory));
    history.replaceState({ ...history.state, memory: undefined }, "");
  } catch {
    history.replaceState({ ...history.state, memory }, "");
  }
}

/**
 * @param {Claims} claims
 * @param {() => void} heard Called when another tab has changed the memory.
 */
export function listenToOtherTabs(claims, heard) {
  addEventListener("storage", ({ key }) => key === keyOf(claims) && heard());
}

/** @param {Claims} claims */
function keyOf({ sale, sub }) {
  return `stockgate ${sale} ${sub}`;
}
