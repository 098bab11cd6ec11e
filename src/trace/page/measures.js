// What the views of redundancy, locality and misses share: the choice of function and unit, and their charts' axes.

import { logScale } from "./axes.js";
import { seriesColour } from "./colours.js";
import { compact, count } from "./format.js";
import { state, update } from "./state.js";
import { stepChart } from "./step-chart.js";
import { choice, toggle } from "./widgets.js";
/** @import {Counts, Histogram, Reuse} from "./figures.js" */

export const LINE_BYTES = 64;

/** The counts of the chosen function, or of all. */
export const chosenCounts = () => /** @type {Counts} */ (state.run.functions[state.function] ?? state.run.total);

/** A series for the chosen function, or for each. @param {(counts: Counts) => Histogram} binsOf */
export const chosenSeries = (binsOf) =>
  state.run.functions
    .map((func, index) => ({ name: func.name, colour: seriesColour(index), bins: binsOf(func) }))
    .filter((_, index) => state.function < 0 || index === state.function);

export function functionChoice() {
  /** @type {[number, string][]} */
  const options = state.run.functions.map(({ name }, index) => [index, name]);
  return choice("Function", [[-1, "All together"], ...options], state.function, (index) => update({ function: index }));
}

export const unitName = () => (state.unit === "line" ? "cache line" : "cell");

export function unitChoice() {
  /** @type {[typeof state.unit, string][]} */
  const options = [
    ["element", "Cells"],
    ["line", `Cache lines of ${LINE_BYTES} bytes`],
  ];
  return choice("Unit", options, state.unit, (unit) => update({ unit, distanceRange: null }));
}

export const logToggle = () => toggle("Logarithmic counts", state.logCounts, (logCounts) => update({ logCounts }));

/** @param {{name: string, colour: string, reuse: Reuse}[]} curves @param {(capacity: number) => void} [select] */
export function missChart(curves, select) {
  const largest = Math.max(select ? state.capacity : 1, ...curves.map(({ reuse }) => reuse.misses.at(-1)?.[0] ?? 1));
  const caches = [
    { at: 2 ** 15 / LINE_BYTES, name: "32 KiB" },
    { at: 2 ** 20 / LINE_BYTES, name: "1 MiB" },
    { at: 2 ** 25 / LINE_BYTES, name: "32 MiB" },
  ];
  return stepChart({
    series: curves.map(({ name, colour, reuse }) => ({ name, colour, points: reuse.misses })),
    scale: logScale(1.3 * largest, 2, (size) => ((size ?? 0) < 1e4 ? count(size) : compact(size))),
    across: `Cache capacity (${unitName()}s)`,
    up: "Loads that miss",
    marks: state.unit === "line" ? caches : [],
    selected: select ? state.capacity : null,
    select,
  });
}
