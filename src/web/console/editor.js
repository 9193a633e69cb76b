// Makes a sale, or edits one.

import { Problem, SALE_NAME, asProblem, createSale, patchSale, readSale } from "./api.js";
import { Changes, tally } from "./changes.js";
import { now } from "./clock.js";
import { action, alertBox, fault, field, input, isAgreed } from "./controls.js";
import { h, show } from "./dom.js";
import { bySku, changesOf, isBlank, itemsPatch, lineOf, rebase, totalOf, withFile } from "./draft.js";
import { count, date, sum } from "./format.js";
import { histories } from "./history.js";
import { ItemsForm } from "./items-form.js";
import { card, countdown, empty, toast } from "./parts.js";
import { poll } from "./poll.js";
import { RULES, RULE_NAMES, RulesForm } from "./rules-form.js";
import { Upload } from "./upload.js";

/**
 * @typedef {import("./draft.js").Line} Line
 * @typedef {import("./api.js").Reading} Reading
 * @typedef {import("./api.js").Terms} Terms
 */

/** By sale, and "" for a new one. A look at another view loses nothing. @type {Map<string, Editor>} */
const drafts = new Map();

/** @param {string} id */
export function forgetDraft(id) {
  drafts.delete(id);
}

export function hasUnsavedDraft() {
  return [...drafts.values()].some((editor) => editor.isTouched());
}

export function newSaleView() {
  const editor = drafts.get("") ?? new Editor();
  drafts.set("", editor);
  return h("div", "stack", h("header", "heading", h("h1", { tabindex: -1 }, "New sale")), editor.node);
}

/**
 * @param {import("./watch.js").Watch} watch
 * @param {AbortSignal} signal
 */
export function editView(watch, signal) {
  const [node, loading] = [h("div", "", h("p", "empty", "Loading…")), new AbortController()];
  const open = (/** @type {Editor} */ editor) => {
    editor.saved = (sale) => watch.changed(sale);
    drafts.set(watch.id, editor);
    node.replaceChildren(editor.node);
    loading.abort();
    watch.follow(signal, () => watch.sale && editor.count(watch.sale.items));
  };
  const draft = drafts.get(watch.id);
  if (draft?.isTouched()) open(draft);
  signal.addEventListener("abort", () => loading.abort());
  poll(loading.signal, async () => {
    const reading = await readSale(watch.id);
    if (reading.sale.closed_at) {
      node.replaceChildren(h("div", "card", empty("This sale is closed", "Its terms are fixed. To sell more, make a new sale.")));
      loading.abort();
    } else if (!signal.aborted) open(new Editor(reading));
    return 0;
  });
  return node;
}

class Editor {
  /** @param {Reading} [base] None for a new sale. */
  constructor(base) {
    this.base = base;
    this.old = base?.sale.items.map(lineOf) ?? [];
    /** The sale's items, with their latest counts. */
    this.counted = base?.sale.items ?? [];
    /** The items before any file, and as its last reading left them. @type {Record<"before" | "after", Line[]> | undefined} */
    this.aroundFile = undefined;
    this.mayHaveSaved = false;
    /** @type {(sale: import("./api.js").Sale) => void} */
    this.saved = () => {};
    const alert = alertBox();
    this.name = input({ id: "name", placeholder: "spring-drop", maxlength: 64 });
    this.name.addEventListener("input", () => {
      fault(this.name);
      show(alert);
    });
    this.rules = new RulesForm(base?.sale);
    this.items = new ItemsForm(() => this.draw());
    this.upload = new Upload(Boolean(base), (file, keepsOthers) => this.useFile(file, keepsOthers));
    this.changes = new Changes();
    this.summary = h("div", { id: "summary", class: "two-lines" });
    // There is no <form>, so that Enter in a field cannot open a sale.
    this.button = action("", { id: "save", class: "primary" }, alert, () => this.save());
    const discard = h(
      "a",
      { class: "button", href: base ? `#/sales/${base.sale.id}` : "#/", onclick: () => forgetDraft(base?.sale.id ?? "") },
      "Discard",
    );
    const naming =
      !base &&
      h("section", "card", field("Name of the sale", this.name, "Your shop orders by this name. It cannot be changed later."));
    this.node = h(
      "div",
      "editor",
      h("div", "stack", naming, card("Items", null, this.upload.node, this.items.node), this.changes.node),
      h("div", { class: "stack", oninput: () => this.draw(), onchange: () => this.draw() }, ...this.rules.cards),
      h("footer", "", alert, h("div", "heading", this.summary, h("div", "buttons", discard, this.button))),
    );
    this.items.set(this.old.map((line) => ({ ...line })));
  }

