// Dependencies: what the picked cell was computed from, and what was computed from it.

import { cellHistory } from "./cell-history.js";
import { PAINT, mix, pixel } from "./colours.js";
import { eventsOf } from "./figures.js";
import { cellName, count } from "./format.js";
import { gridLegend, gridPanels, paintTouched } from "./grid-panel.js";
import { ancestorsOf, descendantsOf } from "./lineage.js";
import { state } from "./state.js";
import { card, hint, table } from "./widgets.js";
/** @import {TraceEvent} from "./figures.js" */
/** @import {Relatives} from "./lineage.js" */
/** @import {Plane} from "./plane.js" */

/** Starts from a store near the current event that other functions feed, so that the view has something to show. */
function defaultCell() {
  const events = eventsOf(state.run);
  /** @param {TraceEvent} event */
  const isFed = (event) => event.parents?.some((parent) => events[parent].function !== event.function);
  const store =
    events.findLast((event, index) => index <= state.cursor && isFed(event)) ??
    events.find(isFed) ??
    events.find(({ op }) => op === "store");
  return store ? { function: store.function, at: store.at[0] } : null;
}

/** @param {string} relation @param {Relatives} relatives */
const summaryRows = (relation, relatives) =>
  relatives.flatMap((cells, index) => {
    /** @type {number[]} */
    const sizes = [];
    for (const { generation } of cells.values()) sizes[generation] = (sizes[generation] ?? 0) + 1;
    return sizes.flatMap((size, generation) => [
      [relation, state.run.functions[index].name, count(generation), count(size)],
    ]);
  });

export function dependenciesView() {
  const { run } = state;
  const cell = (state.cell ??= defaultCell());
  if (!cell) return [hint("The events in this page include no store, so nothing depends on anything.")];
  const families = [
    { name: "Ancestor", colour: PAINT.load, relatives: ancestorsOf(run, cell) },
    { name: "Descendant", colour: PAINT.store, relatives: descendantsOf(run, cell) },
  ];

  /** @param {Plane} plane @param {number} index */
  const painter = (plane, index) => {
    /** @type {Map<number, string>} */
    const roles = new Map();
    paintTouched(plane, index);
    for (const { name, colour, relatives } of families) {
      for (const { at, generation } of relatives[index].values()) {
        plane.cover(at, undefined, (square) => {
          if (generation >= (plane.labels.get(square) ?? Infinity)) return;
          plane.labels.set(square, generation);
          plane.pixels[square] = pixel(mix(colour, PAINT.untouched, Math.min(0.45, 0.15 * (generation - 1))));
          roles.set(square, `${name}, generation ${generation}`);
        });
      }
    }
    if (cell.function === index) {
      plane.cover(cell.at, undefined, (square) => {
        plane.labels.delete(square);
        plane.pixels[square] = pixel(PAINT.picked);
        roles.set(square, "The picked cell");
      });
    }
    return { describe: (/** @type {number} */ square) => roles.get(square) ?? "Unrelated" };
  };

  const rows = families.flatMap(({ name, relatives }) => summaryRows(`${name}s`, relatives));
  return [
    gridLegend([
      ["Picked cell", PAINT.picked],
      ["Ancestors", PAINT.load],
      ["Descendants", PAINT.store],
      ["Other accessed cells", PAINT.touched],
    ]),
    gridPanels({ painter, scope: "window" }),
    card(
      `Relatives of ${cellName(run, cell)}`,
      rows.length
        ? table(["Relation", "Function", "Generation", "Cells"], rows, 2)
        : hint("None among the events in this page."),
    ),
    cellHistory(),
  ];
}
