// The editor's times and rules. A term that was not touched keeps exactly the value that was read.

import { Problem, asProblem } from "./api.js";
import { now } from "./clock.js";
import { choice, fault, field, input, select, zoneSelect } from "./controls.js";
import { h } from "./dom.js";
import { TIME_UNITS, parseWhole, unitOf } from "./format.js";
import { card } from "./parts.js";
import { momentOf, wallTime } from "./zone.js";

/**
 * @typedef {import("./api.js").Rules} Rules
 *
 * @typedef {object} Term
 * @property {HTMLElement} node
 * @property {HTMLElement} control Where a fault is shown.
 * @property {() => string} text All that is in its controls.
 * @property {(value: any) => void} fill
 * @property {() => any} parse
 */

const MOST_SECONDS = 366 * 86_400;
export const RULE_NAMES = {
  starts_at: "Start",
  ends_at: "End",
  limit_per_buyer: "Limit per buyer",
  hold_seconds: "Time to pay",
  cooldown_seconds: "Wait between tries",
};
export const RULES = /** @type {(keyof Rules)[]} */ (Object.keys(RULE_NAMES));

export class RulesForm {
  /** @param {Rules} [rules] None for a new sale, whose start must be chosen. */
  constructor(rules) {
    this.rules = rules;
    this.zone = zoneSelect();
    /** @type {Record<keyof Rules, Term>} */
    this.terms = {
      starts_at: startTerm(this.zone),
      ends_at: timeTerm(this.zone, "ends", "End (optional)"),
      limit_per_buyer: limitTerm(),
      hold_seconds: durationTerm(
        "hold",
        "Time to pay",
        60,
        "Units are held this long for your shop to confirm the payment. Empty: an order is sold at once.",
      ),
      cooldown_seconds: durationTerm("cooldown", "Wait between tries", 1, "For one buyer at one item."),
    };
    /** What each showed before it was touched. @type {Map<keyof Rules, string>} */
    this.filled = new Map(RULES.map((name) => [name, this.terms[name].text()]));
    if (rules) this.rebase(rules);
    // A saved time is the same moment in any zone. A typed one is meant in the zone that is chosen.
    this.zone.addEventListener("change", () => this.rules && this.rebase(this.rules));
    const { starts_at, ends_at, limit_per_buyer, hold_seconds, cooldown_seconds } = this.terms;
    for (const term of Object.values(this.terms)) term.node.addEventListener("input", () => fault(term.control));
    this.cards = [
      card("When", null, starts_at.node, ends_at.node, field("Time zone", this.zone)),
      card(
        "Rules",
        null,
        limit_per_buyer.node,
        hold_seconds.node,
        cooldown_seconds.node,
        h("p", "hint", "stockgate's own page for buyers needs a limit and a time to pay."),
      ),
    ];
  }

  /** @param {keyof Rules} name */
  isTouched(name) {
    return this.terms[name].text() !== this.filled.get(name);
  }

  /**
   * Shows these rules wherever nothing has been typed.
   * @param {Rules} rules
   */
  rebase(rules) {
    for (const name of RULES) {
      if (this.isTouched(name)) {
        // What the field showed before may no longer match the saved value.
        this.filled.delete(name);
        continue;
      }
      this.terms[name].fill(rules[name]);
      this.filled.set(name, this.terms[name].text());
    }
    this.rules = rules;
  }

  /**
   * Returns a term's value, or undefined if what is typed is not valid.
   * @template {keyof Rules} Name
   * @param {Name} name
   * @returns {Rules[Name] | undefined}
   */
  peek(name) {
    try {
      return this.value(name);
    } catch (error) {
      return void asProblem(error);
    }
  }

  /** @param {keyof Rules} name */
  value(name) {
    if (this.rules && !this.isTouched(name)) return this.rules[name];
    const value = this.terms[name].parse();
    const start = name === "ends_at" && this.peek("starts_at");
    if (start && value && Date.parse(value) <= Date.parse(start)) throw new Problem("It must be after the start.");
    return value;
  }

