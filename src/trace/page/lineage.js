// The ancestors and descendants of a cell. A load depends on the latest store to its cell, and a store on its parents.

import { forEachCell, placeInBox } from "./cells.js";
import { eventsOf } from "./figures.js";
/** @import {Cell, Run, TraceEvent} from "./figures.js" */

/** @typedef {Map<number, {at: number[], generation: number}>[]} Relatives For each function, by a cell's place in it. */

/** Whether a lane of a parent feeds a lane of its store.
 * @param {TraceEvent} load @param {number} loadLane @param {TraceEvent} store @param {number} storeLane */
function feeds(load, loadLane, store, storeLane) {
  if (load.strands && store.strands) return load.strands[loadLane] === store.strands[storeLane];
  return load.at.length !== store.at.length || loadLane === storeLane;
}

/** @param {Run} run @param {number} index Of the function. @param {number[]} at */
const placeOf = (run, index, at) => placeInBox(run.functions[index].min, run.functions[index].extent, at);

/** @param {Relatives[number]} found @param {number} place @param {number[]} at @param {number} generation */
function keepNearest(found, place, at, generation) {
  if (generation < (found.get(place)?.generation ?? Infinity)) found.set(place, { at: [...at], generation });
}

/** @param {Run} run @param {Cell} cell @returns {Relatives} */
export function ancestorsOf(run, cell) {
  const events = eventsOf(run);
  const origin = placeOf(run, cell.function, cell.at);
  const found = run.functions.map(() => new Map());
  /** The generations of cells whose latest store has yet to be met. @type {Map<number, number>[]} */
  const wanted = run.functions.map(() => new Map());
  /** For loads that feed the cell, the generation of each lane that does. @type {Map<number, number[]>} */
  const feeding = new Map();
  for (let index = events.length - 1; index >= 0; index--) {
    const event = events[index];
    const waiting = wanted[event.function];
    feeding.get(index)?.forEach((generation, lane) =>
      forEachCell(event.at[lane], event.size, (at) => {
        const place = placeOf(run, event.function, at);
        if (place < 0) return;
        keepNearest(found[event.function], place, at, generation);
        waiting.set(place, Math.min(generation, waiting.get(place) ?? Infinity));
      }),
    );
    if (event.op !== "store") continue;
    event.at.forEach((at, lane) => {
      const place = placeOf(run, event.function, at);
      const generation = event.function === cell.function && place === origin ? 0 : waiting.get(place);
      if (generation === undefined) return;
      waiting.delete(place);
      for (const parent of event.parents ?? []) {
        const lanes = feeding.get(parent) ?? [];
        feeding.set(parent, lanes);
        events[parent].at.forEach((_, from) => {
          if (feeds(events[parent], from, event, lane)) lanes[from] = Math.min(lanes[from] ?? Infinity, generation + 1);
        });
      }
    });
  }
  found[cell.function].delete(origin);
  return found;
}

/** @param {Run} run @param {Cell} cell @returns {Relatives} */
export function descendantsOf(run, cell) {
  const events = eventsOf(run);
  const origin = placeOf(run, cell.function, cell.at);
  const found = run.functions.map(() => new Map());
  /** The generations of cells whose present value comes from the cell. @type {Map<number, number>[]} */
  const derived = run.functions.map(() => new Map());
  derived[cell.function].set(origin, 0);
  /** For loads of such values, the generation of each lane that has one. @type {Map<number, number[]>} */
  const fed = new Map();
  events.forEach((event, index) => {
    const holders = derived[event.function];
    if (event.op === "load" && holders.size) {
      /** @type {number[]} */
      const lanes = [];
      event.at.forEach((corner, lane) =>
        forEachCell(corner, event.size, (at) => {
          const generation = holders.get(placeOf(run, event.function, at));
          if (generation !== undefined) lanes[lane] = Math.min(lanes[lane] ?? Infinity, generation);
        }),
      );
      if (lanes.length) fed.set(index, lanes);
    }
    if (event.op !== "store") return;
    event.at.forEach((at, lane) => {
      const place = placeOf(run, event.function, at);
      if (place < 0 || (event.function === cell.function && place === origin)) return;
      let nearest = Infinity;
      for (const parent of event.parents ?? []) {
        fed.get(parent)?.forEach((generation, from) => {
          if (feeds(events[parent], from, event, lane)) nearest = Math.min(nearest, generation + 1);
        });
      }
      holders.delete(place);
      if (nearest === Infinity) return;
      holders.set(place, nearest);
      keepNearest(found[event.function], place, at, nearest);
    });
  });
  return found;
}
