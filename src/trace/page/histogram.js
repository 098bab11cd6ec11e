// A bar chart of histograms, in which a bar or a range of bars can be selected.

import { CHART_HEIGHT, drawFrame, linearScale, logScale } from "./axes.js";
import { div, svg } from "./dom.js";
import { compact, count, interval } from "./format.js";
import { keys, onDrag, onHover } from "./gestures.js";
import { onMount, state } from "./state.js";
import { hint, legend } from "./widgets.js";
/** @import {Histogram} from "./figures.js" */

/**
 * @typedef {object} HistogramOptions
 * @property {{name: string, colour: string, bins: Histogram}[]} series
 * @property {string} across
 * @property {string} up
 * @property {boolean} [sideBySide] Otherwise the series are stacked.
 * @property {number[] | null} [selected]
 * @property {(range: number[] | null) => void} [select]
 */

const LINEAR_UP_TO = 48;

/** The values of each bar: one each, or four bars to a doubling. @param {number} largest */
function barRanges(largest) {
  const ranges = [];
  for (let low = 0; low <= Math.max(largest, 7); ) {
    const width = largest <= LINEAR_UP_TO || low < 8 ? 1 : 2 ** (Math.floor(Math.log2(low)) - 2);
    ranges.push([low, low + width - 1]);
    low += width;
  }
  return ranges;
}

/** @param {Histogram} bins @param {number[][]} ranges */
function barHeights(bins, ranges) {
  const heights = ranges.map(() => 0);
  for (const [low, , amount] of bins) heights[ranges.findLastIndex(([first]) => first <= low)] += amount;
  return heights;
}

/** @param {SVGSVGElement} root @param {HistogramOptions} options */
function draw(root, { series, across, up, sideBySide, selected, select }) {
  const largest = Math.max(...series.map(({ bins }) => bins.at(-1)?.[1] ?? 0));
  const ranges = barRanges(largest);
  const heights = series.map(({ bins }) => barHeights(bins, ranges));
  const tops = ranges.map((_, bar) =>
    heights.reduce((top, each) => (sideBySide ? Math.max(top, each[bar]) : top + each[bar]), 0),
  );
  const isLinear = largest <= LINEAR_UP_TO;
  const isLabelled = (/** @type {number} */ low) => isLinear || !low || Number.isInteger(Math.log2(low));
  const frame = drawFrame(
    root,
    {
      share: (bar) => bar / ranges.length,
      value: (share) => Math.floor(share * ranges.length),
      ticks: ranges.flatMap(([low], bar) =>
        isLabelled(low) ? [[bar + 0.5, low < 1e4 ? count(low) : compact(low)]] : [],
      ),
    },
    state.logCounts ? logScale(Math.max(...tops), 10) : linearScale(Math.max(...tops)),
    isLinear ? across : `${across}; bars widen at each doubling`,
    up,
  );
  const band = svg("rect", { class: "band", y: frame.top, height: frame.height });
  root.append(band);
  const step = frame.x(1) - frame.x(0);
  const gap = Math.max(0.5, step * 0.08);
  const width = Math.max(0.5, (step - 2 * gap) / (sideBySide ? series.length : 1));
  const isSelected = ranges.map(([low, high]) => !!selected && high >= selected[0] && low <= selected[1]);
  ranges.forEach((range, bar) => {
    const group = svg("g", {
      role: "img",
      "aria-label": `${interval(range)}: ${heights.map((each) => each[bar]).join(", ")}`,
    });
    group.classList.toggle("faded", !!selected && !isSelected[bar]);
    let base = 0;
    series.forEach(({ colour }, index) => {
      const amount = heights[index][bar];
      if (!amount) return;
      const height = Math.max(1.5, frame.y(base) - frame.y(base + amount));
      const x = frame.x(bar) + gap + (sideBySide ? index * width : 0);
      group.append(svg("rect", { x, y: frame.y(base) - height, width, height, style: { fill: colour } }));
      if (!sideBySide) base += amount;
    });
    if (tops[bar]) root.append(group);
  });
  onHover(root, (event) => {
    const bar = frame.valueAt(event);
    const shown = series.flatMap(({ name }, index) =>
      heights[index][bar] ? `${name}: ${count(heights[index][bar])}` : [],
    );
    return [`${across}: ${interval(ranges[bar])}`, ...shown];
  });
  if (!select) return;

  /** @param {number[]} bars */
  const showBand = (...bars) => {
    band.setAttribute("x", String(frame.x(Math.min(...bars))));
    band.setAttribute("width", String(step * (Math.abs(bars[1] - bars[0]) + 1)));
  };
  /** @param {number[]} bars */
  const selectBars = (...bars) => select([ranges[Math.min(...bars)][0], ranges[Math.max(...bars)][1]]);
  const [first, last] = [isSelected.indexOf(true), isSelected.lastIndexOf(true)];
  if (first >= 0) showBand(first, last);
  onDrag(root, {
    move: (from, to) => showBand(frame.valueAt(from), frame.valueAt(to)),
    drop: (from, to) => selectBars(frame.valueAt(from), frame.valueAt(to)),
    click: (event) =>
      first === last && first === frame.valueAt(event) ? select(null) : selectBars(frame.valueAt(event)),
  });
  /** @param {number} bar @param {number} anchor @param {KeyboardEvent} event */
  const moveTo = (bar, anchor, event) => {
    if (bar >= 0) selectBars(bar, event.shiftKey && anchor >= 0 ? anchor : bar);
  };
  root.onkeydown = keys({
    ArrowRight: (event) =>
      moveTo(
        tops.findIndex((top, bar) => top && bar > last),
        first,
        event,
      ),
    ArrowLeft: (event) =>
      moveTo(
        tops.findLastIndex((top, bar) => top && (first < 0 || bar < first)),
        last,
        event,
      ),
    Escape: () => select(null),
  });
}

/** @param {HistogramOptions} options */
export function histogram(options) {
  const series = options.series.filter(({ bins }) => options.sideBySide || bins.length);
  if (!series.some(({ bins }) => bins.length)) return hint("There is nothing to count.");
  const root = svg("svg", {
    class: options.select ? "chart selectable" : "chart",
    height: CHART_HEIGHT,
    role: "group",
    "aria-label": `${options.up} by ${options.across.toLowerCase()}`,
    tabindex: options.select ? 0 : null,
  });
  onMount(() => draw(root, { ...options, series }));
  return div("", legend(series), root);
}
