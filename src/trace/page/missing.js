// Says what a trace lacks, why, and how to get it.

import { div } from "./dom.js";
import { eventsOf, hasAccesses, runs } from "./figures.js";
import { code, nothing } from "./widgets.js";
/** @import {Run} from "./figures.js" */

/** The trace's own notes on what is sampled or cut. @param {Run} run @param {string[]} topics */
export const notes = (run, topics, prefix = "") =>
  run.notes
    .filter(({ about }) => about === "trace" || topics.includes(about))
    .map(({ about, text }) => div(about === "trace" && !run.complete ? "note warning" : "note", prefix + text));

/** @param {string} what */
const notInHalide = (what) =>
  nothing(
    `A Halide trace has no ${what}`,
    "Halide records only loads, stores and allocations. This view needs a trace of a Diderot program, from ",
    code("diderot run --trace=FILE"),
    ".",
  );

/** @param {string} what */
const cutShort = (what) =>
  nothing(`The trace ends before its ${what}`, "That part is written last. Record again, and let the run finish.");

/** @param {string} what @param {string} detail */
const needsDetail = (what, detail) =>
  nothing(`This trace has no ${what}`, "Record again with ", code(`--trace=FILE --trace-detail=${detail}`), ".");

/** @param {Run} run */
export function lacksAccesses(run) {
  if (hasAccesses(run)) return null;
  if (run.producer === "diderot") return needsDetail("loads or stores", "accesses");
  return nothing(
    "This trace has no loads or stores",
    "Add ",
    code("trace_loads"),
    " and ",
    code("trace_stores"),
    " to the Halide target.",
  );
}

/** @param {Run} run */
export const lacksEvents = (run) =>
  lacksAccesses(run) ??
  (eventsOf(run).length
    ? null
    : nothing("This page holds no events", "The trace ends before the event that ", code("--from"), " names."));

/** @param {Run} run */
export function lacksTimeline(run) {
  if (run.producer === "halide") return notInHalide("threads or times");
  return run.timeline && run.parallelism ? null : cutShort("timeline");
}

/** @param {Run} run */
export function lacksSource(run) {
  if (run.producer === "halide") return notInHalide("source");
  return run.source ? null : cutShort("source");
}

/** @param {Run} run */
export function lacksLines(run) {
  if (run.lines.length) return null;
  return run.complete ? needsDetail("figures for lines", "lines") : cutShort("figures for lines");
}

/** @param {Run} run */
export function lacksStepMap(run) {
  if (run.producer === "halide") return notInHalide("strands");
  if (run.steps) return null;
  return run.complete ? needsDetail("map of steps", "lines") : cutShort("map of steps");
}

export const lacksSecondRun = () =>
  runs.length > 1
    ? null
    : nothing(
        "There is only one run",
        "Record another, say with a different tile or order, and give both: ",
        code("diderot trace FIRST SECOND -o report.html"),
        ".",
      );
