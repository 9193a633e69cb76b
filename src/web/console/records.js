// The tab of the audit and the export.

import { LONG_TIMEOUT_MS, call, send } from "./api.js";
import { now } from "./clock.js";
import { action, alertBox, field, select, zoneSelect } from "./controls.js";
import { h, show } from "./dom.js";
import { count, timeOfDay } from "./format.js";
import { STATUSES } from "./orders.js";
import { card } from "./parts.js";

/** The server lists no more problems than this. */
const MOST_PROBLEMS = 100;

/** @param {import("./watch.js").Watch} watch */
export function recordsView({ id }) {
  return h("div", "pair", auditCard(id), exportCard(id));
}

/** @param {string} id */
function auditCard(id) {
  const [alert, result] = [alertBox(), h("div", { role: "status", class: "result" })];
  const run = action("Run the audit", { id: "audit", class: "primary" }, alert, async () => {
    show(result, h("p", "soft", "Recounting…"));
    /** @type {{ ok: boolean, problems: string[], rewound?: boolean }} */
    const { ok, problems, rewound } = await call("GET", `sales/${id}/audit`, { timeoutMs: LONG_TIMEOUT_MS }).finally(() => show(result));
    const fine = rewound ? "The stored orders add up, but some may be missing." : "Everything adds up.";
    const found = `The audit found ${problems.length >= MOST_PROBLEMS ? "at least " : ""}${count(problems.length, "problem")}.`;
    show(
      result,
      h(
        "div",
        ok && !rewound ? "notice good" : "notice bad",
        h("strong", "", ok ? fine : found),
        rewound && " The sale is rewound, and an audit cannot see the orders that it has lost.",
        ` Checked at ${timeOfDay(now())}.`,
        !ok && h("ul", "", ...problems.map((problem) => h("li", "", problem))),
      ),
    );
  });
  return card(
    "Audit",
    null,
    h(
      "p",
      "soft",
      "Recounts every order against the stock, the buyers' totals and the events. It changes nothing, and selling goes on meanwhile.",
    ),
    h("div", "buttons", run),
    alert,
    result,
  );
}

/** @param {string} id */
function exportCard(id) {
  const [alert, result] = [alertBox(), h("div", { role: "status", class: "result" })];
  const [status, zone] = [select({ id: "export-status" }, STATUSES), zoneSelect()];
  const download = action("Download CSV", { id: "export", class: "primary" }, alert, async () => {
    show(result, h("p", "soft", "Exporting…"));
    const name = await downloadOrders(id, status.value, zone.value).finally(() => show(result));
    show(result, h("div", "notice good", `Downloaded ${name}.`));
  });
  return card(
    "Export orders",
    null,
    h("p", "soft", "A CSV file that opens in Excel, with a row for each line of an order."),
    h("p", "soft", "To pack and ship, close the sale, and choose Confirmed. Until it is closed, a late payment can add an order."),
    h("div", "fields", field("Status", status), field("Time zone", zone)),
    h("div", "buttons", download),
    alert,
    result,
  );
}

/**
 * Returns the file's name.
 * @param {string} id
 * @param {string} status Empty for all.
 * @param {string} timeZone
 */
export async function downloadOrders(id, status, timeZone) {
  const name = `${id}-${status || "orders"}.csv`;
  const options = { query: { status, time_zone: timeZone }, timeoutMs: LONG_TIMEOUT_MS };
  // A link cannot carry the key, so fetch the export. A broken export is then never saved either.
  const href = URL.createObjectURL(await send("GET", `sales/${id}/export`, options, (answer) => answer.blob()));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  return name;
}
