// What is known of one sale, kept fresh while any of its tabs is shown.

import { asProblem, call, readActivity, readSale } from "./api.js";
import { now } from "./clock.js";
import { historyOf } from "./history.js";
import { poll } from "./poll.js";

/** @typedef {import("./api.js").Sale} Sale */

export class Watch extends EventTarget {
  /**
   * @param {string} id
   * @param {AbortSignal} signal
   */
  constructor(id, signal) {
    super();
    this.id = id;
    this.history = historyOf(id);
    /** @type {Sale | undefined} */
    this.sale = undefined;
    /** @type {import("./api.js").Activity | undefined} */
    this.activity = undefined;
    /** @type {import("./api.js").State | undefined} */
    this.state = undefined;
    this.isRewound = false;
    /** @type {import("./webhooks.js").Undelivered | undefined} */
    this.webhooks = undefined;
    this.isMissing = false;
    this.edits = 0;
    this.polls = [
      poll(signal, () => this.read(() => this.readActivity(), 1000)),
      // A large sale makes a large answer, so it is read less often.
      poll(signal, () => this.read(() => this.readSale(), 2000 + (this.sale?.items.length ?? 0) / 2)),
      poll(signal, () => this.read(() => this.readWebhooks(), 3000)),
    ];
  }

  /**
   * @param {() => Promise<void>} part
   * @param {number} paceMs
   */
  async read(part, paceMs) {
    try {
      await part();
      this.isMissing = false;
    } catch (error) {
      if (asProblem(error).code !== "unknown_sale") throw error;
      this.isMissing = true;
    }
    this.dispatchEvent(new Event("change"));
    return paceMs;
  }

  async readActivity() {
    const [edits, seconds] = [this.edits, this.history.secondsWanted(now())];
    this.activity = await readActivity(this.id, seconds);
    this.history.record(this.activity, seconds);
    // Ignore an answer from before the latest edit, or the page would show older data.
    if (edits === this.edits) this.learnState(this.activity);
  }

  /** @param {Pick<Sale, "state" | "rewound">} latest */
  learnState({ state, rewound }) {
    [this.state, this.isRewound] = [state, Boolean(rewound)];
  }

  async readSale() {
    const edits = this.edits;
    const { sale } = await readSale(this.id);
    if (edits === this.edits) this.sale = sale;
  }

  async readWebhooks() {
    this.webhooks = await call("GET", `sales/${this.id}/webhooks`, { query: { limit: 1 } });
  }

  /**
   * Call this after the operator has changed the sale.
   * @param {Sale} [sale] As the server then gave it.
   */
  changed(sale) {
    this.edits += 1;
    if (sale) {
      this.sale = sale;
      this.learnState(sale);
    }
    this.dispatchEvent(new Event("change"));
    for (const hurry of this.polls) hurry();
  }

  /**
   * @param {AbortSignal} signal
   * @param {() => void} draw Called now, and at each change.
   */
  follow(signal, draw) {
    this.addEventListener("change", draw, { signal });
    draw();
  }
}
