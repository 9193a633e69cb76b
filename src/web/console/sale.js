// A sale's heading, its buttons and its tabs.

import { asProblem, call, stateName } from "./api.js";
import { action, alertBox } from "./controls.js";
import { h, show } from "./dom.js";
import { editView } from "./editor.js";
import { askToClose, askToDelete, askToEnd } from "./ending.js";
import { number } from "./format.js";
import { liveView } from "./live.js";
import { ordersView } from "./orders.js";
import { badge, empty } from "./parts.js";
import { recordsView } from "./records.js";
import { askToForceResume, rewoundNotice } from "./rewound.js";
import { timing } from "./sales.js";
import { Watch } from "./watch.js";
import { webhooksView } from "./webhooks.js";
import { zone } from "./zone.js";

/** @type {{ path: string, label: string, view: (watch: Watch, signal: AbortSignal, query: URLSearchParams) => Node }[]} */
const TABS = [
  { path: "", label: "Live", view: liveView },
  { path: "orders", label: "Orders", view: ordersView },
  { path: "edit", label: "Edit", view: editView },
  { path: "webhooks", label: "Webhooks", view: webhooksView },
  { path: "records", label: "Audit & export", view: recordsView },
];

export class SaleFrame {
  /**
   * @param {string} id
   * @param {AbortSignal} signal
   */
  constructor(id, signal) {
    this.id = id;
    const watch = (this.watch = new Watch(id, signal));
    this.leaving = new AbortController();
    signal.addEventListener("abort", () => this.leaving.abort());
    const alert = (this.alert = alertBox());
    /** @type {Watch["state"]} */
    this.drawnState = undefined;
    this.state = h("span", { id: "state", class: "figures", role: "status" });
    this.timing = h("p", "soft");
    this.pause = action("Pause", { id: "pause", class: "primary" }, alert, () => togglePause(watch));
    this.end = action("End now", { id: "end" }, alert, async () => askToEnd(watch));
    this.close = action("Close for good", { id: "close", class: "primary" }, alert, async () => askToClose(watch));
    this.buttons = h(
      "div",
      "buttons",
      action("Delete", { id: "delete" }, alert, () => askToDelete(watch)),
      this.end,
      this.pause,
      this.close,
    );
    this.failures = h("span", "tally");
    this.tabs = TABS.map(({ path, label }) =>
      h(
        "a",
        { id: `tab-${path || "live"}`, href: `#/sales/${id}${path && "/"}${path}` },
        label,
        path === "webhooks" && this.failures,
      ),
    );
    this.panel = h("div");
    this.notice = h("div");
    this.present = h("div", "stack", this.notice, h("nav", { class: "tabs", "aria-label": "This sale" }, ...this.tabs), this.panel);
    this.missing = h(
      "div",
      "card",
      empty("There is no such sale", "It may have been deleted.", h("a", { class: "button", href: "#/" }, "All sales")),
    );
    const title = h("div", "", h("div", "title", h("h1", { tabindex: -1 }, id), this.state), this.timing);
    this.node = h("div", "stack", h("header", "heading", title, this.buttons), alert, this.present, this.missing);
    watch.follow(signal, () => this.draw());
  }

  /**
   * @param {string} path
   * @param {URLSearchParams} query
   */
  open(path, query) {
    const chosen = Math.max(
      0,
      TABS.findIndex((tab) => tab.path === path),
    );
    const focused = document.activeElement?.id;
    this.leaving.abort();
    this.leaving = new AbortController();
    this.tabs.forEach((tab, at) => tab.setAttribute("aria-current", at === chosen ? "page" : "false"));
    this.panel.replaceChildren(TABS[chosen].view(this.watch, this.leaving.signal, query));
    // A search redraws its own form, which loses the focus.
    if (document.activeElement === document.body) (document.getElementById(focused ?? "") ?? this.tabs[chosen]).focus();
  }

  draw() {
    const { sale, state, webhooks, isMissing, isRewound: rewound } = this.watch;
    const failures = webhooks ? webhooks.retrying + webhooks.failed : 0;
    // Clear an old failure of Pause. Beside a button that now says Resume, it would invite the wrong click.
    if (state !== this.drawnState) show(this.alert);
    this.drawnState = state;
    [this.present.hidden, this.missing.hidden] = [isMissing, !isMissing];
    this.buttons.hidden = isMissing || !state;
    this.pause.hidden = this.end.hidden = state === "ended";
    this.close.hidden = state !== "ended" || Boolean(sale?.closed_at);
    show(this.state, !isMissing && state && badge(stateName({ ...sale, state, rewound })));
    this.notice.hidden = !rewound;
    show(this.notice, rewound && rewoundNotice(this.id));
    this.pause.classList.toggle("primary", !rewound);
    show(this.pause, state === "paused" ? "Resume" : "Pause");
    const isTimed = sale?.starts_at || sale?.ends_at || sale?.closed_at;
    show(this.timing, ...(sale && state && !isMissing ? [...timing({ ...sale, state }), isTimed && ` (${zone()})`] : []));
    const behind = webhooks?.waiting ? `, ${number(webhooks.waiting)} waiting` : "";
    show(this.failures, failures > 0 && `${number(failures)} failing${behind}`);
  }
}

/** @param {Watch} watch */
async function togglePause(watch) {
  if (watch.isRewound) return askToForceResume(watch);
  const wasPaused = watch.state === "paused";
  try {
    watch.changed(await call("POST", `sales/${watch.id}/${wasPaused ? "resume" : "pause"}`));
  } catch (error) {
    if (asProblem(error).code === "sale_rewound") {
      // The sale was rewound after the last poll.
      watch.learnState({ state: "paused", rewound: true });
      watch.changed();
      return askToForceResume(watch);
    }
    // Ignore a lost answer if a poll has already shown that the call worked.
    if (wasPaused === (watch.state === "paused")) throw error;
  }
}
