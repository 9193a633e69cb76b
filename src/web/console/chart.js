// A stacked chart over time, with a legend, and a readout for the pointer and the arrow keys.

import { h, show, svg } from "./dom.js";
import { number, sum, timeOfDay } from "./format.js";
import { area, bars } from "./layers.js";

/**
 * @typedef {{ label: string, fill: string }} Series
 * @typedef {{ from: number, to: number, values: number[] }} Column In Unix seconds, with a value for each series.
 * @typedef {{ from: number, to: number, columns: Column[], legend: (number | undefined)[], none: string }} Plot
 */

const [HEIGHT, TOP, BOTTOM, LEFT, RIGHT] = [210, 10, 24, 42, 6];
const TICK_SECONDS = [5, 10, 15, 30, 60, 120, 180, 300, 600];
const SHORT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

/** @param {string} fill */
export function swatch(fill) {
  return svg(
    "svg",
    { class: "swatch", "aria-hidden": "true" },
    svg("rect", { width: 12, height: 12, rx: 3, fill: `url(#fill-${fill})` }),
  );
}

export class Chart {
  /**
   * @param {string} label
   * @param {"area" | "bars"} shape
   * @param {Series[]} series From the bottom up.
   */
  constructor(label, shape, series) {
    this.shape = shape;
    this.series = series;
    /** @type {Plot} */
    this.plot = { from: 0, to: 1, columns: [], legend: [], none: "" };
    /** Where the pointer is, from 0 to 1. @type {number | undefined} */
    this.pointer = undefined;
    /** The time that the keys have chosen. @type {number | undefined} */
    this.chosen = undefined;
    this.canvas = svg("svg", { height: HEIGHT, "aria-hidden": "true" });
    this.readout = h("div", { class: "readout", role: "status" });
    /** @type {HTMLElement} */
    this.frame = h(
      "div",
      {
        class: "plot",
        tabindex: 0,
        role: "group",
        "aria-label": `${label}. The left and right arrows read its values.`,
        onpointermove: (event) => this.point((event.clientX - this.frame.getBoundingClientRect().left - LEFT) / this.width()),
        onpointerleave: () => this.point(),
        onblur: () => this.point(),
        onkeydown: (event) => this.step(event),
      },
      this.canvas,
      this.readout,
    );
    this.keys = series.map(({ label, fill }) => {
      const [figure, isOn] = [h("strong"), () => button.getAttribute("aria-pressed") === "true"];
      const button = h(
        "button",
        { type: "button", "aria-pressed": "true", title: "Show or hide" },
        swatch(fill),
        `${label} `,
        figure,
      );
      button.addEventListener("click", () => {
        button.setAttribute("aria-pressed", String(!isOn()));
        this.draw();
      });
      return { button, figure, isOn };
    });
    this.node = h("div", "chart figures", this.frame, h("div", "legend", ...this.keys.map(({ button }) => button)));
  }

  width() {
    return Math.max(100, this.frame.clientWidth - LEFT - RIGHT);
  }

  /** @param {number} [pointer] */
  point(pointer) {
    [this.pointer, this.chosen] = [pointer, undefined];
    this.draw();
  }

