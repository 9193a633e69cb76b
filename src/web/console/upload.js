// Sends a stock file to the server, shows how it was read, and lets the operator correct that.

import { Problem, asProblem, call } from "./api.js";
import { alertBox, choice, field, input, select } from "./controls.js";
import { h, show } from "./dom.js";
import { count, sentence } from "./format.js";

/**
 * @typedef {{ items: { sku: string, stock: number, name: string | null }[], units: number, columns: string[], sku_column: string,
 *   stock_column: string, name_column: string | null, encoding: string | null, sheet: string | null, notes: string[] }} StockFile
 */

const MOST_BYTES = 32 * 1024 * 1024;
const ENCODINGS = [
  "UTF-8",
  "UTF-16LE",
  "UTF-16BE",
  "GBK",
  "Big5",
  "Shift_JIS",
  "EUC-KR",
  "windows-1250",
  "windows-1251",
  "windows-1252",
];
/** @type {Record<string, string>} */
const LABELS = {
  sku_column: "SKU column",
  stock_column: "Stock column",
  name_column: "Name column",
  encoding: "Encoding",
  sheet: "Sheet",
};

export class Upload {
  /**
   * @param {boolean} hasItems Whether the sale has some that the file may lack.
   * @param {(items: StockFile["items"] | undefined, keepsOthers: boolean) => void} use Gets none when the file is removed.
   */
  constructor(hasItems, use) {
    this.use = use;
    /** @type {{ name: string, bytes: Blob } | undefined} */
    this.file = undefined;
    /** @type {StockFile | undefined} */
    this.found = undefined;
    /** The API's parameters. An empty `name_column` means no names. @type {Record<string, string>} */
    this.options = {};
    /** What each option can be, as far as the server has told. @type {Record<string, string[]>} */
    this.choices = {};
    this.readings = 0;
    this.isReading = false;
    this.keep = choice(
      { id: "keep-others", type: "checkbox", onchange: () => this.pass() },
      "Keep the items that are not in the file",
    );
    this.keep.node.hidden = true;
    this.hasItems = hasItems;
    const picker = h("input", { id: "file", type: "file", accept: ".csv,.tsv,.txt,.xlsx", class: "unseen" });
    picker.addEventListener("change", async () => {
      await this.take(picker.files?.[0]);
      // Clear the picker, so that the same file can be chosen again after it is fixed.
      picker.value = "";
    });
    this.caption = h("span", { class: "two-lines", role: "status" });
    const ondrop = (/** @type {DragEvent} */ event) => {
      event.preventDefault();
      this.take(event.dataTransfer?.files[0]);
    };
    const zone = h(
      "label",
      { class: "drop", ondrop, ondragover: (event) => event.preventDefault() },
      picker,
      this.caption,
      h("span", "button", "Choose a file"),
    );
    this.alert = alertBox();
    this.controls = h("div", "fields");
    this.notes = h("div", "notice");
    const remove = h("button", { id: "remove-file", type: "button", class: "small" }, "Remove the file");
    remove.addEventListener("click", () => this.remove());
    this.removal = h("div", { class: "buttons", hidden: true }, remove);
    this.node = h("div", "stack", zone, this.alert, this.controls, this.notes, this.keep.node, this.removal);
    this.invite();
  }

  invite() {
    show(
      this.caption,
      h("strong", "", "Drop a spreadsheet here"),
      h("span", "soft", "CSV or Excel, with a column of SKUs and one of stock. A shop's export works as it is."),
    );
  }

  isRefused() {
    return Boolean(this.file) && !this.found;
  }

  remove() {
    this.readings += 1;
    [this.file, this.found, this.options, this.choices, this.isReading] = [undefined, undefined, {}, {}, false];
    this.keep.node.hidden = this.removal.hidden = true;
    for (const part of [this.alert, this.controls, this.notes]) show(part);
    this.invite();
    this.pass();
  }

  /** @param {File | undefined} file */
  async take(file) {
    if (!file) return;
    [this.file, this.options, this.choices] = [{ name: file.name, bytes: file }, {}, {}];
    await this.read();
  }

