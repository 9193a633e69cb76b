// A table with a filter and pages, so that 10,000 rows cost no more than a few.

import { input } from "./controls.js";
import { h, show } from "./dom.js";
import { number } from "./format.js";
import { empty } from "./parts.js";

/**
 * @template Row
 * @typedef {{ title: string, cell: (row: Row) => import("./dom.js").Child, kind?: string }} Column
 */

/** @template Row */
export class Table {
  /**
   * @param {{ label: string, columns: Column<Row>[], key: (row: Row) => unknown, none: Node,
   *   words?: (row: Row) => string, pageSize?: number }} plan The filter looks in `words`.
   */
  constructor(plan) {
    this.plan = { pageSize: 25, ...plan };
    /** @type {Row[]} */
    this.rows = [];
    /** @type {Map<unknown, HTMLTableRowElement>} */
    this.drawn = new Map();
    this.page = 0;
    /** Whether the server has more rows than these. */
    this.hasMore = false;
    const label = `Filter ${plan.label.toLowerCase()}`;
    this.filter = input({
      type: "search",
      class: "filter",
      placeholder: label,
      "aria-label": label,
      hidden: true,
      oninput: () => this.turnTo(0),
    });
    this.body = h("tbody");
    const titles = plan.columns.map(({ title, kind }) => h("th", { scope: "col", class: kind }, h("span", "", title)));
    this.grid = h(
      "div",
      { class: "scroller", hidden: true },
      h("table", { "aria-label": plan.label }, h("thead", "", h("tr", "", ...titles)), this.body),
    );
    this.note = h("div", "", h("p", "empty", "Loading…"));
    this.range = h("span", "soft");
    this.previous = h("button", { type: "button", class: "small", onclick: () => this.turnTo(this.page - 1) }, "Previous");
    this.next = h("button", { type: "button", class: "small next", onclick: () => this.turnTo(this.page + 1) }, "Next");
    this.pager = h("div", { class: "pager", hidden: true }, this.range, this.previous, this.next);
    this.node = h("div", "table", this.grid, this.note, this.pager);
  }

  /** @param {Row[]} rows */
  set(rows) {
    this.rows = rows;
    this.turnTo(this.page);
  }

  /**
   * Shows the page that has this row, and returns the row's element.
   * @param {Row} row
   */
  reveal(row) {
    this.filter.value = "";
    this.turnTo(Math.floor(this.rows.indexOf(row) / this.plan.pageSize));
    return this.drawn.get(this.plan.key(row));
  }

  /** @param {number} page */
  turnTo(page) {
    const { words, pageSize, none } = this.plan;
    const wanted = this.filter.value.trim().toLowerCase();
    const rows = words && wanted ? this.rows.filter((row) => words(row).toLowerCase().includes(wanted)) : this.rows;
    const last = Math.max(0, Math.ceil(rows.length / pageSize) - 1);
    this.page = Math.max(0, Math.min(page, last));
    const first = this.page * pageSize;
    this.drawRows(rows.slice(first, first + pageSize));
    this.filter.hidden = !wanted && this.rows.length <= 5 && document.activeElement !== this.filter;
    this.grid.hidden = rows.length === 0;
    show(this.note, this.rows.length === 0 ? none : rows.length === 0 && empty("Nothing matches", "Try fewer letters."));
    this.pager.hidden = last === 0;
    show(
      this.range,
      `${number(first + 1)}–${number(first + this.drawn.size)} of ${number(rows.length)}${this.hasMore ? " loaded so far" : ""}`,
    );
    this.previous.setAttribute("aria-disabled", String(this.page === 0));
    this.next.setAttribute("aria-disabled", String(this.page === last));
  }

  /**
   * A row that stays keeps its element, and so its focus.
   * @param {Row[]} rows
   */
  drawRows(rows) {
    const { columns, key } = this.plan;
    const before = this.drawn;
    const blank = () => h("tr", "", ...columns.map(({ kind, title }) => h("td", { class: kind, "data-title": title })));
    this.drawn = new Map(rows.map((row) => [key(row), before.get(key(row)) ?? blank()]));
    before.forEach((line, name) => this.drawn.has(name) || line.remove());
    [...this.drawn.values()].forEach((line, at) => {
      columns.forEach(({ cell }, column) => {
        const [place, content] = [line.cells[column], cell(rows[at])];
        // A busy button differs from a new one, but must not be replaced.
        if (!content || !place.querySelector("[aria-disabled]")) show(place, content);
      });
      if (this.body.rows[at] !== line) this.body.insertBefore(line, this.body.rows[at] ?? null);
    });
  }
}
