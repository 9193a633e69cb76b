// Turns a sale's history into what its two charts draw.

import { sum } from "./format.js";
import { WINDOW_SECONDS } from "./history.js";

/**
 * @typedef {import("./chart.js").Plot} Plot
 * @typedef {import("./history.js").Sample} Sample
 * @typedef {ReturnType<import("./history.js").History["answers"]>} Answers
 * @typedef {{ from: number, to: number, step: number }} Span In Unix seconds. `step` is a bar's width.
 */

export const LEVELS = [
  { label: "Sold", fill: "solid" },
  { label: "Held", fill: "rising" },
  { label: "Available", fill: "pale" },
];

/** The last series takes every outcome that the others do not name. */
export const OUTCOMES = [
  { label: "Won", fill: "solid", codes: ["won"] },
  { label: "Queued", fill: "dots", codes: ["queued"] },
  { label: "Sold out", fill: "plain", codes: ["sold_out"] },
  { label: "Over the limit", fill: "falling", codes: ["limit_exceeded"] },
  { label: "Not open", fill: "level", codes: ["not_started", "paused", "ended"] },
  { label: "Too fast", fill: "rising", codes: ["rate_limited"] },
  { label: "Server busy", fill: "crossed", codes: ["overloaded", "unavailable"] },
  { label: "Other", fill: "upright", codes: [] },
];

/** Lengths in seconds, each with a bar's width. */
const SPANS = new Map([
  [30, 1],
  [60, 1],
  [120, 2],
  [300, 5],
  [600, 10],
  [WINDOW_SECONDS, 15],
]);
/** Samples further apart are not joined. */
const GAP_SECONDS = 10;

/**
 * @param {string} range Seconds, `auto` for the shortest span that has every answer, or `peak` for the busiest moment.
 * @param {Answers} answers
 * @param {number} nowSeconds
 * @returns {Span}
 */
export function spanOf(range, answers, nowSeconds) {
  const end = Math.floor(nowSeconds) + 1;
  if (range === "peak") {
    /** @type {Map<number, number>} */
    const totals = new Map();
    for (const { second, times } of answers) totals.set(second, (totals.get(second) ?? 0) + times);
    const [busiest] = [...totals].sort((one, other) => other[1] - one[1])[0] ?? [end];
    const to = Math.min(end, busiest + 20);
    return { from: to - 30, to, step: 1 };
  }
  const needed = Number(range) || answers.reduce((most, { second }) => Math.max(most, end - second + 2), 0);
  const [length, step] = [...SPANS].find(([length]) => length >= needed) ?? [WINDOW_SECONDS, 15];
  // Each bar keeps the same seconds as time moves on, so that the bars do not flicker.
  const to = step * Math.ceil(end / step);
  return { from: to - length, to, step };
}

/**
 * @param {Sample[]} samples
 * @param {Span} span
 * @returns {Plot}
 */
export function stockPlot(samples, { from, to }) {
  const all = samples.map(({ ms, sold, held, available }, at) => {
    const [time, next] = [ms / 1000, (samples[at + 1]?.ms ?? Infinity) / 1000];
    return { from: time, to: next - time < GAP_SECONDS ? next : time + 1, values: [sold, held, available] };
  });
  const columns = all.filter((column) => column.to > from && column.from < to);
  return { from, to, columns, legend: columns[columns.length - 1]?.values ?? [], none: "The console was not watching then" };
}

/**
 * @param {Answers} answers Those within the span.
 * @param {Span} span
 * @returns {Plot}
 */
export function answersPlot(answers, { from, to, step }) {
  const all = Array.from({ length: (to - from) / step }, (_, at) => {
    return { from: from + at * step, to: from + (at + 1) * step, values: OUTCOMES.map(() => 0) };
  });
  for (const { second, outcome, times } of answers) {
    const series = OUTCOMES.findIndex(({ codes }) => codes.length === 0 || codes.includes(outcome));
    all[Math.floor((second - from) / step)].values[series] += times;
  }
  const columns = all.filter(({ values }) => values.some(Boolean));
  const legend = OUTCOMES.map((_, at) => sum(columns, ({ values }) => values[at]) || (at === 0 ? 0 : undefined));
  return { from, to, columns, legend, none: "No orders in this time" };
}
