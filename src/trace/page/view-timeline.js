// Timeline: the compiler's passes, the supersteps, and what each worker did meanwhile.

import { div } from "./dom.js";
import { count, interval, percent, plural, ratio, seconds } from "./format.js";
import { state, update } from "./state.js";
import { timelineChart } from "./timeline-chart.js";
import { button, card, hint, legend, link, meter, table, tiles, toolbar } from "./widgets.js";
/** @import {Superstep, Timeline, TraceWorker} from "./figures.js" */
/** @import {Bar, Track} from "./timeline-chart.js" */

/** @param {Superstep} step */
export const superstepName = ({ first, count: steps }) =>
  `Superstep${steps > 1 ? "s" : ""} ${interval([first, first + Math.max(1, steps) - 1])}`;

/** @param {Timeline} timeline @returns {Track[]} */
function passTracks({ passes }) {
  const depths = [...new Set(passes.map(({ depth }) => depth))].sort((a, b) => a - b);
  return depths.map((depth) => ({
    name: depth ? "Inner phases" : "Passes",
    bars: passes
      .filter((pass) => pass.depth === depth)
      .map(({ name, start, end }) => ({
        start,
        end,
        colour: "--series-3",
        label: name,
        describe: () => [name, seconds(end - start)],
      })),
  }));
}

/** @param {Superstep} step @param {number} index @returns {Bar} */
const superstepBar = (step, index) => ({
  start: step.start,
  end: step.end,
  colour: "--series-2",
  label: interval([step.first, step.first + Math.max(1, step.count) - 1]),
  describe: () => [
    superstepName(step),
    seconds(step.end - step.start),
    `${plural(step.active, "strand")} still active`,
  ],
  select: () => update({ superstep: index }),
});

/** Whatever part of a superstep a worker's blocks do not cover shows as idle.
 * @param {TraceWorker} worker @param {number} number @param {Superstep[]} supersteps @returns {Track} */
function workerTrack(worker, number, supersteps) {
  const name = `Worker ${number}`;
  const waits = supersteps.map((step, index) => ({
    ...superstepBar(step, index),
    colour: "--idle",
    label: "",
    describe: () => [name, "Idle"],
  }));
  const blocks = worker.slices.map(([start, end, busy, merged, , steps]) => ({
    start,
    end,
    colour: "--series-0",
    filled: end > start ? Math.min(1, busy / (end - start)) : 1,
    describe: () => [name, `${plural(merged, "block")}, ${plural(steps, "step")}`, `Busy for ${seconds(busy)}`],
  }));
  return { name, bars: [...waits, ...blocks] };
}

/** @param {Superstep} step @param {() => void} zoomTo */
const superstepCard = (step, zoomTo) =>
  card(
    superstepName(step),
    tiles([
      ["Time", seconds(step.end - step.start)],
      ["Imbalance", ratio(step.imbalance)],
      ["Barrier time", seconds(step.barrier)],
      ["Active afterwards", count(step.active), `${count(step.stable)} stable, ${count(step.dead)} dead`],
    ]),
    toolbar(
      link("Zoom to it", zoomTo),
      link("Clear", () => update({ superstep: null })),
    ),
  );

/** @param {Timeline} timeline */
function passTable({ passes, seconds: total }) {
  /** @type {Map<string, {calls: number, time: number}>} */
  const sums = new Map();
  for (const { name, start, end } of passes) {
    const { calls, time } = sums.get(name) ?? { calls: 0, time: 0 };
    sums.set(name, { calls: calls + 1, time: time + end - start });
  }
  const rows = [...sums]
    .sort(([, a], [, b]) => b.time - a.time)
    .map(([name, { calls, time }]) => [
      name,
      count(calls),
      seconds(time),
      meter(time / total, percent(time / total), "var(--series-3)"),
    ]);
  return table(["Pass", "Runs", "Time", "Share of the trace"], rows);
}

export function timelineView() {
  const timeline = /** @type {Timeline} */ (state.run.timeline);
  const { supersteps, workers } = timeline;
  const tracks = [
    ...passTracks(timeline),
    { name: "Supersteps", bars: supersteps.map(superstepBar) },
    ...workers.map((worker, number) => workerTrack(worker, number, supersteps)),
  ];
  const step = state.superstep === null ? null : supersteps[state.superstep];
  const chart = timelineChart(tracks, timeline.seconds, step && [step.start, step.end]);
  const zoomButtons = div(
    "joined",
    button("+", () => chart.zoom(0.5), "Zoom in"),
    button("−", () => chart.zoom(2), "Zoom out"),
    supersteps.length > 0 &&
      button("Supersteps", () => chart.show(supersteps[0].start, supersteps[supersteps.length - 1].end)),
    button("All", () => chart.show(0, timeline.seconds)),
  );
  const colours = legend([
    { name: "Pass", colour: "var(--series-3)" },
    { name: "Superstep", colour: "var(--series-2)" },
    { name: "Busy", colour: "var(--series-0)" },
    { name: "Idle", colour: "var(--idle)" },
  ]);
  return [
    card(
      "Tracks",
      toolbar(zoomButtons, colours),
      chart.element,
      hint("Drag over a stretch to zoom to it. Click a superstep for its figures."),
    ),
    step && superstepCard(step, () => chart.show(step.start, step.end)),
    timeline.passes.length > 0 && card("Passes", passTable(timeline)),
  ];
}
