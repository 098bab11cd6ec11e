// Locality: how much else is touched between one use of a cell and the next.

import { cellHistory } from "./cell-history.js";
import { cellsPerLane, forEachCell } from "./cells.js";
import { PAINT, heat, pixel } from "./colours.js";
import { countIn, eventsOf } from "./figures.js";
import { count, interval, percent } from "./format.js";
import { gridLegend, gridPanels, paintTouched } from "./grid-panel.js";
import { heatLegend } from "./heat-legend.js";
import { histogram } from "./histogram.js";
import { chosenCounts, chosenSeries, functionChoice, logToggle, unitChoice, unitName } from "./measures.js";
import { state, update } from "./state.js";
import { card, hint, link, numberField, tiles, toolbar } from "./widgets.js";
/** @import {Histogram} from "./figures.js" */
/** @import {Painter} from "./grid.js" */

/** @param {number} index Of the function. */
const largestDistance = (index) => state.run.functions[index].reuse.element.largest ?? 0;

/** @param {number} index */
const caption = (index) => !state.distanceRange && heatLegend("Distance, log scale", 0, largestDistance(index));

/** @type {Painter} */
function painter(plane, index) {
  const [from, to] = state.distanceRange ?? [Infinity, Infinity];
  const marked = pixel(PAINT.marked);
  const longest = new Float64Array(plane.pixels.length).fill(-1);
  let distance = 0;
  /** @param {number} square */
  const visit = (square) => {
    longest[square] = Math.max(longest[square], distance);
    if (distance >= from && distance <= to) plane.pixels[square] = marked;
  };
  paintTouched(plane, index);
  for (const event of eventsOf(state.run)) {
    const { distances } = event;
    if (event.function !== index || !distances) continue;
    const cells = cellsPerLane(event);
    event.at.forEach((corner, lane) =>
      forEachCell(corner, event.size, (at, place) => {
        distance = distances[lane * cells + place];
        if (distance >= 0) plane.cover(at, undefined, visit);
      }),
    );
  }
  const largest = Math.log1p(largestDistance(index));
  longest.forEach((most, square) => {
    if (most >= 0 && !state.distanceRange) plane.pixels[square] = pixel(heat(Math.log1p(most) / largest));
  });
  return {
    describe: (square) => (longest[square] < 0 ? "Not reused" : `Largest reuse distance: ${count(longest[square])}`),
  };
}

/** The bin that holds the middle value. @param {Histogram} bins */
function medianBin(bins) {
  let left = countIn(bins, [0, Infinity]) / 2;
  return bins.find(([, , amount]) => (left -= amount) <= 0);
}

function rangeFields() {
  const [from, to] = state.distanceRange ?? [null, Infinity];
  /** @param {number | null} low @param {number | null} high */
  const set = (low, high) =>
    update({ distanceRange: low === null && high === null ? null : [low ?? 0, high ?? Infinity] });
  const end = to === Infinity ? null : to;
  return toolbar(
    hint("Drag over the bars to highlight cells, or give distances"),
    numberField("From", from, (low) => set(low, end)),
    numberField("To", end, (high) => set(from, high)),
    from !== null && link("Misses at this distance", () => update({ view: "misses", capacity: from })),
  );
}

export function localityView() {
  const { loads, reuse } = chosenCounts();
  const { first, largest, distances } = reuse[state.unit];
  const range = state.distanceRange;
  const selected = range ? countIn(distances, range) : 0;
  const median = medianBin(distances);
  const grids = () => [
    range &&
      gridLegend([
        ["Loaded at a selected distance", PAINT.marked],
        ["Other accessed cells", PAINT.touched],
      ]),
    gridPanels({ painter, scope: "window", only: state.function, caption }),
    cellHistory(range),
  ];
  return [
    toolbar(functionChoice(), unitChoice(), logToggle()),
    tiles([
      ["Loads", count(loads), `${count(first)} are first touches`],
      ["Median distance", count(median?.[0]), `${unitName()}s`],
      ["Largest distance", count(largest), `${unitName()}s`],
      range && ["Selected loads", count(selected), `${percent(selected / loads)}, at distance ${interval(range)}`],
    ]),
    card(
      "Loads by reuse distance",
      histogram({
        series: chosenSeries((counts) => counts.reuse[state.unit].distances),
        across: `Reuse distance (${unitName()}s)`,
        up: "Loads",
        selected: range,
        select: (distanceRange) => update({ distanceRange }),
      }),
      rangeFields(),
    ),
    state.unit === "element"
      ? grids()
      : hint("Events carry their distances in cells. Choose that unit to see them on the grids."),
  ];
}