  /** @param {import("./api.js").Item[]} items */
  count(items) {
    if (items === this.counted) return;
    this.counted = items;
    this.draw();
  }

  isTouched() {
    return RULES.some((name) => this.rules.isTouched(name)) || changesOf(this.old, this.items.lines()).length > 0;
  }

  /**
   * @param {import("./upload.js").StockFile["items"] | undefined} file
   * @param {boolean} keepsOthers
   */
  useFile(file, keepsOthers) {
    const typed = this.items.lines().map((line) => ({ ...line }));
    const { before, after } = this.aroundFile ?? { before: typed, after: typed };
    const lines = file ? withFile(before, file, keepsOthers) : before;
    const place = new Map(lines.map(({ sku }, at) => [sku, at]));
    const placeOf = (/** @type {Line} */ { sku }) => place.get(sku) ?? lines.length;
    this.aroundFile = file && { before, after: lines };
    this.items.table.page = 0;
    // Keep what was typed since the file was last read.
    this.items.set(rebase(after, typed, lines).sort((one, other) => placeOf(one) - placeOf(other)));
  }

  draw() {
    const { base, rules } = this;
    const lines = this.items.lines().filter((line) => !isBlank(line));
    const size = `${count(lines.length, "item")}, ${count(
      sum(lines, (line) => totalOf(line) || 0),
      "unit",
    )}`;
    const [start, end] = [rules.peek("starts_at"), rules.peek("ends_at")];
    const changes = base ? changesOf(this.old, lines) : [];
    const edits = [
      ...RULES.filter((name) => rules.isTouched(name)).map((name) => RULE_NAMES[name]),
      ...(changes[0] ? [`Items (${tally(changes)})`] : []),
    ];
    const isDue = start !== undefined && isWithin(start, end) && !(base && isWithin(base.sale.starts_at, base.sale.ends_at));
    // Saving never resumes a sale.
    const opensNow = isDue && base?.sale.state !== "paused";
    const started = isDue ? "Stays stopped until you resume it" : "Has started";
    const opening =
      start && Date.parse(start) > now()
        ? [`Opens ${date(start, rules.zone.value)} (${rules.zone.value}), in `, countdown(start)]
        : [opensNow ? "Opens as soon as you save" : start === undefined ? "No valid start yet" : started];
    this.changes.set(changes, this.counted);
    show(
      this.summary,
      h("strong", "", !base ? size : edits.length > 0 ? `To save: ${edits.join(" · ")}` : "No changes yet"),
      h("span", "soft", base && `${size} · `, ...opening, end && ` · Ends ${date(end, rules.zone.value)}`),
    );
    show(this.button, opensNow ? `${base ? "Save" : "Create"} and open now` : base ? "Save changes" : "Schedule the sale");
  }

  async save() {
    const id = this.base?.sale.id ?? this.name.value.trim();
    if (!SALE_NAME.test(id))
      this.refuseName("Name it with A–Z, digits, dots, dashes and underscores, starting with a letter or digit.");
    if (this.upload.isReading) throw new Problem("The file is still being read.");
    if (this.upload.isRefused()) throw new Problem("The file cannot be used. Mend it, or remove it.");
    const terms = { items: this.items.read(this.base?.sale.items ?? []), ...this.rules.read() };
    if (!(await this.mayLowerTotals(id))) return;
    const sale = await this.send(id, terms).catch((error) => this.recover(id, terms, asProblem(error)));
    forgetDraft(this.base ? id : "");
    if (!this.base) histories.delete(id);
    this.saved(sale);
    toast(`${this.base ? "Saved" : "Created"} ${id}.`);
    if (this.node.isConnected) location.hash = `#/sales/${id}`;
  }