  /** @param {KeyboardEvent} event */
  step(event) {
    const { columns } = this.plot;
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!move || event.altKey) return;
    event.preventDefault();
    const current = this.current();
    const next = current ? (columns[columns.indexOf(current) + move] ?? current) : columns[columns.length - 1];
    [this.pointer, this.chosen] = [undefined, next && (next.from + next.to) / 2];
    this.draw();
  }

  /** The column nearest to the pointer, or to what the keys chose. */
  current() {
    const { from, to, columns } = this.plot;
    const time = this.pointer === undefined ? this.chosen : from + this.pointer * (to - from);
    if (time === undefined) return undefined;
    const distance = (/** @type {Column} */ column) => Math.abs((column.from + column.to) / 2 - time);
    return columns.reduce((best, column) => (distance(column) < distance(best) ? column : best), columns[0]);
  }

  draw(plot = this.plot) {
    this.plot = plot;
    const { from, to, columns, legend, none } = plot;
    const width = this.width();
    /** The height of a column's first `layers` series. */
    const level = (/** @type {Column} */ { values }, layers = values.length) =>
      sum(
        this.keys.slice(0, layers).map(({ isOn }, at) => (isOn() ? values[at] : 0)),
        Number,
      );
    const marks = marksUpTo(Math.max(0, ...columns.map((column) => level(column))));
    const x = (/** @type {number} */ time) => LEFT + width * Math.max(0, Math.min(1, (time - from) / (to - from)));
    const y = (/** @type {number} */ value) => HEIGHT - BOTTOM - ((HEIGHT - TOP - BOTTOM) * value) / marks[marks.length - 1];
    const current = this.current();
    const middle = current ? (x(current.from) + x(current.to)) / 2 : 0;
    const layers = this.series.map(({ fill }, at) => {
      const edges = (/** @type {Column} */ column) => [y(level(column, at)), y(level(column, at + 1))];
      return this.shape === "bars" ? bars(columns, x, edges, fill) : area(columns, x, edges, fill);
    });
    this.canvas.replaceChildren(
      ...marks.flatMap((mark) => [
        svg("path", { class: "rule", d: `M${LEFT} ${Math.round(y(mark)) + 0.5}h${width}` }),
        svg("text", { x: LEFT - 8, y: y(mark) + 4, "text-anchor": "end" }, SHORT.format(mark)),
      ]),
      ...timeAxis(from, to, width, x),
      ...layers,
      svg("path", { class: "cursor", d: current && `M${middle} ${TOP}V${y(0)}` }),
      svg(
        "text",
        { class: "none", x: LEFT + width / 2, y: HEIGHT / 2 - 24, "text-anchor": "middle" },
        columns.length === 0 && none,
      ),
    );
    this.keys.forEach(({ button, figure }, at) => {
      button.hidden = legend[at] === undefined && document.activeElement !== button;
      show(figure, number(legend[at] ?? 0));
    });
    this.drawReadout(current, middle);
  }

  /**
   * @param {Column | undefined} column
   * @param {number} x
   */
  drawReadout(column, x) {
    if (!column) return show(this.readout);
    const { from, to, values } = column;
    const time = timeOfDay(1000 * from) + (this.shape === "bars" && to - from > 1 ? ` to ${timeOfDay(1000 * to)}` : "");
    const lines = this.series.map(
      ({ label, fill }, at) =>
        (values[at] > 0 || this.shape === "area") && h("p", "", swatch(fill), label, h("strong", "", number(values[at]))),
    );
    show(this.readout, h("p", "soft", time), ...lines.reverse());
    const { offsetWidth } = this.readout;
    this.readout.style.left = `${Math.max(0, x > this.width() / 2 ? x - offsetWidth - 10 : x + 10)}px`;
  }
}

/**
 * Round, whole values for the vertical axis.
 * @param {number} most
 */
function marksUpTo(most) {
  const rough = Math.max(1, most / 5);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((times) => times * power >= rough) ?? 10);
  return Array.from({ length: Math.max(2, Math.ceil(most / step)) + 1 }, (_, at) => at * step);
}

/**
 * @param {number} from
 * @param {number} to
 * @param {number} width
 * @param {(time: number) => number} x
 */
function timeAxis(from, to, width, x) {
  const step = TICK_SECONDS.find((seconds) => (width * seconds) / (to - from) >= 75) ?? 900;
  const ticks = [];
  for (let time = step * Math.ceil(from / step); x(time) < LEFT + width - 20; time += step) {
    const label = timeOfDay(1000 * time).slice(0, step < 60 ? 8 : 5);
    ticks.push(svg("path", { class: "rule", d: `M${x(time)} ${HEIGHT - BOTTOM}v5` }));
    ticks.push(svg("text", { x: x(time), y: HEIGHT - 5, "text-anchor": "middle" }, label));
  }
  return ticks;
}
