// Comparison: two runs, figure by figure and laid over each other.

import { seriesColour } from "./colours.js";
import { div, span } from "./dom.js";
import { hasAccesses, missesAt, runs } from "./figures.js";
import { count, percent, plural, ratio, seconds, times } from "./format.js";
import { histogram } from "./histogram.js";
import { functionChoice, logToggle, missChart, unitChoice, unitName } from "./measures.js";
import { lacksAccesses, notes } from "./missing.js";
import { state } from "./state.js";
import { card, hint, table, toolbar } from "./widgets.js";
/** @import {Counts, Histogram, Run} from "./figures.js" */

/** Runs are lettered, since their files may have the same name. @param {number} index */
export const runLabel = (index) => `${"AB"[index]}: ${runs[index].name}`;

/** The counts of the chosen function, which is found by name. @param {Run} run */
function countsIn(run) {
  if (!hasAccesses(run)) return undefined;
  if (state.function < 0) return run.total ?? undefined;
  return run.functions.find(({ name }) => name === state.run.functions[state.function].name);
}

/** @typedef {[name: string, format: typeof count, of: (run: Run) => number | null | undefined, better?: -1 | 1]} Figure */

/** Recording samples can take longer than the run itself, and so turn the order of two times around. */
const areTimesSkewed = () =>
  runs.some(({ parallelism: sums }) => sums && sums.recording_seconds > sums.busy_seconds / 20);

/** @returns {Figure[]} */
const figures = () => [
  ["Run time", seconds, (run) => run.parallelism?.run_seconds, areTimesSkewed() ? undefined : -1],
  ["Compile time", seconds, (run) => run.parallelism?.compile_seconds],
  ["Barrier time", seconds, (run) => run.parallelism?.barrier_seconds],
  ["Imbalance", ratio, (run) => run.parallelism?.imbalance, -1],
  ["Lane occupancy", percent, (run) => run.parallelism?.occupancy, 1],
  ["Work (steps)", count, (run) => run.parallelism?.work, -1],
  ["Span (steps)", count, (run) => run.parallelism?.span, -1],
  ["Stores", count, (run) => countsIn(run)?.stores, -1],
  ["Loads", count, (run) => countsIn(run)?.loads, -1],
  [`Largest reuse distance (${unitName()}s)`, count, (run) => countsIn(run)?.reuse[state.unit].largest, -1],
  [`Misses with ${plural(state.capacity, unitName())}`, count, missesIn, -1],
];

/** @param {Run} run */
function missesIn(run) {
  const counts = countsIn(run);
  return counts && missesAt(counts.reuse[state.unit], state.capacity);
}

function figureRows() {
  return figures().flatMap(([name, format, of, better = 0]) => {
    const [a, b] = runs.map((run) => of(run) ?? NaN);
    if (Number.isNaN(a) && Number.isNaN(b)) return [];
    const gain = better * Math.log(b / a);
    return [[name, format(a), format(b), span(gain > 0.05 ? "better" : gain < -0.05 ? "worse" : "", times(b / a))]];
  });
}

function settingRows() {
  const [a, b] = runs.map(({ settings }) => new Map(Object.entries(settings ?? {})));
  const names = [...new Set([...a.keys(), ...b.keys()])].filter((name) => a.get(name) !== b.get(name));
  const rows = names.map((name) => [name, a.get(name) ?? "–", b.get(name) ?? "–", ""]);
  if (runs[0].source?.text !== runs[1].source?.text)
    rows.push(["Source", ...runs.map((run) => run.source?.name ?? "–"), "differs"]);
  return rows;
}

function charts() {
  const present = runs.flatMap((run, index) => {
    const counts = countsIn(run);
    return counts ? [{ name: runLabel(index), colour: seriesColour(index), counts }] : [];
  });
  /** @param {string} across @param {string} up @param {(counts: Counts) => Histogram} binsOf */
  const overlay = (across, up, binsOf) =>
    histogram({
      series: present.map((each) => ({ ...each, bins: binsOf(each.counts) })),
      across,
      up,
      sideBySide: true,
    });
  return [
    present.length < 2 && hint("Only one of the runs has accesses to this function."),
    div(
      "columns",
      card("Cache misses", missChart(present.map((each) => ({ ...each, reuse: each.counts.reuse[state.unit] })))),
      card(
        "Reuse distances",
        overlay(`Reuse distance (${unitName()}s)`, "Loads", (counts) => counts.reuse[state.unit].distances),
      ),
      card(
        "Stores per cell",
        overlay("Stores of one cell", "Cells", (counts) => counts.stores_per_cell),
      ),
      card(
        "Loads per cell",
        overlay("Loads of one cell", "Cells", (counts) => counts.loads_per_cell),
      ),
    ),
  ];
}

export function comparisonView() {
  const hasCharts = runs.some(hasAccesses);
  return [
    runs.map((run, index) => notes(run, ["strands", "cells"], `${"AB"[index]}: `)),
    areTimesSkewed() &&
      div(
        "note",
        "Recording took too much of the time to say which run is faster. " +
          "To compare times, record both with --trace-detail=timeline.",
      ),
    hasCharts && toolbar(functionChoice(), unitChoice(), logToggle()),
    card("Figures", table(["", runLabel(0), runLabel(1), "B ÷ A"], [...settingRows(), ...figureRows()])),
    hasCharts ? charts() : lacksAccesses(state.run),
  ];
}