  async read() {
    if (!this.file) return;
    const [reading, { name, bytes }] = [++this.readings, this.file];
    const caption = (/** @type {string} */ words) =>
      show(this.caption, h("strong", "", h("bdi", "", name)), h("span", "soft", words));
    let found, problem;
    this.isReading = true;
    caption("Reading…");
    try {
      if (bytes.size > MOST_BYTES) throw new Problem("The file is larger than 32 MiB.");
      const body = await bytes
        .arrayBuffer()
        .catch(() => Promise.reject(new Problem("The file has changed or gone. Choose it again.")));
      found = /** @type {StockFile} */ (await call("POST", "stock-files", { query: this.options, body, timeoutMs: 120_000 }));
    } catch (error) {
      problem = asProblem(error);
    }
    if (reading !== this.readings) return;
    [this.found, this.isReading] = [found, false];
    caption(
      found
        ? `${count(found.items.length, "item")}, ${count(found.units, "unit")}. Nothing is saved yet.`
        : "This file cannot be used as it is.",
    );
    show(this.alert, problem && sentence(problem.message));
    show(this.notes, found?.notes[0] && h("ul", "", ...found.notes.map((note) => h("li", "", sentence(note)))));
    this.keep.node.hidden = !found || !this.hasItems;
    this.removal.hidden = false;
    this.drawControls(problem);
    if (found) this.pass();
  }

  pass() {
    const items = this.found?.items;
    this.use(this.options.name_column === "" ? items?.map((item) => ({ ...item, name: null })) : items, this.keep.box.checked);
  }

  /** @param {Problem} [problem] */
  drawControls(problem) {
    const { found, choices, options } = this;
    const columns = found?.columns ?? (problem?.option?.endsWith("_column") ? problem.choices : undefined);
    if (columns) choices.sku_column = choices.stock_column = choices.name_column = columns;
    if (found?.encoding) choices.encoding = [...new Set([...(choices.encoding ?? []), ...ENCODINGS])];
    if (problem?.option) choices[problem.option] = problem.choices;
    const used = /** @type {Record<string, any>} */ ({ ...found, ...options });
    const controls = Object.keys(LABELS)
      .filter((option) => choices[option] || used[option])
      .map((option) => field(LABELS[option], this.control(option, used[option] ?? "", option === problem?.option)));
    const adding = choice(
      { id: "sum_duplicates", type: "checkbox", checked: Boolean(options.sum_duplicates) },
      "Add up the rows that have the same SKU",
    );
    adding.box.addEventListener("change", () => this.choose("sum_duplicates", adding.box.checked ? "true" : ""));
    const focused = this.controls.querySelector(":focus")?.id;
    this.controls.replaceChildren(...controls, ...(choices.sum_duplicates ? [adding.node] : []));
    if (focused) document.getElementById(focused)?.focus();
  }

  /**
   * @param {string} option
   * @param {string} value
   * @param {boolean} isRemedy
   */
  control(option, value, isRemedy) {
    const onchange = (/** @type {{ target: HTMLSelectElement }} */ { target }) => this.choose(option, target.value);
    const attributes = { id: option, "aria-invalid": String(isRemedy), onchange };
    // The server lists a workbook's sheets only when it cannot choose.
    if (!this.choices[option]) return input({ ...attributes, value });
    const values = [...new Set([...this.choices[option], value])].filter(Boolean);
    const blank = isRemedy ? "Choose…" : option === "name_column" && this.found ? "None" : !value && "Automatic";
    return select(attributes, blank ? [["", blank], ...values] : values, value);
  }

  /**
   * @param {string} option
   * @param {string} value
   */
  choose(option, value) {
    // Another sheet has other columns.
    if (option === "sheet") {
      for (const column of ["sku_column", "stock_column", "name_column"]) {
        delete this.options[column];
        delete this.choices[column];
      }
    }
    this.options[option] = value;
    this.read();
  }
}
