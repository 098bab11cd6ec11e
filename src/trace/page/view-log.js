// Log: the window's events as a table. Only the rows in sight exist.

import { touches } from "./cells.js";
import { clamp, fill, html } from "./dom.js";
import { eventsOf } from "./figures.js";
import { cellName, count, decimal, interval, plural, strandName } from "./format.js";
import { keys } from "./gestures.js";
import { eventNumber, eventPlace, lineLink, opBadge, playback } from "./playback.js";
import { onSeek, seek, state, update } from "./state.js";
import { choice, hint, link, toggle, toolbar } from "./widgets.js";
/** @import {Child} from "./dom.js" */
/** @import {TraceEvent} from "./figures.js" */

const ROW_HEIGHT = 26;
const ROWS = 17;

/** @param {TraceEvent} event */
function distances(event) {
  const known = event.distances?.filter((distance) => distance >= 0);
  if (!known?.length) return known ? "first touch" : "";
  return interval([known.reduce((a, b) => Math.min(a, b)), known.reduce((a, b) => Math.max(a, b))]);
}

/** @typedef {[heading: string, width: string, cell: (event: TraceEvent, index: number) => Child]} Column */

/** @type {Column[]} */
const COLUMNS = [
  ["Event", "84px", (_, index) => eventNumber(index)],
  ["Operation", "88px", (event) => opBadge(event.op)],
  ["Function", "minmax(70px, 1fr)", (event) => state.run.functions[event.function].name],
  ["First lane at", "minmax(176px, 2fr)", eventPlace],
  ["Lanes", "48px", (event) => count(event.at.length)],
  ["Value", "70px", (event) => (event.values ? decimal(event.values[0]) : "")],
  ["Reuse distance", "minmax(110px, 1fr)", distances],
];

/** @type {Column[]} */
const STRAND_COLUMNS = [
  ["Strand", "76px", (event) => strandName(state.run, event.strands?.[0])],
  ["Step", "48px", (event) => count(event.step)],
  ["Worker", "54px", (event) => count(event.worker)],
  ["Source", "64px", (event) => lineLink(event.line)],
];

/** @param {TraceEvent} event */
const passesFilters = (event) =>
  (!state.logOp || event.op === state.logOp) &&
  (state.logFunction < 0 || event.function === state.logFunction) &&
  (!state.logOnlyLine || !state.line || event.line === state.line) &&
  (!state.logOnlyCell || !state.cell || touches(event, state.cell));

/** @param {number} matches */
function filters(matches) {
  const { run, cell, line } = state;
  /** @type {[string, string][]} */
  const ops = ["", "load", "store", "allocate", "free"].map((op) => [op, op || "All"]);
  /** @type {[number, string][]} */
  const functions = run.functions.map(({ name }, index) => [index, name]);
  return toolbar(
    choice("Operation", ops, state.logOp, (logOp) => update({ logOp })),
    choice("Function", [[-1, "All"], ...functions], state.logFunction, (logFunction) => update({ logFunction })),
    cell && toggle(`Only ${cellName(run, cell)}`, state.logOnlyCell, (logOnlyCell) => update({ logOnlyCell })),
    !!line && toggle(`Only line ${line}`, state.logOnlyLine, (logOnlyLine) => update({ logOnlyLine })),
    html("span", { class: "summary" }, plural(matches, "event")),
    link("Show on the grids", showOnGrids),
  );
}

function showOnGrids() {
  const event = eventsOf(state.run)[state.cursor];
  state.hidden.delete(event.function);
  update({ view: "execution", cell: { function: event.function, at: event.at[0] } });
}

export function logView() {
  const events = eventsOf(state.run);
  const matches = [...events.keys()].filter((index) => passesFilters(events[index]));
  const columns = state.run.producer === "diderot" ? [...COLUMNS, ...STRAND_COLUMNS] : COLUMNS;
  const gridTemplateColumns = columns.map(([, width]) => width).join(" ");
  const headings = columns.map(([heading]) => html("div", { role: "columnheader" }, heading));
  const body = html("div", { class: "rows", role: "rowgroup", style: { height: `${matches.length * ROW_HEIGHT}px` } });
  const log = html(
    "div",
    { class: "card log", role: "grid", "aria-label": "Events", "aria-rowcount": matches.length + 1, tabindex: 0 },
    html("div", { class: "row head", role: "row", style: { gridTemplateColumns } }, headings),
    body,
  );
  log.style.maxHeight = `${(ROWS + 1) * ROW_HEIGHT + 2}px`;

  /** @param {number} index @param {number} position */
  const row = (index, position) =>
    html(
      "div",
      {
        class: "row",
        role: "row",
        "aria-rowindex": position + 2,
        "aria-selected": String(index === state.cursor),
        style: { gridTemplateColumns, top: `${position * ROW_HEIGHT}px` },
        onclick: () => seek(index),
      },
      columns.map(([, , cell]) => html("div", { role: "gridcell" }, cell(events[index], index))),
    );
  let first = -1;
  const firstInSight = () => Math.floor(log.scrollTop / ROW_HEIGHT);
  function drawRows() {
    first = firstInSight();
    fill(
      body,
      matches.slice(first, first + ROWS + 2).map((index, offset) => row(index, first + offset)),
    );
  }
  const position = () => matches.findLastIndex((index) => index <= state.cursor);
  log.onscroll = () => first !== firstInSight() && drawRows();
  onSeek(() => {
    const top = position() * ROW_HEIGHT;
    const nearest = clamp(log.scrollTop, top - (ROWS - 2) * ROW_HEIGHT, top);
    const isFar = Math.abs(nearest - log.scrollTop) > 2 * ROW_HEIGHT;
    log.scrollTop = isFar ? top - (ROWS >> 1) * ROW_HEIGHT : nearest;
    drawRows();
  });
  /** @param {number} rows */
  const move = (rows) => () => matches.length && seek(matches[clamp(position() + rows, 0, matches.length - 1)]);
  log.onkeydown = keys({
    ArrowUp: move(-1),
    ArrowDown: move(1),
    PageUp: move(-ROWS),
    PageDown: move(ROWS),
    Home: move(-Infinity),
    End: move(Infinity),
  });
  return [
    playback(),
    filters(matches.length),
    matches.length ? log : hint("No event in this page passes these filters."),
  ];
}
