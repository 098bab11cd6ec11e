// Redundancy: how often each cell was stored or loaded, over the whole trace.

import { cellHistory } from "./cell-history.js";
import { forEachCell } from "./cells.js";
import { PAINT, heat, pixel } from "./colours.js";
import { countIn } from "./figures.js";
import { count, decimal, interval, percent, plural } from "./format.js";
import { gridLegend, gridPanels } from "./grid-panel.js";
import { heatLegend } from "./heat-legend.js";
import { histogram } from "./histogram.js";
import { chosenCounts, chosenSeries, functionChoice, logToggle } from "./measures.js";
import { state, update } from "./state.js";
import { card, choice, hint, tiles, toolbar } from "./widgets.js";
/** @import {Counts} from "./figures.js" */
/** @import {Painter} from "./grid.js" */

/** @param {Counts} counts */
const perCell = (counts) => counts[`${state.counted}_per_cell`];

/** @param {number} index */
const largestCount = (index) =>
  state.run.functions[index].grid?.[state.counted].reduce((a, b) => Math.max(a, b), 0) ?? 0;

/** @type {Painter} */
function painter(plane, index) {
  const { grid, min } = state.run.functions[index];
  const range = state.countRange;
  const most = new Float64Array(plane.pixels.length).fill(-1);
  const isMarked = new Uint8Array(plane.pixels.length);
  if (grid) {
    forEachCell(
      min.map(() => 0),
      grid.size,
      (bin, place) => {
        if (!grid.loads[place] && !grid.stores[place]) return;
        const amount = grid[state.counted][place];
        plane.cover(
          bin.map((at, axis) => min[axis] + at * grid.bin[axis]),
          grid.bin,
          (square) => {
            most[square] = Math.max(most[square], amount);
            if (range && amount >= range[0] && amount <= range[1]) isMarked[square] = 1;
          },
        );
      },
    );
  }
  const largest = largestCount(index);
  most.forEach((amount, square) => {
    if (amount < 0) return;
    plane.pixels[square] = pixel(range ? (isMarked[square] ? PAINT.marked : PAINT.touched) : heat(amount / largest));
  });
  return {
    describe: (square) => (most[square] < 0 ? "Untouched" : `Most ${state.counted} of a cell: ${count(most[square])}`),
  };
}

/** @param {number} index */
function caption(index) {
  const bin = state.run.functions[index].grid?.bin ?? [];
  return [
    !state.countRange && heatLegend(state.counted === "stores" ? "Stores" : "Loads", 0, largestCount(index)),
    bin.some((cells) => cells > 1) && hint(`Shows the largest count in each bin of ${bin.join(" × ")} cells.`),
  ];
}

export function redundancyView() {
  const counts = chosenCounts();
  const { counted, countRange } = state;
  const title = counted === "stores" ? "Stores" : "Loads";
  const reached = countIn(perCell(counts), [1, Infinity]);
  const selected = countRange ? countIn(perCell(counts), countRange) : 0;
  /** @type {[typeof counted, string][]} */
  const options = [
    ["stores", "Stores"],
    ["loads", "Loads"],
  ];
  return [
    toolbar(
      functionChoice(),
      choice("Count", options, counted, (kind) => update({ counted: kind, countRange: null })),
      logToggle(),
    ),
    tiles([
      [title, count(counts[counted]), `to ${plural(reached, "cell")}`],
      [`${title} per cell`, decimal(counts[counted] / reached), "1 means no repeats"],
      ["Repeats", count(counts[counted] - reached), `${percent(1 - reached / counts[counted])} of all ${counted}`],
      countRange && ["Selected cells", count(selected), `with ${interval(countRange)} ${counted}`],
    ]),
    card(
      `Cells by number of ${counted}`,
      histogram({
        series: chosenSeries(perCell),
        across: `${title} of one cell`,
        up: "Cells",
        selected: countRange,
        select: (range) => update({ countRange: range }),
      }),
      hint("Click a bar, or drag over several, to highlight its cells."),
    ),
    countRange &&
      gridLegend([
        ["Selected cells", PAINT.marked],
        ["Other accessed cells", PAINT.touched],
      ]),
    gridPanels({ painter, scope: "trace", only: state.function, caption }),
    cellHistory(),
  ];
}
