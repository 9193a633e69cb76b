// The shape of one series of a chart.

import { svg } from "./dom.js";

/** @typedef {import("./chart.js").Column} Column */
/** @typedef {(columns: Column[], x: (time: number) => number, edges: (column: Column) => number[], fill: string) => Node} Layer */

/** @type {Layer} */
export const bars = (columns, x, edges, fill) => {
  const boxes = columns.map((column) => {
    const [[low, high], left, right] = [edges(column), x(column.from), x(column.to)];
    const gap = (right - left) / 10;
    return low === high ? "" : `M${left + gap} ${low}V${high}H${right - gap}V${low}Z`;
  });
  return svg("path", { fill: `url(#fill-${fill})`, d: boxes.join("") });
};

/**
 * Draws an area. It has a gap where one column does not reach the next, because nothing is known there.
 * @type {Layer}
 */
export const area = (columns, x, edges, fill) => {
  /** @type {Column[][]} */
  const runs = [];
  columns.forEach((column, at) =>
    columns[at - 1]?.to === column.from ? runs[runs.length - 1].push(column) : runs.push([column]),
  );
  const line = (/** @type {Column[]} */ run, /** @type {number} */ edge) => {
    const last = run[run.length - 1];
    return [...run.map((column) => `${x(column.from)} ${edges(column)[edge]}`), `${x(last.to)} ${edges(last)[edge]}`];
  };
  const outlines = runs.map((run) => `M${[...line(run, 1), ...line(run, 0).reverse()].join("L")}Z`);
  return svg("path", { fill: `url(#fill-${fill})`, d: outlines.join("") });
};
