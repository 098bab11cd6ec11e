// What the user has chosen. All views read it, which is what links them.

import { eventsOf, runs } from "./figures.js";
/** @import {Cell, Run} from "./figures.js" */
/** @import {Layout} from "./plane.js" */

/** The choices that make sense for one run only. @param {Run} run */
export function choicesFor(run) {
  return {
    run,
    /** The current event. The middle shows more of a schedule than either end. */
    cursor: eventsOf(run).length >> 1,
    cell: /** @type {Cell | null} */ (null),
    /** The function that the histograms describe, or -1 for all. */
    function: -1,
    line: /** @type {number | null} */ (null),
    strand: /** @type {number[] | null} */ (null),
    superstep: /** @type {number | null} */ (null),
    timeRange: /** @type {number[] | null} */ (null),
    countRange: /** @type {number[] | null} */ (null),
    distanceRange: /** @type {number[] | null} */ (null),
    hidden: /** @type {Set<number>} */ (new Set()),
    layouts: /** @type {Map<string, Layout>} */ (new Map()),
    logOp: "",
    logFunction: -1,
    logOnlyLine: false,
    logOnlyCell: false,
  };
}

export const state = {
  ...choicesFor(runs[0]),
  view: "findings",
  counted: /** @type {"stores" | "loads"} */ (runs[0].producer === "halide" ? "stores" : "loads"),
  unit: /** @type {"element" | "line"} */ ("element"),
  capacity: 64,
  logCounts: false,
  showValues: false,
  gridSide: 256,
  eventsPerSecond: 60,
};

/** @type {Record<"mount" | "seek" | "unmount", (() => void)[]>} */
let hooks = { mount: [], seek: [], unmount: [] };
let build = () => {};

/** Runs once the view is in the document, and has a size. @param {() => void} hook */
export const onMount = (hook) => hooks.mount.push(hook);

/** Runs on mounting, and whenever the current event changes. @param {() => void} hook */
export const onSeek = (hook) => hooks.seek.push(hook);

/** @param {() => void} hook */
export const onUnmount = (hook) => hooks.unmount.push(hook);

/** Changes choices, and builds the view anew. @param {Partial<typeof state>} [changes] */
export function update(changes) {
  Object.assign(state, changes);
  for (const hook of hooks.unmount) hook();
  hooks = { mount: [], seek: [], unmount: [] };
  build();
  for (const hook of [...hooks.mount, ...hooks.seek]) hook();
}

/** Changes the current event. This happens at every frame of playback, so nothing is built. @param {number} cursor */
export function seek(cursor) {
  state.cursor = Math.max(0, Math.min(eventsOf(state.run).length - 1, cursor));
  for (const hook of hooks.seek) hook();
}

/** @param {() => void} builder */
export function start(builder) {
  build = builder;
  update();
}
