// Draws the tracks of a timeline on a canvas, and lets the user zoom and pan.

import { roundStep } from "./axes.js";
import { clamp, clearCanvas, div, html } from "./dom.js";
import { timeUnit } from "./format.js";
import { keys, onDrag, onHover, onZoom } from "./gestures.js";
import { onMount, state } from "./state.js";

/**
 * @typedef {object} Bar
 * @property {number} start
 * @property {number} end
 * @property {string} colour The name of a CSS variable.
 * @property {number} [filled] The share of the track's height that it takes.
 * @property {string} [label]
 * @property {() => string[]} describe
 * @property {() => void} [select]
 */
/** @typedef {{name: string, bars: Bar[]}} Track Later bars cover earlier ones. */

const GUTTER = 92;
const RIGHT = 16;
const AXIS = 40;
const SHORTEST = 1e-7;

/** @param {CanvasRenderingContext2D} context @param {number[]} range @param {(time: number) => number} x
 * @param {number} bottom @param {(name: string) => string} colour */
function drawAxis(context, [from, to], x, bottom, colour) {
  const [perSecond, unit] = timeUnit(to);
  const step = roundStep(to - from, Math.max(2, (x(to) - x(from)) / 90));
  const decimals = Math.max(0, -Math.floor(Math.log10(step * perSecond) + 1e-9));
  context.textAlign = "center";
  for (let tick = Math.ceil(from / step); tick * step <= to; tick++) {
    context.fillStyle = colour("--rule");
    context.fillRect(Math.round(x(tick * step)), 0, 1, bottom + 4);
    context.fillStyle = colour("--muted");
    context.fillText((tick * step * perSecond).toFixed(decimals), x(tick * step), bottom + 14);
  }
  context.fillText(`Time since the start (${unit})`, (x(from) + x(to)) / 2, bottom + 32);
}

/** @param {Track[]} tracks @param {number} seconds The timeline's length. @param {number[] | null} marked A stretch of it. */
export function timelineChart(tracks, seconds, marked) {
  const row = tracks.length > 24 ? 16 : 30;
  const bottom = tracks.length * row;
  const canvas = html("canvas", { tabindex: 0, role: "img", "aria-label": "Tracks of the compiler and the workers" });
  const element = div("timeline", canvas);
  const length = Math.max(seconds, SHORTEST);
  const range = () => state.timeRange ?? [0, length];
  let width = 1;
  /** @param {number} time */
  const x = (time) => GUTTER + (width * (time - range()[0])) / (range()[1] - range()[0]);
  /** @param {MouseEvent} event */
  const timeAt = (event) =>
    range()[0] +
    (range()[1] - range()[0]) * clamp((event.clientX - canvas.getBoundingClientRect().left - GUTTER) / width, 0, 1);

  /** @param {number[] | null} band */
  function draw(band = marked) {
    width = Math.max(1, element.clientWidth - GUTTER - RIGHT);
    const context = clearCanvas(canvas, [GUTTER + width + RIGHT, bottom + AXIS]);
    const style = getComputedStyle(canvas);
    /** @type {Record<string, string>} */
    const known = {};
    const colour = (/** @type {string} */ name) => (known[name] ??= style.getPropertyValue(name));
    const [from, to] = range();
    Object.assign(context, { font: `11px ${style.fontFamily}`, textBaseline: "middle" });
    drawAxis(context, range(), x, bottom, colour);
    context.textAlign = "left";
    tracks.forEach(({ name, bars }, track) => {
      const middle = (track + 0.5) * row;
      context.fillStyle = colour("--text");
      context.fillText(name, 0, middle, GUTTER - 8);
      for (const bar of bars) {
        if (bar.end < from || bar.start > to) continue;
        const left = Math.round(x(Math.max(bar.start, from)));
        const extent = Math.round(x(Math.min(bar.end, to))) - left;
        const height = (row - 6) * (bar.filled ?? 1);
        context.fillStyle = colour(bar.colour);
        context.fillRect(left, (track + 1) * row - 3 - height, extent > 12 ? extent - 1 : extent || 0.5, height);
        if (!bar.label || extent < 16 || context.measureText(bar.label).width > extent - 8) continue;
        context.fillStyle = colour("--on-series");
        context.fillText(bar.label, left + 4, middle);
      }
    });
    if (!band || Math.max(...band) < from || Math.min(...band) > to) return;
    const [left, right] = band.map((time) => x(clamp(time, from, to)));
    Object.assign(context, { fillStyle: colour("--band"), strokeStyle: colour("--text") });
    context.fillRect(left, 0, right - left, bottom);
    context.strokeRect(left, 0.5, right - left, bottom - 1);
  }

  /** @param {number} from @param {number} to */
  function show(from, to) {
    const extent = clamp(to - from, SHORTEST, length);
    const start = clamp(from, 0, length - extent);
    state.timeRange = [start, start + extent];
    draw();
  }
  /** @param {number} factor Below 1 zooms in. */
  const zoom = (factor, fixed = (range()[0] + range()[1]) / 2) =>
    show(fixed - (fixed - range()[0]) * factor, fixed + (range()[1] - fixed) * factor);
  /** @param {number} share */
  const pan = (share) =>
    show(.../** @type {[number, number]} */ (range().map((time) => time + share * (range()[1] - range()[0]))));
  /** @param {MouseEvent} event */
  function barAt(event) {
    const bars = tracks[Math.floor((event.clientY - canvas.getBoundingClientRect().top) / row)]?.bars;
    const [time, slack] = [timeAt(event), (range()[1] - range()[0]) / width];
    return bars?.findLast(({ start, end }) => start - slack <= time && time <= end + slack);
  }

  onMount(() => draw());
  onHover(canvas, (event) => barAt(event)?.describe() ?? null);
  onZoom(canvas, (factor, event) => zoom(factor, timeAt(event)));
  onDrag(canvas, {
    move: (from, to) => draw([timeAt(from), timeAt(to)]),
    drop: (from, to) =>
      timeAt(from) === timeAt(to)
        ? draw()
        : show(Math.min(timeAt(from), timeAt(to)), Math.max(timeAt(from), timeAt(to))),
    click: (event) => barAt(event)?.select?.(),
  });
  canvas.onkeydown = keys({
    "+": () => zoom(0.5),
    "-": () => zoom(2),
    ArrowLeft: () => pan(-0.2),
    ArrowRight: () => pan(0.2),
    Escape: () => show(0, length),
  });
  return { element, zoom, show };
}
