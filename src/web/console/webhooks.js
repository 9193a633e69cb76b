// The Webhooks tab: the events that the shop has not taken.

import { call } from "./api.js";
import { action, alertBox, ask } from "./controls.js";
import { h, show } from "./dom.js";
import { date, number } from "./format.js";
import { badge, card, empty, tile, toast } from "./parts.js";
import { poll } from "./poll.js";
import { Table } from "./table.js";

/**
 * @typedef {{ tries: number, failing_since: string, retry_at: string | null, error: string,
 *   event: { seq: number, type: string, data?: { id: string } } }} Failure
 * @typedef {{ waiting: number, retrying: number, failed: number, failures: Failure[], next: string | null }} Undelivered
 */

const MOST_LISTED = 500;

/**
 * @param {import("./watch.js").Watch} watch
 * @param {AbortSignal} signal
 */
export function webhooksView(watch, signal) {
  const [path, alert, tiles, rest] = [`sales/${watch.id}/webhooks`, alertBox(), h("div", "tiles"), h("p", "hint")];
  /** @type {Table<Failure>} */
  const table = new Table({
    label: "Failures",
    key: ({ event }) => event.seq,
    none: empty(
      "No failed webhooks",
      "An event that your shop refuses is listed here. Webhooks are sent only by a server that was started with --webhook-url.",
    ),
    columns: [
      {
        title: "Event",
        kind: "lead",
        cell: ({ event }) => h("div", "two-lines", `${event.seq} · ${event.type}`, h("bdi", "code soft", event.data?.id)),
      },
      { title: "Error", kind: "text", cell: ({ error }) => h("bdi", "", error) },
      { title: "Tries", kind: "number figures", cell: ({ tries }) => number(tries) },
      { title: "Failing since", cell: ({ failing_since }) => date(failing_since) },
      { title: "Next try", kind: "figures", cell: ({ retry_at }) => (retry_at ? date(retry_at) : badge("failed")) },
    ],
  });
  const post = async (/** @type {string} */ method, /** @type {string} */ url, /** @type {string} */ news) => {
    await call(method, url);
    toast(news);
    hurry();
    watch.changed();
  };
  const retry = action("Retry all now", { id: "retry", class: "primary", hidden: true }, alert, () =>
    post("POST", `${path}/retry`, "Sending them again."),
  );
  const discard = action("Discard all", { id: "discard", hidden: true }, alert, async () =>
    ask(
      { title: "Discard all undelivered events?", verb: "Discard them", work: () => post("DELETE", path, "Discarded.") },
      h(
        "p",
        "",
        "Your shop will never get a webhook for them, whether they are waiting, retrying or failed. They stay in the sale's feed of events.",
      ),
    ),
  );

  const hurry = poll(signal, async () => {
    /** @type {Undelivered} */
    const { waiting, retrying, failed, failures, next } = await call("GET", path, { query: { limit: MOST_LISTED } });
    show(
      tiles,
      tile("Waiting", number(waiting), "Not tried yet"),
      tile("Retrying", number(retrying), "Tried again for three days"),
      tile("Failed", number(failed), "Given up, until you retry"),
    );
    table.set(failures);
    show(rest, next && `These are the oldest ${number(failures.length)}. Retry and Discard act on all.`);
    [retry.hidden, discard.hidden] = [retrying + failed === 0, waiting + retrying + failed === 0];
    return 2000;
  });
  return h("div", "stack", tiles, card("Failures", h("div", "buttons", discard, retry), alert, table.node), rest);
}
