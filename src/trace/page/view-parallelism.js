// Parallelism: how well threads and lanes were used, and how much the program allows.

import { linearScale } from "./axes.js";
import { seriesColour } from "./colours.js";
import { div } from "./dom.js";
import { compact, count, decimal, percent, plural, ratio, seconds } from "./format.js";
import { state, update } from "./state.js";
import { stepChart } from "./step-chart.js";
import { card, meter, table, tiles } from "./widgets.js";
/** @import {Parallelism, Superstep, Timeline} from "./figures.js" */

/** Leads from a step to its superstep in the timeline. @param {Superstep[]} supersteps @param {number} number */
function showInTimeline(supersteps, number) {
  const superstep = Math.max(
    0,
    supersteps.findLastIndex(({ first }) => first <= number),
  );
  const shown = supersteps.slice(Math.max(0, superstep - 3), superstep + 4);
  if (shown.length) update({ view: "timeline", superstep, timeRange: [shown[0].start, shown[shown.length - 1].end] });
}

/** @param {Timeline} timeline */
function strandChart({ strands, supersteps }) {
  const end = strands[strands.length - 1][0] + 1;
  const series = ["Active", "Stable", "Dead"].map((name, index) => ({
    name,
    colour: seriesColour([0, 2, 1][index]),
    points: strands.map((counts) => [counts[0], counts[index + 1]]),
  }));
  return stepChart({
    series,
    scale: linearScale(end),
    across: "After step",
    up: "Strands",
    end,
    select: (number) => showInTimeline(supersteps, number),
  });
}

/** @param {Timeline} timeline */
function timeChart({ supersteps, workers }) {
  const last = supersteps[supersteps.length - 1];
  const end = last.first + last.count;
  /** @param {(step: Superstep) => number} timeOf */
  const perStep = (timeOf) => supersteps.map((step) => [step.first, timeOf(step) / Math.max(1, step.count)]);
  return stepChart({
    series: [
      { name: "Wall time", colour: seriesColour(0), points: perStep((step) => step.end - step.start) },
      {
        name: "Mean wait of a worker",
        colour: seriesColour(1),
        points: perStep((step) => step.barrier / workers.length),
      },
    ],
    scale: linearScale(end),
    across: "Superstep",
    up: "Time",
    end,
    format: seconds,
    select: (number) => showInTimeline(supersteps, number),
  });
}

/** A worker is idle, but at no barrier, while another does work that is not shared out.
 * @param {Timeline} timeline @param {number} runSeconds */
function workerTable({ workers }, runSeconds) {
  const whole = workers.reduce((most, { busy, barrier }) => Math.max(most, busy + barrier), runSeconds);
  /** @param {number} time @param {number} series */
  const bar = (time, series) => meter(time / whole, seconds(Math.round(time * 1e9) / 1e9), seriesColour(series));
  const rows = workers.map(({ busy, barrier, blocks, steps }, number) => [
    `Worker ${number}`,
    count(blocks),
    count(steps),
    bar(busy, 0),
    bar(barrier, 1),
    bar(Math.max(0, runSeconds - busy - barrier), 7),
  ]);
  return table(["Worker", "Blocks", "Steps", "Busy", "At barriers", "Otherwise idle"], rows);
}

export function parallelismView() {
  const timeline = /** @type {Timeline} */ (state.run.timeline);
  const sums = /** @type {Parallelism} */ (state.run.parallelism);
  const waiting = sums.barrier_seconds / (sums.run_seconds * sums.workers);
  return [
    tiles([
      ["Imbalance", ratio(sums.imbalance), "busiest worker ÷ mean; 1 is even"],
      ["Barrier time", seconds(sums.barrier_seconds), `${percent(waiting)} of the workers' time`],
      [
        "Lane occupancy",
        percent(sums.occupancy),
        `${decimal(sums.occupancy * sums.lanes)} of ${sums.lanes} lanes live`,
      ],
    ]),
    tiles([
      ["Work", count(sums.work), `steps of ${plural(sums.strands, "strand")}`],
      ["Span", count(sums.span), "steps in the longest chain"],
      ["Work ÷ span", compact(sums.work / sums.span), `usable lanes; the run had ${count(sums.workers * sums.lanes)}`],
    ]),
    div(
      "columns",
      timeline.strands.length > 0 && card("Strand counts", strandChart(timeline)),
      timeline.supersteps.length > 1 && card("Superstep times", timeChart(timeline)),
    ),
    card("Workers", workerTable(timeline, sums.run_seconds)),
  ];
}
