// Shows the view that the address's fragment names.

import { SALE_NAME, session } from "./api.js";
import { element, h } from "./dom.js";
import { hasUnsavedDraft, newSaleView } from "./editor.js";
import { saveHistories } from "./history.js";
import { empty, tickCountdowns } from "./parts.js";
import { SaleFrame } from "./sale.js";
import { salesView } from "./sales.js";
import { signInView } from "./sign-in.js";

const TICK_MS = 200;

let leaving = new AbortController();
/** It stays while only the tab changes. @type {SaleFrame | undefined} */
let frame;

function route(reason = "") {
  const [, path, query] = /^#?\/?([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  const [section, id = "", tab = ""] = path.split("/");
  const isSignedIn = Boolean(session.key());
  const isSale = isSignedIn && section === "sales" && SALE_NAME.test(id);
  document.querySelector("dialog")?.close();
  element("menu").hidden = !isSignedIn;

  if (!isSale || frame?.id !== id) {
    leaving.abort();
    leaving = new AbortController();
    frame = isSale ? new SaleFrame(id, leaving.signal) : undefined;
    element("page").replaceChildren(frame?.node ?? (isSignedIn ? viewOf(section) : signInView(reason, route)));
    scrollTo(0, 0);
    // Move the focus, so that a keyboard or a screen reader goes on from the top of the new view.
    /** @type {HTMLElement | null} */ (document.querySelector("#key, h1"))?.focus();
  }
  frame?.open(tab, new URLSearchParams(query));
  document.title = `${document.querySelector("h1")?.textContent ?? "Console"} · stockgate`;
}

/** @param {string} section */
function viewOf(section) {
  if (section === "") return salesView(leaving.signal);
  if (section === "new") return newSaleView();
  return empty("There is no such page", "The address may be mistyped.", h("a", { class: "button", href: "#/" }, "All sales"));
}

session.lapsed = () => {
  session.end();
  route("The server no longer takes that key. Sign in again.");
};
element("sign-out").addEventListener("click", () => {
  sessionStorage.clear();
  // A reload clears the drafts and figures from memory.
  location.reload();
});
addEventListener("hashchange", () => route());
// The browser then asks before a reload or a closed tab loses what was typed.
addEventListener("beforeunload", (event) => session.key() && hasUnsavedDraft() && event.preventDefault());
addEventListener("pagehide", () => session.key() && saveHistories());
setInterval(tickCountdowns, TICK_MS);
route();