  /**
   * @param {string} id
   * @param {Terms} terms
   */
  send(id, terms) {
    if (!this.base) return createSale(id, terms);
    const rules = RULES.filter((name) => this.rules.isTouched(name)).map((name) => [name, terms[name]]);
    return patchSale(id, { ...Object.fromEntries(rules), ...itemsPatch(this.base.sale.items, terms.items) }, this.base.tag);
  }

  /**
   * Asks before a file lowers a total, because in mid-sale a shop's export counts only what is left.
   * @param {string} id
   */
  async mayLowerTotals(id) {
    if (!this.base || !this.aroundFile) return true;
    const fromFile = bySku(this.aroundFile.after);
    const lowered = changesOf(this.old, this.items.lines()).filter(
      ({ before, after, line }) => totalOf(after) < totalOf(before) && totalOf(after) === totalOf(fromFile.get(line.sku)),
    );
    if (lowered.length === 0) return true;
    this.count((await readSale(id)).sale.items);
    if (!this.counted.some(({ held, sold }) => held + sold > 0)) return true;
    const blocked = lowered.find((change) => this.changes.obstacle(change));
    if (blocked) throw new Problem(`${blocked.line.sku}: ${this.changes.obstacle(blocked)}`);
    const list = new Changes();
    list.set(lowered, this.counted);
    return isAgreed(
      { title: `Lower ${count(lowered.length, "total")} in mid-sale?`, verb: "Lower and save" },
      h("p", "", "A count in the file becomes the total on offer, with the units that are held or sold. A fresh export from the shop usually counts only what is left."),
      list.table.node,
    );
  }

  /** @param {string} words */
  refuseName(words) {
    fault(this.name, words);
    this.name.focus();
    throw new Problem(words);
  }

  /**
   * After a failed save, returns the sale if it has these terms anyway. Otherwise throws.
   * @param {string} id
   * @param {Terms} terms
   * @param {Problem} problem
   */
  async recover(id, terms, problem) {
    this.mayHaveSaved ||= problem.isUnknown;
    if (problem.isUnknown) throw new Problem(`It may or may not be saved, and it is safe to save again. ${problem.message}`);
    if (problem.code !== "terms_changed") throw problem;
    const fresh = await readSale(id);
    if ((this.base || this.mayHaveSaved) && differences(terms, fresh.sale).length === 0) return fresh.sale;
    if (!this.base && this.mayHaveSaved) {
      const made = `Your earlier try has probably made ${id}, without your changes since, and it is ${fresh.sale.state}.`;
      throw new Problem(`${made} Find it under Sales, and edit it there.`);
    }
    if (!this.base) throw this.refuseName(`There is already a sale called ${id}. Choose another name.`);

    const [theirs, lines] = [differences(this.base.sale, fresh.sale), fresh.sale.items.map(lineOf)];
    const mine = rebase(this.old, this.items.lines(), lines);
    this.aroundFile &&= {
      before: rebase(this.old, this.aroundFile.before, lines),
      after: rebase(this.old, this.aroundFile.after, lines),
    };
    [this.base, this.old] = [fresh, lines];
    this.rules.rebase(fresh.sale);
    this.items.set(mine);
    const what = theirs.length > 0 ? `, in: ${theirs.join(" · ")}` : "";
    throw new Problem(
      `Not saved: the sale was changed meanwhile${what}. The form now has those changes, with yours on top. Check it, and save again.`,
    );
  }
}

/**
 * @param {string | null} start
 * @param {string | null} [end]
 */
function isWithin(start, end) {
  return !(start && Date.parse(start) > now()) && !(end && Date.parse(end) <= now());
}

/**
 * @param {Terms} one
 * @param {Terms} other
 */
function differences(one, other) {
  // The server's times have six decimals, and the browser's three.
  const exact = (/** @type {string | number | null} */ value) => String(value).replace(/(\.\d{3})Z$/, "$1000Z");
  const rules = RULES.filter((name) => exact(one[name]) !== exact(other[name])).map((name) => RULE_NAMES[name]);
  const changes = changesOf(one.items.map(lineOf), other.items.map(lineOf));
  return changes.length > 0 ? [...rules, `Items (${tally(changes)})`] : rules;
}
