// Says what a trace lacks, why, and how to get it.

import { div } from "./dom.js";
import { eventsOf, hasAccesses, runs } from "./figures.js";
import { code, nothing } from "./widgets.js";
/** @import {Run} from "./figures.js" */

/** The trace's own notes on what is sampled or cut. @param {Run} run @param {string[]} topics */
export function notes(run, topics, prefix = "") {
  /** @param {string[]} wanted @param {string} classes */
  const box = (wanted, classes) => {
    const texts = run.notes.filter(({ about }) => wanted.includes(about)).map(({ text }) => text);
    return texts.length > 0 && div(classes, prefix + texts.join(" "));
  };
  return [box(["trace"], "note warning"), box(topics, "note")];
}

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
  nothing(`The trace ends before its ${what}`, "It was cut short. Record again, and let the run finish.");

/** @param {string} what @param {string} detail */
const needsDetail = (what, detail) =>
  nothing(`This trace has no ${what}`, "Record again with ", code(`--trace=FILE --trace-detail=${detail}`), ".");

/** @param {Run} run */
export function lacksAccesses(run) {
  if (hasAccesses(run)) return null;
  if (!run.complete) return cutShort("loads and stores");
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
  return run.complete
    ? nothing("This trace has no map of steps", "The run had no strands, or they ran on a device.")
    : cutShort("map of steps");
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
