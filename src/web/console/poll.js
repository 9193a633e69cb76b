// Polls the server, and tells the operator when the figures have gone stale.

import { asProblem } from "./api.js";
import { now } from "./clock.js";
import { element, show } from "./dom.js";
import { sentence, timeOfDay } from "./format.js";

/** What to say, for each poll that is failing. @type {Map<unknown, string>} */
const failing = new Map();

function drawConnection() {
  const [first] = failing.values();
  show(element("connection"), first);
  document.body.classList.toggle("stale", failing.size > 0);
}

/**
 * Calls `read` repeatedly. Each call ends before the next begins.
 * @param {AbortSignal} signal
 * @param {() => Promise<number>} read Gives the milliseconds from its start to the next.
 * @returns {() => void} Has the next one begin at once.
 */
export function poll(signal, read) {
  let [isWanted, wake] = [false, () => {}];
  let freshAt = 0;
  signal.addEventListener("abort", () => failing.delete(read) && drawConnection());
  (async () => {
    while (!signal.aborted) {
      const began = performance.now();
      let paceMs = 1000;
      isWanted = false;
      try {
        paceMs = await read();
        freshAt = now();
        failing.delete(read);
      } catch (error) {
        const { status, code, message } = asProblem(error);
        const cause = status === 0 ? "No connection to the server." : sentence(message);
        const age = freshAt ? ` The figures are stale: they are from ${timeOfDay(freshAt)}.` : "";
        // The sale's own view reports that it was deleted.
        if (signal.aborted || code === "unknown_sale") failing.delete(read);
        else failing.set(read, `${cause}${age} Trying again…`);
      }
      drawConnection();
      if (isWanted) continue;
      await new Promise((done) => {
        wake = () => done(undefined);
        setTimeout(done, Math.max(paceMs / 2, began + paceMs - performance.now()));
      });
    }
  })();
  return () => {
    isWanted = true;
    wake();
  };
}
