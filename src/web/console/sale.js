// A sale's heading, its buttons and its tabs.

import { call, putSale, readActivity, readSale } from "./api.js";
import { action, alertBox, ask } from "./controls.js";
import { h, show } from "./dom.js";
import { editView, forgetDraft } from "./editor.js";
import { count, number, sum } from "./format.js";
import { histories } from "./history.js";
import { liveView } from "./live.js";
import { ordersView } from "./orders.js";
import { badge, empty, toast } from "./parts.js";
import { recordsView } from "./records.js";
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
    this.visit = new AbortController();
    signal.addEventListener("abort", () => this.visit.abort());
    const alert = (this.alert = alertBox());
    /** @type {Watch["state"]} */
    this.drawnState = undefined;
    this.state = h("span", { id: "state", class: "figures", role: "status" });
    this.timing = h("p", "soft");
    this.pause = action("Pause", { id: "pause", class: "primary" }, alert, () => togglePause(watch));
    this.end = action("End now", { id: "end" }, alert, async () => askToEnd(watch));
    this.buttons = h(
      "div",
      "buttons",
      action("Delete", { id: "delete" }, alert, () => askToDelete(id)),
      this.end,
      this.pause,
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
    this.present = h("div", "stack", h("nav", { class: "tabs", "aria-label": "This sale" }, ...this.tabs), this.panel);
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
    this.visit.abort();
    this.visit = new AbortController();
    this.tabs.forEach((tab, at) => tab.setAttribute("aria-current", at === chosen ? "page" : "false"));
    this.panel.replaceChildren(TABS[chosen].view(this.watch, this.visit.signal, query));
    // A search draws its own form anew.
    if (document.activeElement === document.body) (document.getElementById(focused ?? "") ?? this.tabs[chosen]).focus();
  }

  draw() {
    const { sale, state, webhooks, isMissing } = this.watch;
    const failures = webhooks ? webhooks.retrying + webhooks.failed : 0;
    // An old failure of Pause, beside a button that now says Resume, would invite the wrong press.
    if (state !== this.drawnState) show(this.alert);
    this.drawnState = state;
    [this.present.hidden, this.missing.hidden] = [isMissing, !isMissing];
    this.buttons.hidden = isMissing || !state;
    this.pause.hidden = this.end.hidden = state === "ended";
    show(this.state, !isMissing && state && badge(state));
    show(this.pause, state === "paused" ? "Resume" : "Pause");
    const isTimed = sale?.starts_at || sale?.ends_at;
    show(this.timing, ...(sale && state && !isMissing ? [...timing({ ...sale, state }), isTimed && ` (${zone()})`] : []));
    const behind = webhooks?.waiting ? `, ${number(webhooks.waiting)} waiting` : "";
    show(this.failures, failures > 0 && `${number(failures)} failing${behind}`);
  }
}

/** @param {Watch} watch */
async function togglePause(watch) {
  const wasPaused = watch.state === "paused";
  try {
    watch.changed(await call("POST", `sales/${watch.id}/${wasPaused ? "resume" : "pause"}`));
  } catch (error) {
    // The answer may be lost after a poll has shown that it worked.
    if (wasPaused === (watch.state === "paused")) throw error;
  }
}

/** @param {Watch} watch */
function askToEnd(watch) {
  const work = async () => {
    const [{ sale, tag }, { time }] = await Promise.all([readSale(watch.id), readActivity(watch.id, 1)]);
    // An end must come after the start. The server's times sort as text.
    const starts_at = sale.starts_at && sale.starts_at < time ? sale.starts_at : null;
    watch.changed(sale.state === "ended" ? sale : (await putSale(watch.id, { ...sale, starts_at, ends_at: time }, tag)).sale);
  };
  ask(
    { title: `End ${watch.id} now?`, verb: "End the sale", work },
    h("p", "", "It will take no new orders. Orders that are held can still be paid. To stop only for a while, pause it instead."),
    watch.state === "scheduled" && h("p", "notice", "It has not started, so its start time is removed."),
  );
}

/** @param {string} id */
async function askToDelete(id) {
  const { sale, tag } = await readSale(id);
  const work = async () => {
    await call("DELETE", `sales/${id}`, { headers: { "If-Match": tag }, patienceMs: 120_000 });
    histories.delete(id);
    forgetDraft(id);
    toast(`Deleted ${id}.`);
    location.hash = "#/";
  };
  ask(
    { title: `Delete ${id}?`, verb: "Delete for good", work },
    h(
      "p",
      "",
      `Its orders and events go with it, including the record of ${count(
        sum(sale.items, ({ sold }) => sold),
        "unit",
      )} sold. This cannot be undone, so export first.`,
    ),
    sale.state === "open" && h("p", "notice", "A sale that is open must be paused or ended first."),
  );
}
