// The types of the page's input. docs/trace-figures.md says what each key means.

/** @typedef {[low: number, high: number, count: number][]} Histogram */
/** @typedef {{first: number, largest: number | null, distances: Histogram, misses: [number, number][]}} Reuse */

/**
 * @typedef {object} Counts
 * @property {number} loads
 * @property {number} stores
 * @property {number} cells
 * @property {Histogram} loads_per_cell
 * @property {Histogram} stores_per_cell
 * @property {{element: Reuse, line: Reuse}} reuse
 */

/** @typedef {{bin: number[], size: number[], loads: number[], stores: number[]}} CountGrid */
/** @typedef {Counts & {name: string, kind: string, min: number[], extent: number[], grid: CountGrid | null}} Func */

/**
 * @typedef {object} TraceEvent
 * @property {"load" | "store" | "allocate" | "free"} op
 * @property {number} function
 * @property {number[][]} at
 * @property {number[]} [size]
 * @property {number[]} [distances]
 * @property {number[]} [parents]
 * @property {(number | null)[]} [values]
 * @property {number[]} [strands]
 * @property {number} [worker]
 * @property {number} [step]
 * @property {number[]} [steps]
 * @property {number} [line]
 */

/** @typedef {{name: string, start: number, end: number, depth: number}} Pass */
/** @typedef {Record<"first"|"count"|"start"|"end"|"active"|"stable"|"dead"|"imbalance"|"barrier", number>} Superstep */
/** @typedef {[start: number, end: number, busy: number, blocks: number, superstep: number, steps: number]} Slice */
/** @typedef {{busy: number, barrier: number, blocks: number, steps: number, slices: Slice[]}} TraceWorker */
/** @typedef {{seconds: number, passes: Pass[], supersteps: Superstep[], strands: number[][],
 *   workers: TraceWorker[]}} Timeline */

/**
 * @typedef {Record<"workers" | "lanes" | "strands" | "compile_seconds" | "run_seconds" | "busy_seconds" |
 *   "barrier_seconds" | "recording_seconds" | "imbalance" | "work" | "span" | "occupancy", number>} Parallelism
 */

/**
 * @typedef {Record<"line" | "executions" | "live" | "occupancy" | "cost" | "probes" | "repeated", number> &
 *   {step_voxels: number | null}} Line
 */

/** @typedef {{kind: string, text: string, line: number | null, function: number | null}} Finding */
/** @typedef {{size: number[], bin: number[], largest: number, values: number[]}} StepMap */

/**
 * @typedef {object} Run
 * @property {string} name
 * @property {"diderot" | "halide"} producer
 * @property {number} bytes
 * @property {number} events
 * @property {number} accesses
 * @property {boolean} complete
 * @property {{about: string, text: string}[]} notes
 * @property {Record<string, string> | null} settings
 * @property {{name: string, text: string} | null} source
 * @property {Finding[]} findings
 * @property {Func[]} functions
 * @property {Counts | null} total
 * @property {{first: number, events: TraceEvent[]} | null} window
 * @property {Timeline | null} timeline
 * @property {Parallelism | null} parallelism
 * @property {Line[]} lines
 * @property {StepMap | null} steps
 * @property {{name: string, size: number[], rgba: string} | null} thumbnail
 */

/** @typedef {{function: number, at: number[]}} Cell */

/** @type {Run[]} */
export const runs = JSON.parse(document.getElementById("figures")?.textContent ?? "").runs;

/** @param {Run} run */
export const eventsOf = (run) => run.window?.events ?? [];

/** @param {Run} run */
export const hasAccesses = (run) => run.accesses > 0 && run.total !== null;

/** The first and last value of each iterator; none for a collection. @param {Run} run */
export const iteratorsOf = (run) => run.settings?.grid?.split(",").map((range) => range.split("..").map(Number)) ?? [];

/** @param {Func} func @param {number} axis */
export const axisName = (func, axis) => (func.kind === "state" && func.extent.length === 1 ? "strand" : "xyzw"[axis]);

/** The misses of an LRU cache. @param {Reuse} reuse @param {number} capacity */
export const missesAt = (reuse, capacity) => reuse.misses.findLast(([size]) => size <= capacity)?.[1] ?? reuse.first;

/** The sum of the bins that meet a range. @param {Histogram} histogram @param {number[]} range */
export const countIn = (histogram, [from, to]) =>
  histogram.reduce((sum, [low, high, count]) => (high >= from && low <= to ? sum + count : sum), 0);
