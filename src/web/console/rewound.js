// The notice on a rewound sale, and the dialog that resumes one.

import { Problem, call } from "./api.js";
import { ask, field, input } from "./controls.js";
import { h, show } from "./dom.js";
import { count } from "./format.js";
import { toast } from "./parts.js";

/** @typedef {import("./watch.js").Watch} Watch */

/** @param {string} id */
export function rewoundNotice(id) {
  return h(
    "section",
    { id: "rewound", class: "notice bad rewound", role: "alert" },
    h("h2", "", "This sale has stopped, because it may have lost orders"),
    h(
      "p",
      "",
      "Its ledger has gone back in time, as it does after a restore from a backup or a failover. The figures below may be missing ",
      "orders that buyers were promised. Until you resume it, it sells nothing and its webhooks wait.",
    ),
    h(
      "ol",
      "",
      h("li", "", "Write the sale's orders from your shop's own records to a file, or use a recent export."),
      h("li", "", "Give them back with ", h("code", "code", `stockgate sale restore ${id} FILE`), "."),
      h("li", "", "Compare the figures with your shop's, and then press Resume."),
    ),
  );
}

/**
 * This is the only place where the console forces a resume.
 * @param {Watch} watch
 */
export function askToForceResume(watch) {
  const { id } = watch;
  const [risk, name, open] = [h("strong", { id: "risk" }), input({ id: "typed-name" }), new AbortController()];
  watch.follow(open.signal, () => show(risk, watch.activity ? count(watch.activity.available, "unit") : "The units"));
  const work = async () => {
    if (name.value.trim() !== id) {
      name.focus();
      throw new Problem("Type the sale's name to resume it.");
    }
    // Someone else may have resumed it meanwhile, and then paused it for another reason.
    if (!watch.isRewound) return toast(`${id} has been resumed already.`);
    watch.changed(await call("POST", `sales/${id}/resume`, { query: { force: true } }));
  };
  ask(
    { title: `Resume ${id}, which may have lost orders?`, verb: "Resume the sale", work, closed: () => open.abort() },
    h("p", "", risk, " will count as unsold. If a lost order has not been restored, its units can be sold a second time."),
    h("p", "", "A payment for such an order will be refused, and your shop will refund it. Once resumed, the sale takes no more restored orders."),
    field(`If all its orders are restored, type its name: ${id}`, name),
  );
}
