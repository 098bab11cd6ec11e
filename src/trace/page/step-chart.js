// A chart of curves that keep each value up to their next point.

import { CHART_HEIGHT, drawFrame, linearScale } from "./axes.js";
import { div, svg } from "./dom.js";
import { count } from "./format.js";
import { onDrag, onHover } from "./gestures.js";
import { onMount } from "./state.js";
import { legend } from "./widgets.js";
/** @import {Scale} from "./axes.js" */

/**
 * @typedef {object} StepChartOptions
 * @property {{name: string, colour: string, points: number[][]}[]} series
 * @property {Scale} scale Of the horizontal axis.
 * @property {string} across
 * @property {string} up
 * @property {number} [end] Where the curves stop; by default, at the edge.
 * @property {(value: number | null | undefined) => string} [format] For values that are not counts.
 * @property {{at: number, name: string}[]} [marks]
 * @property {number | null} [selected]
 * @property {(value: number) => void} [select]
 */

/** @param {SVGSVGElement} root @param {StepChartOptions} options */
function draw(root, { series, scale, across, up, end, format, marks = [], selected, select }) {
  const largest = series.flatMap(({ points }) => points).reduce((most, [, value]) => Math.max(most, value), 0);
  const frame = drawFrame(root, scale, format ? linearScale(largest, format, 0) : linearScale(largest), across, up);
  /** @param {number} at @param {string} kind */
  const upright = (at, kind) => svg("path", { class: kind, d: `M${frame.x(at)} ${frame.top}v${frame.height}` });
  for (const { at, name } of marks.filter((mark) => frame.x(mark.at) <= frame.right)) {
    root.append(
      upright(at, "mark"),
      svg("text", { x: frame.x(at) - 4, y: frame.top + 12, "text-anchor": "end" }, name),
    );
  }
  for (const { colour, points } of series) {
    const d = points.map(([x, y], at) => (at ? `H${frame.x(x)}V${frame.y(y)}` : `M${frame.x(x)} ${frame.y(y)}`));
    const stop = end === undefined ? frame.right : frame.x(end);
    if (d.length) root.append(svg("path", { class: "curve", d: `${d.join("")}H${stop}`, style: { stroke: colour } }));
  }
  if (typeof selected === "number" && frame.x(selected) <= frame.right) root.append(upright(selected, "cursor"));
  onHover(root, (event) => {
    const at = Math.floor(frame.valueAt(event));
    if (end !== undefined && at >= end) return null;
    const values = series.map(
      ({ name, points }) => `${name}: ${(format ?? count)(points.findLast(([x]) => x <= at)?.[1])}`,
    );
    return [`${across}: ${count(at)}`, ...values];
  });
  if (select) onDrag(root, { click: (event) => select(Math.floor(frame.valueAt(event))) });
}

/** @param {StepChartOptions} options */
export function stepChart(options) {
  const root = svg("svg", {
    class: options.select ? "chart selectable" : "chart",
    height: CHART_HEIGHT,
    role: "img",
    "aria-label": `${options.up} by ${options.across.toLowerCase()}`,
  });
  onMount(() => draw(root, options));
  return div("", legend(options.series), root);
}
