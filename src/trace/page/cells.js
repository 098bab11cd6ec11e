// Which cells an event touches, and which events touch a cell.

import { eventsOf } from "./figures.js";
/** @import {Cell, Func, Run, TraceEvent} from "./figures.js" */

/** @param {TraceEvent} event */
export const isAccess = (event) => event.op === "load" || event.op === "store";

/** The cells that each lane touches. @param {TraceEvent} event */
export const cellsPerLane = (event) => event.size?.reduce((product, extent) => product * extent, 1) ?? 1;

/**
 * Visits the cells of a box, axis 0 fastest. `visit` is given the same array each time.
 * @param {number[]} corner @param {number[] | undefined} size @param {(at: number[], place: number) => void} visit
 */
export function forEachCell(corner, size, visit) {
  if (!size) return visit(corner, 0);
  if (size.includes(0)) return;
  const at = [...corner];
  for (let place = 0, axis = 0; axis < at.length; place++) {
    visit(at, place);
    for (axis = 0; axis < at.length && ++at[axis] >= corner[axis] + size[axis]; axis++) at[axis] = corner[axis];
  }
}

/** A cell's place in the order of `forEachCell`, or -1 outside the box.
 * @param {number[]} corner @param {number[] | undefined} size @param {number[]} at */
export function placeInBox(corner, size, at) {
  let place = 0;
  for (let axis = corner.length - 1; axis >= 0; axis--) {
    const offset = at[axis] - corner[axis];
    const extent = size ? size[axis] : 1;
    if (offset < 0 || offset >= extent) return -1;
    place = place * extent + offset;
  }
  return place;
}

/** @param {TraceEvent} event @param {Cell} cell */
export const touches = (event, cell) =>
  event.function === cell.function && event.at.some((corner) => placeInBox(corner, event.size, cell.at) >= 0);

/** Each lane of the window that touches a cell. @param {Run} run @param {Cell} cell */
export function historyOf(run, cell) {
  /** @type {{index: number, event: TraceEvent, lane: number, distance: number | undefined}[]} */
  const history = [];
  eventsOf(run).forEach((event, index) => {
    if (event.function !== cell.function) return;
    event.at.forEach((corner, lane) => {
      const place = placeInBox(corner, event.size, cell.at);
      if (place >= 0)
        history.push({ index, event, lane, distance: event.distances?.[lane * cellsPerLane(event) + place] });
    });
  });
  return history;
}

/** @typedef {{low: number[], high: number[]}} Box `high` is excluded. */

/** @param {Func} func @returns {Box} */
export const wholeBox = (func) => ({
  low: [...func.min],
  high: func.min.map((low, axis) => low + Math.max(1, func.extent[axis])),
});

/** The box around a function's accesses in the window; without any, its own. @param {Run} run @param {number} index */
export function accessedBox(run, index) {
  const whole = wholeBox(run.functions[index]);
  const [low, high] = [[...whole.high], [...whole.low]];
  for (const event of eventsOf(run)) {
    if (event.function !== index || !isAccess(event)) continue;
    for (const corner of event.at) {
      for (let axis = 0; axis < corner.length; axis++) {
        low[axis] = Math.max(whole.low[axis], Math.min(low[axis], corner[axis]));
        high[axis] = Math.min(whole.high[axis], Math.max(high[axis], corner[axis] + (event.size?.[axis] ?? 1)));
      }
    }
  }
  return low.every((first, axis) => first < high[axis]) ? { low, high } : whole;
}

/** The cell of a box that is accessed nearest in time to event `cursor`, or null.
 * @param {Run} run @param {number} index Of the function. @param {Box} box @param {number} cursor */
export function nearestAccess(run, index, box, cursor) {
  const events = eventsOf(run);
  for (let offset = 0; offset < 2 * events.length; offset++) {
    const event = events[cursor + (offset % 2 ? -(offset + 1) / 2 : offset / 2)];
    if (event?.function !== index || !isAccess(event)) continue;
    const corner = event.at.find((at) =>
      at.every((low, axis) => low < box.high[axis] && low + (event.size?.[axis] ?? 1) > box.low[axis]),
    );
    if (corner) return corner.map((low, axis) => Math.max(low, box.low[axis]));
  }
  return null;
}
