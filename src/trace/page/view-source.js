// Source: the program, with the cost and lane occupancy of each line.

import { div, html, span } from "./dom.js";
import { eventsOf } from "./figures.js";
import { count, decimal, percent, plural } from "./format.js";
import { lacksLines } from "./missing.js";
import { onMount, state, update } from "./state.js";
import { code, link, meter, toolbar } from "./widgets.js";
/** @import {Children} from "./dom.js" */
/** @import {Line} from "./figures.js" */

const KEYWORDS =
  `bool const continue create_array create_collection die else field foreach function if image in initially
  input int kernel new output print real return stabilize start strand string tensor update var vec2 vec3 vec4`.split(
    /\s+/,
  );
const TOKEN = new RegExp(String.raw`(//.*|/\*[^]*?(?:\*/|(?![^])))|("(?:[^"\\\n]|\\.)*")|\b(${KEYWORDS.join("|")})\b`);
const TOKEN_CLASSES = ["", "comment", "string", "keyword"];

/** The lines of a program, with comments, strings and keywords set off. @param {string} text */
function colouredLines(text) {
  /** @type {Children[]} */
  const lines = [[]];
  text
    .replace(/\n$/, "")
    .split(TOKEN)
    .forEach((part, at) => {
      const kind = TOKEN_CLASSES[at % TOKEN_CLASSES.length];
      part?.split("\n").forEach((piece, breaks) => {
        if (breaks) lines.push([]);
        lines[lines.length - 1].push(kind ? span(kind, piece) : piece);
      });
    });
  return lines;
}

/** @param {number} number @param {Line | undefined} figures */
function details(number, figures) {
  const hasEvents = eventsOf(state.run).some(({ line }) => line === number);
  const showLog = () => update({ view: "log", logOnlyLine: true, logOnlyCell: false, logOp: "", logFunction: -1 });
  if (!figures) return span("hint", "No code of this line was seen to run.");
  return toolbar(
    span("", `Run by ${plural(figures.executions, "vector")} with ${plural(figures.live, "live lane")} in all.`),
    figures.probes > 0 &&
      span("", `${plural(figures.probes, "probe")}, of which ${count(figures.repeated)} repeat a position.`),
    hasEvents && link("Show its accesses in the log", showLog),
  );
}

export function sourceView() {
  const { run } = state;
  const lanes = run.parallelism?.lanes ?? 1;
  const byNumber = new Map(run.lines.map((line) => [line.line, line]));
  const dearest = run.lines.reduce((most, { cost }) => Math.max(most, cost), 0);
  const hasProbes = run.lines.some(({ probes }) => probes);
  /** @type {[string, (line: Line) => Children[number]][]} */
  const all = [
    ["Cost", ({ cost }) => meter(cost / dearest, percent(cost), "var(--series-1)")],
    [
      `Live lanes of ${lanes}`,
      ({ occupancy }) => meter(occupancy, (occupancy * lanes).toFixed(1), occupancy < 0.5 ? "var(--bad)" : undefined),
    ],
    ["Step (voxels)", ({ step_voxels }) => (step_voxels === null ? "" : decimal(step_voxels))],
  ];
  const columns = all.slice(0, !run.lines.length ? 0 : hasProbes ? 3 : 2);

  /** @param {string} kind @param {Children[number]} content */
  const remark = (kind, content) =>
    html(
      "tr",
      { class: "remark" },
      html("td", { colspan: columns.length + 1 }),
      html("td", { class: "text" }, div(kind, content)),
    );
  const rows = colouredLines(run.source?.text ?? "").map((tokens, at) => {
    const number = at + 1;
    const figures = byNumber.get(number);
    const isSelected = number === state.line;
    const select = () => getSelection()?.isCollapsed !== false && update({ line: isSelected ? null : number });
    const label = figures
      ? html("button", { class: "link", "aria-label": `Line ${number}` }, `${number}`)
      : `${number}`;
    const row = html(
      "tr",
      { class: isSelected ? "line selected" : "line", onclick: select },
      columns.map(([, cell]) => html("td", {}, figures && cell(figures))),
      html("td", { class: "number" }, label),
      html("td", { class: "text code" }, tokens),
    );
    if (isSelected) onMount(() => row.scrollIntoView({ block: "nearest" }));
    const findings = run.findings.filter(({ line }) => line === number);
    return [
      row,
      findings.map(({ text }) => remark("note warning", text)),
      isSelected && remark("details", details(number, figures)),
    ];
  });
  const headings = [
    ...columns.map(([name]) => html("th", {}, name)),
    html("th", {}, "Line"),
    html("th", { class: "text" }, code(run.source?.name ?? "")),
  ];
  return [
    lacksLines(run),
    div("card source", html("table", {}, html("thead", {}, html("tr", {}, headings)), html("tbody", {}, rows))),
  ];
}
