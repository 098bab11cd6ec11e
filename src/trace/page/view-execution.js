// Execution: the last thing that happened to each cell, up to the current event.

import { cellHistory } from "./cell-history.js";
import { PAINT, lighter, mix, pixel } from "./colours.js";
import { eventsOf } from "./figures.js";
import { decimal } from "./format.js";
import { gridLegend, gridPanels } from "./grid-panel.js";
import { playback } from "./playback.js";
import { state, update } from "./state.js";
import { toggle, toolbar } from "./widgets.js";
/** @import {Rgb} from "./colours.js" */
/** @import {TraceEvent} from "./figures.js" */
/** @import {Painter} from "./grid.js" */

const OPS = ["untouched", "allocate", "load", "store", "free"];
const NAMES = ["Untouched", "Allocated", "Loaded", "Stored", "Freed"];
const PIXELS = OPS.map((op) => pixel(PAINT[op]));
const GREYS = Array.from({ length: 256 }, (_, level) => pixel(mix([36, 36, 36], [255, 255, 255], level / 255)));

/** @param {TraceEvent[]} events @param {number} index Of the function. */
function valueRange(events, index) {
  let [low, high] = [Infinity, -Infinity];
  for (const event of events) {
    for (const value of event.function === index ? (event.values ?? []) : []) {
      if (value !== null) [low, high] = [Math.min(low, value), Math.max(high, value)];
    }
  }
  return [low, high];
}

/** @type {Painter} */
function painter(plane, index) {
  const events = eventsOf(state.run);
  const ops = new Uint8Array(plane.pixels.length);
  const values = new Float32Array(plane.pixels.length).fill(NaN);
  const [low, high] = state.showValues ? valueRange(events, index) : [0, 0];
  let next = 0;

  /** @param {TraceEvent} event */
  function apply(event) {
    const op = OPS.indexOf(event.op);
    event.at.forEach((corner, lane) => {
      const value = event.values?.[lane];
      const keepsValue = value === undefined && event.op !== "allocate";
      plane.cover(corner, event.size, (square) => {
        ops[square] = op;
        if (!keepsValue) values[square] = value ?? NaN;
      });
    });
  }

  function paint() {
    // A window is small enough to replay from its start within a frame or two.
    if (next > state.cursor + 1) {
      ops.fill(0);
      values.fill(NaN);
      next = 0;
    }
    for (; next <= state.cursor; next++) if (events[next].function === index) apply(events[next]);
    for (let square = 0; square < ops.length; square++) {
      const isGrey = state.showValues && !Number.isNaN(values[square]);
      const level = isGrey ? Math.round((255 * (values[square] - low)) / (high - low || 1)) : 0;
      plane.pixels[square] = isGrey ? GREYS[Math.max(0, Math.min(255, level))] : PIXELS[ops[square]];
    }
    const current = events[state.cursor];
    if (current.function !== index) return;
    const colour = pixel(state.showValues ? PAINT[current.op] : lighter(PAINT[current.op]));
    for (const corner of current.at) plane.paint(corner, current.size, colour);
  }

  /** @param {number} square */
  const describe = (square) =>
    NAMES[ops[square]] + (Number.isNaN(values[square]) ? "" : `, value ${decimal(values[square])}`);
  return { paint, describe };
}

export function executionView() {
  /** @type {[string, Rgb][]} */
  const colours = OPS.map((op, at) => [NAMES[at], PAINT[op]]);
  colours.push(
    state.showValues
      ? ["Greys: low to high values", [190, 190, 190]]
      : ["Lighter: the current event", lighter(PAINT.store)],
  );
  const hasValues = eventsOf(state.run).some(({ values }) => values);
  return [
    playback(),
    toolbar(
      gridLegend(colours),
      hasValues && toggle("Show values", state.showValues, (showValues) => update({ showValues })),
    ),
    gridPanels({ painter, scope: "window" }),
    cellHistory(),
  ];
}