  /**
   * Marks every term that is wrong, and throws for the first.
   * @returns {Rules}
   */
  read() {
    /** @type {Problem | undefined} */
    let first;
    const entries = RULES.map((name) => {
      const { control } = this.terms[name];
      try {
        fault(control);
        return [name, this.value(name)];
      } catch (error) {
        fault(control, asProblem(error).message);
        if (!first) control.focus();
        first ??= new Problem(`${RULE_NAMES[name]}: ${asProblem(error).message}`);
        return [];
      }
    });
    if (first) throw first;
    return Object.fromEntries(entries);
  }
}

/**
 * @param {HTMLSelectElement} zone
 * @param {string} id
 * @param {string} label
 * @returns {Term & { control: HTMLInputElement }}
 */
function timeTerm(zone, id, label) {
  const control = input({ id, type: "datetime-local", max: "9998-12-31T23:59" });
  // A half-typed time has no value, and must not be taken for an empty field.
  const text = () => (control.validity.badInput ? "unfinished" : control.value);
  return {
    control,
    text,
    node: field(label, control),
    fill: (time) => (control.value = time ? wallTime(Date.parse(time), zone.value).replace(/:00$/, "") : ""),
    parse() {
      const time = text() ? momentOf(text(), zone.value) : null;
      // A past time would open or end the sale at once, and is probably a mistake.
      if (time && Date.parse(time) <= now()) throw new Problem(`That time has already passed in ${zone.value}.`);
      return time;
    },
  };
}

/**
 * @param {HTMLSelectElement} zone
 * @returns {Term}
 */
function startTerm(zone) {
  const time = timeTerm(zone, "starts", "Start");
  const later = choice({ id: "start-later", name: "start", checked: true }, "At a time");
  const atOnce = choice({ id: "start-now", name: "start" }, "Now");
  const draw = () => (time.control.disabled = atOnce.box.checked);
  time.node.children[0].after(
    h("div", { class: "segments", role: "radiogroup", "aria-label": "Start", oninput: draw }, later.node, atOnce.node),
  );
  return {
    ...time,
    text: () => (atOnce.box.checked ? "now" : time.text()),
    fill(value) {
      time.fill(value);
      (value ? later : atOnce).box.checked = true;
      draw();
    },
    parse() {
      if (atOnce.box.checked) return null;
      if (!time.text()) throw new Problem("Give a time, or choose Now.");
      return time.parse();
    },
  };
}

/** @returns {Term} */
function limitTerm() {
  const control = input({ id: "limit", inputmode: "numeric", placeholder: "None" });
  return {
    control,
    node: field("Limit per buyer", control, "Units, over all items together."),
    text: () => control.value.trim(),
    fill: (limit) => (control.value = String(limit ?? "")),
    parse: () => (control.value.trim() ? parseWhole(control.value, 1) : null),
  };
}

/**
 * @param {string} id
 * @param {string} label
 * @param {number} usualUnit
 * @param {string} hint
 * @returns {Term}
 */
function durationTerm(id, label, usualUnit, hint) {
  const control = input({ id, inputmode: "numeric", placeholder: "None" });
  const unit = select(
    { "aria-label": `${label}: unit` },
    TIME_UNITS.map(([name, size]) => [String(size), `${name}s`]),
    String(usualUnit),
  );
  return {
    control,
    node: field(label, control, hint, unit),
    text: () => control.value.trim() && `${control.value} ${unit.value}`,
    fill(seconds) {
      const size = seconds ? unitOf(seconds)[1] : usualUnit;
      [control.value, unit.value] = [seconds ? String(seconds / size) : "", String(size)];
    },
    parse: () =>
      control.value.trim() ? Number(unit.value) * parseWhole(control.value, 1, MOST_SECONDS / Number(unit.value)) : null,
  };
}
