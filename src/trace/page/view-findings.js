// Findings: what is wrong, in words, each with a way to its evidence; then the run at a glance.

import { div, html, span } from "./dom.js";
import { hasAccesses } from "./figures.js";
import { bytes, count, decimal, percent, plural, ratio, seconds } from "./format.js";
import { notes } from "./missing.js";
import { state, update } from "./state.js";
import { button, card, hint, link, table, tiles } from "./widgets.js";
/** @import {Finding} from "./figures.js" */

/** For each kind: its title, and the view that shows why. @type {Map<string, [string, Partial<typeof state>]>} */
const KINDS = new Map([
  ["occupancy", ["Idle lanes", { view: "parallelism" }]],
  ["undersampling", ["Undersampling", { view: "source" }]],
  ["imbalance", ["Imbalance", { view: "parallelism" }]],
  ["barrier", ["Barriers", { view: "parallelism" }]],
  ["repeated-probes", ["Repeated probes", { view: "redundancy", counted: "loads", countRange: null }]],
  ["recomputation", ["Recomputation", { view: "redundancy", counted: "stores", countRange: [2, Infinity] }]],
  ["locality", ["Locality", { view: "misses", unit: "line", capacity: 512 }]],
  ["compile-time", ["Compile time", { view: "timeline", timeRange: null }]],
]);

/** @param {Finding} finding */
function findingItem(finding) {
  const [title, evidence] = KINDS.get(finding.kind) ?? [finding.kind, null];
  const { line } = finding;
  const show = () => update(line ? { view: "source", line } : { ...evidence, function: finding.function ?? -1 });
  return html(
    "li",
    {},
    span("kind", title),
    html("p", {}, finding.text),
    !!(line || evidence) && button(line ? `Show line ${line}` : "Show evidence", show),
  );
}

function functionTable() {
  const rows = state.run.functions.map((func, index) => [
    link(func.name, () => update({ view: "redundancy", function: index, countRange: null })),
    `${func.kind}, ${func.extent.join(" × ")}`,
    ...[func.cells, func.loads, func.stores, func.reuse.element.largest].map(count),
  ]);
  return table(["Function", "Kind", "Cells touched", "Loads", "Stores", "Largest reuse distance"], rows, 2);
}

export function findingsView() {
  const { run } = state;
  const sums = run.parallelism;
  const settings = Object.entries(run.settings ?? {}).map(([name, value]) => html("code", {}, `${name}=${value}`));
  return [
    notes(run, []),
    run.findings.length
      ? html("ol", { class: "card findings" }, run.findings.map(findingItem))
      : card("Nothing stands out", hint("No figure in this trace passes the threshold for a finding.")),
    tiles([
      sums && ["Run time", seconds(sums.run_seconds), `after ${seconds(sums.compile_seconds)} compiling`],
      sums && ["Strands", count(sums.strands), `took ${plural(sums.work, "step")}`],
      sums && [
        "Lane occupancy",
        percent(sums.occupancy),
        `${decimal(sums.occupancy * sums.lanes)} of ${sums.lanes} lanes live`,
      ],
      sums && ["Imbalance", ratio(sums.imbalance), `over ${plural(sums.workers, "worker")}`],
      ["Events", count(run.events), `in a trace of ${bytes(run.bytes)}`],
      !sums && ["Cell accesses", count(run.accesses), `to ${plural(run.functions.length, "function")}`],
    ]),
    hasAccesses(run) && card("Functions", functionTable()),
    settings.length > 0 && card("Settings", div("toolbar", settings)),
    run.notes.length > 0 &&
      card(
        "What is sampled or left out",
        html(
          "ul",
          {},
          run.notes.map(({ text }) => html("li", {}, text)),
        ),
      ),
  ];
}
