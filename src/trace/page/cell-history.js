// The events of the picked cell.

import { historyOf } from "./cells.js";
import { span } from "./dom.js";
import { cellName, count, decimal, plural, strandName } from "./format.js";
import { eventNumber, opBadge } from "./playback.js";
import { state, update } from "./state.js";
import { card, hint, link, table, toolbar } from "./widgets.js";

const MOST_ROWS = 200;

/** @param {number[] | null} [marked] The range of reuse distances to highlight. */
export function cellHistory(marked = null) {
  const { run, cell } = state;
  if (!cell) return hint("Click a cell to list its events. Drag a grid to pan it, and zoom with Ctrl and the wheel.");
  const history = historyOf(run, cell);
  const hasStrands = run.producer === "diderot";
  /** @param {number | undefined} distance */
  const gap = (distance) => {
    if (distance === undefined || distance < 0) return distance ? "first touch" : "";
    return span(marked && distance >= marked[0] && distance <= marked[1] ? "marked" : "", count(distance));
  };
  const rows = history
    .slice(0, MOST_ROWS)
    .map(({ index, event, lane, distance }) => [
      link(eventNumber(index), () => update({ view: "execution", cursor: index })),
      opBadge(event.op),
      gap(distance),
      event.values ? decimal(event.values[lane]) : "",
      ...(hasStrands
        ? [strandName(run, event.strands?.[lane]), count(event.steps?.[lane] ?? event.step), count(event.line)]
        : []),
    ]);
  const [loads, stores] = ["load", "store"].map((op) =>
    plural(history.filter(({ event }) => event.op === op).length, op),
  );
  return card(
    `Events of ${cellName(run, cell)}`,
    toolbar(
      span("summary", `${loads} and ${stores} among the events in this page.`),
      state.view !== "dependencies" && link("Dependencies", () => update({ view: "dependencies" })),
      link("Show in the log", () =>
        update({ view: "log", logOnlyCell: true, logOnlyLine: false, logOp: "", logFunction: -1 }),
      ),
      link("Clear", () => update({ cell: null })),
    ),
    rows.length > 0 &&
      table(
        ["Event", "Operation", "Reuse distance", "Value", ...(hasStrands ? ["Strand", "Step", "Line"] : [])],
        rows,
        2,
      ),
    history.length > MOST_ROWS && hint(`These are the first ${MOST_ROWS}; the log has all.`),
  );
}
