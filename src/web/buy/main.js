// Wires the buyer's page together.

import { language, readLink, switchLanguage, takeFragment } from "./link.js";
import { sceneOf } from "./scene.js";
import { draw, element } from "./view.js";
import { OrderFlow } from "./order-flow.js";
import { languages } from "./words.js";

const TICK_MS = 100;

takeFragment();
const link = readLink();
const flow = link && new OrderFlow(link, redraw);

function redraw() {
  draw(sceneOf(flow), flow);
}

/** @param {OrderFlow} flow */
function listenToBuyer(flow) {
  element("buy").addEventListener("click", () => {
    const { offer } = sceneOf(flow);
    if (offer?.item && offer.button === "buy") flow.buy(offer.item.sku, offer.quantity);
  });
  element("items").addEventListener("change", ({ target }) => {
    flow.choose({ sku: /** @type {HTMLInputElement} */ (target).value });
  });
  element("quantity").addEventListener("change", ({ target }) => {
    flow.choose({ quantity: Number(/** @type {HTMLSelectElement} */ (target).value) });
  });
  element("release").addEventListener("click", () => {
    const hold = sceneOf(flow).orders?.[0];
    if (hold && confirm(languages[language()].confirmRelease)) flow.release(hold.id);
  });
  document.addEventListener("visibilitychange", () => {
    if (!document.hidden) flow.catchUp();
  });
}

element("language").addEventListener("click", () => {
  switchLanguage();
  redraw();
});
// The browser does not reload for a new link that differs only in its fragment.
addEventListener("hashchange", () => location.reload());
redraw();
if (flow) {
  listenToBuyer(flow);
  setInterval(redraw, TICK_MS);
  flow.start();
}
