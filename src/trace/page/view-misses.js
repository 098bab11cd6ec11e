// Cache misses: the loads that miss an LRU cache, for every capacity.

import { seriesColour } from "./colours.js";
import { missesAt } from "./figures.js";
import { bytes, count, percent, plural } from "./format.js";
import { LINE_BYTES, chosenCounts, functionChoice, missChart, unitChoice, unitName } from "./measures.js";
import { state, update } from "./state.js";
import { card, hint, link, meter, numberField, table, tiles, toolbar } from "./widgets.js";

export function missesView() {
  const { run, unit, capacity } = state;
  const { loads, reuse } = chosenCounts();
  const misses = missesAt(reuse[unit], capacity);
  const enough = reuse[unit].misses.at(-1)?.[0] ?? 0;
  /** @param {number} size */
  const sizeText = (size) => (unit === "line" ? `cache lines, ${bytes(size * LINE_BYTES)}` : "cells");
  const curve = {
    name: run.functions[state.function]?.name ?? "All together",
    colour: seriesColour(Math.max(0, state.function)),
    reuse: reuse[unit],
  };
  const rows = run.functions.flatMap((func, index) => {
    const missed = missesAt(func.reuse[unit], capacity);
    const name = link(func.name, () => update({ function: index }));
    const rate = meter(missed / func.loads, percent(missed / func.loads));
    return func.loads ? [[name, count(func.loads), count(func.reuse[unit].first), count(missed), rate]] : [];
  });
  return [
    toolbar(
      functionChoice(),
      unitChoice(),
      numberField("Capacity", capacity, (size) => update({ capacity: size ?? 0 })),
    ),
    tiles([
      ["Misses", count(misses), `${percent(misses / loads)} of ${plural(loads, "load")}`],
      ["Capacity", count(capacity), sizeText(capacity)],
      ["First touches", count(reuse[unit].first), "miss in any cache"],
      ["Enough for all reuse", count(enough), sizeText(enough)],
    ]),
    card(
      "Misses against capacity",
      missChart([curve], (size) => update({ capacity: size })),
      toolbar(
        hint("Click to choose a capacity. All functions share the one cache."),
        link("Show the loads that miss", () => update({ view: "locality", distanceRange: [capacity, Infinity] })),
      ),
    ),
    card(
      `By function, with ${plural(capacity, unitName())}`,
      table(["Function", "Loads", "First touches", "Misses", "Miss rate"], rows),
    ),
  ];
}
