// The table of views, in the order of the page's tabs.

import { lacksAccesses, lacksEvents, lacksSecondRun, lacksSource, lacksStepMap, lacksTimeline } from "./missing.js";
import { comparisonView } from "./view-comparison.js";
import { dependenciesView } from "./view-dependencies.js";
import { executionView } from "./view-execution.js";
import { findingsView } from "./view-findings.js";
import { localityView } from "./view-locality.js";
import { logView } from "./view-log.js";
import { missesView } from "./view-misses.js";
import { parallelismView } from "./view-parallelism.js";
import { redundancyView } from "./view-redundancy.js";
import { sourceView } from "./view-source.js";
import { strandsView } from "./view-strands.js";
import { timelineView } from "./view-timeline.js";
/** @import {Children} from "./dom.js" */
/** @import {Run} from "./figures.js" */

/**
 * @typedef {object} View
 * @property {string} id
 * @property {string} title
 * @property {string} about
 * @property {() => Children} build
 * @property {string} [group] Starts a group of tabs.
 * @property {(run: Run) => Element | null} [lacks] What to show instead, if the run has no data for it.
 * @property {string[]} [notes] The topics of the trace's notes that bear on it.
 */

const OF_WINDOW = ["strands", "window"];
const OF_COUNTS = ["strands", "cells"];

/** @type {View[]} */
export const VIEWS = [
  {
    id: "findings",
    title: "Findings",
    about: "What stands out in this run, the gravest first.",
    build: findingsView,
    group: "Summary",
  },
  {
    id: "comparison",
    title: "Comparison",
    about: "Two runs, figure by figure.",
    build: comparisonView,
    lacks: lacksSecondRun,
  },
  {
    id: "source",
    title: "Source",
    about: "Each line's estimated share of the run, and how many lanes of a vector were live when it ran.",
    build: sourceView,
    lacks: lacksSource,
    notes: ["strands"],
    group: "Program",
  },
  {
    id: "strands",
    title: "Strands",
    about: "Where strands take many steps. Click either picture for the command that replays one.",
    build: strandsView,
    lacks: lacksStepMap,
    notes: ["steps"],
  },
  {
    id: "timeline",
    title: "Timeline",
    about: "The compiler's passes, the supersteps, and each worker's blocks of strands.",
    build: timelineView,
    lacks: lacksTimeline,
    notes: ["timeline"],
    group: "Time",
  },
  {
    id: "parallelism",
    title: "Parallelism",
    about: "How evenly threads and lanes were used, and how many the program could use.",
    build: parallelismView,
    lacks: lacksTimeline,
    notes: ["timeline"],
  },
  {
    id: "execution",
    title: "Execution",
    about: "Loads and stores on each function's grid, in order. ← and → step, and P plays.",
    build: executionView,
    lacks: lacksEvents,
    notes: OF_WINDOW,
    group: "Memory",
  },
  {
    id: "log",
    title: "Log",
    about: "The same events as a table. The selected row is the current event.",
    build: logView,
    lacks: lacksEvents,
    notes: OF_WINDOW,
  },
  {
    id: "dependencies",
    title: "Dependencies",
    about: "Click a cell to see what it was computed from and what it went into. Numbers count generations.",
    build: dependenciesView,
    lacks: lacksEvents,
    notes: OF_WINDOW,
  },
  {
    id: "redundancy",
    title: "Redundancy",
    about: "How often the same cell is stored or loaded.",
    build: redundancyView,
    lacks: lacksAccesses,
    notes: OF_COUNTS,
  },
  {
    id: "locality",
    title: "Locality",
    about: "A load's reuse distance is the number of other cells touched since its own was last touched.",
    build: localityView,
    lacks: lacksAccesses,
    notes: [...OF_COUNTS, "window"],
  },
  {
    id: "misses",
    title: "Cache misses",
    about: "The loads that miss a cache which drops what was least recently used.",
    build: missesView,
    lacks: lacksAccesses,
    notes: OF_COUNTS,
  },
];
