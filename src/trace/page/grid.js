// Draws one plane of a function, with rulers, and lets the user pan, zoom and pick cells.

import { nearestAccess, wholeBox } from "./cells.js";
import { clamp, div, drawPixels, html, pointerShare, span } from "./dom.js";
import { axisName } from "./figures.js";
import { arrowKeys, keys, onDrag, onHover, onZoom } from "./gestures.js";
import { Plane } from "./plane.js";
import { state, update } from "./state.js";
/** @import {Box} from "./cells.js" */
/** @import {Layout} from "./plane.js" */

/**
 * Prepares to paint a plane of a function. `paint` is called again whenever the current event changes.
 * @typedef {(plane: Plane, index: number) => {paint?: () => void, describe: (square: number) => string}} Painter
 */

const THINNEST = 36;
const FEWEST_CELLS = 4;

/** Moves a region to start at `low` on one axis, inside the function.
 * @param {Box} region @param {Box} whole @param {number} axis @param {number} low @param {number} extent */
function place(region, whole, axis, low, extent) {
  region.low[axis] = clamp(Math.round(low), whole.low[axis], whole.high[axis] - extent);
  region.high[axis] = region.low[axis] + extent;
}

/** @param {Box} region @param {Box} whole @param {number[]} axes @param {number} factor Below 1 zooms in.
 * @param {number[]} [fixed] The point that stays put, as shares of the plane. */
export function zoomRegion(region, whole, axes, factor, fixed = [0.5, 0.5]) {
  const longest = Math.max(...axes.map((axis) => region.high[axis] - region.low[axis]));
  const side = Math.max(FEWEST_CELLS, (factor < 1 ? Math.floor : Math.ceil)(longest * factor));
  axes.forEach((axis, at) => {
    const old = region.high[axis] - region.low[axis];
    const extent = Math.min(side, factor < 1 ? old : whole.high[axis] - whole.low[axis]);
    place(region, whole, axis, region.low[axis] + fixed[at] * (old - extent), extent);
  });
}

/** @param {CanvasRenderingContext2D} context @param {Plane} plane @param {number[]} size @param {number[] | null} picked */
function drawOverlay(context, plane, size, picked) {
  const [width, height] = [size[0] / plane.width, size[1] / plane.height];
  /** @param {number} square */
  const cornerOf = (square) => [(square % plane.width) * width, Math.floor(square / plane.width) * height];
  context.fillStyle = "rgb(0 0 0 / 30%)";
  for (let x = 1; width >= 7 && x < plane.width; x++) context.fillRect(Math.round(x * width), 0, 1, size[1]);
  for (let y = 1; height >= 7 && y < plane.height; y++) context.fillRect(0, Math.round(y * height), size[0], 1);
  Object.assign(context, { fillStyle: "white", strokeStyle: "white", textAlign: "center", textBaseline: "middle" });
  context.font = `${Math.min(13, 0.75 * width)}px sans-serif`;
  for (const [square, label] of Math.min(width, height) >= 11 ? plane.labels : []) {
    const [x, y] = cornerOf(square);
    context.fillText(String(label), x + width / 2 + 0.5, y + height / 2 + 1, width - 2);
  }
  if (!picked) return;
  context.lineWidth = 2;
  plane.cover(picked, undefined, (square) => {
    const [x, y] = cornerOf(square);
    const margin = width < 7 ? 4 : 0;
    context.strokeRect(x - margin, y - margin, width + 2 * margin, height + 2 * margin);
  });
}

/** @param {number} index Of the function. @param {Layout} layout @param {Painter} painter
 * @param {() => void} moved Called when the user has changed the region. */
export function grid(index, layout, painter, moved) {
  const func = state.run.functions[index];
  const whole = wholeBox(func);
  const { axes, region } = layout;
  const names = axes.map((axis) => axisName(func, axis));
  const canvas = html("canvas", { tabindex: 0, role: "img", "aria-label": `${func.name} by ${names.join(" and ")}` });
  const rulers = [div("ruler across"), div("ruler down")];
  let plane = new Plane(whole, layout, 1);
  /** @type {ReturnType<Painter>} */
  let painting;
  let size = [0, 0];

  function repaint() {
    painting.paint?.();
    const picked = state.cell?.function === index ? state.cell.at : null;
    drawOverlay(drawPixels(canvas, plane.image, size), plane, size, picked);
  }

  function rebuild() {
    plane = new Plane(whole, layout, state.gridSide);
    painting = painter(plane, index);
    const scale = state.gridSide / Math.max(...plane.extent);
    size = plane.extent.map((extent) => Math.max(THINNEST, Math.round(extent * scale)));
    axes.forEach((axis, at) => {
      const name = plane.bin[at] > 1 ? `${names[at]} (${plane.bin[at]} to a pixel)` : names[at];
      rulers[at].replaceChildren(
        span("", `${region.low[axis]}`),
        span("name", name),
        span("", `${region.high[axis] - 1}`),
      );
    });
    repaint();
  }

  /** @param {number} factor @param {number[]} [fixed] */
  function zoom(factor, fixed) {
    zoomRegion(region, whole, axes, factor, fixed);
    moved();
  }

  /** @param {number[]} shares */
  function pick(shares) {
    const { box } = plane.locate(shares);
    update({ cell: { function: index, at: nearestAccess(state.run, index, box, state.cursor) ?? box.low } });
  }

  /** @param {number[]} offsets */
  function movePick(...offsets) {
    if (state.cell?.function !== index) return pick([0.5, 0.5]);
    const at = [...state.cell.at];
    axes.forEach((axis, shown) => {
      at[axis] = clamp(at[axis] + offsets[shown], whole.low[axis], whole.high[axis] - 1);
      const extent = plane.extent[shown];
      place(region, whole, axis, clamp(region.low[axis], at[axis] - extent + 1, at[axis]), extent);
    });
    update({ cell: { function: index, at } });
  }

  /** @type {number[] | null} */
  let grabbed = null;
  onDrag(canvas, {
    click: (event) => pick(pointerShare(canvas, event)),
    drop: () => (grabbed = null),
    move: (from, to) => {
      const low = (grabbed ??= [...region.low]);
      const shift = [(from.clientX - to.clientX) / size[0], (from.clientY - to.clientY) / size[1]];
      axes.forEach((axis, at) =>
        place(region, whole, axis, low[axis] + shift[at] * plane.extent[at], plane.extent[at]),
      );
      moved();
    },
  });
  onZoom(canvas, (factor, event) => zoom(factor, pointerShare(canvas, event)));
  onHover(canvas, (event) => {
    const { square, box } = plane.locate(pointerShare(canvas, event));
    const ranges = box.low.map((low, axis) => (box.high[axis] > low + 1 ? `${low}…${box.high[axis] - 1}` : low));
    return [`${func.name}(${ranges.join(", ")})`, painting.describe(square)];
  });
  canvas.onkeydown = keys({
    ...arrowKeys(movePick),
    "+": () => zoom(0.5),
    "-": () => zoom(2),
    Escape: () => update({ cell: null }),
  });
  return { element: div("grid", rulers, canvas), rebuild, repaint };
}
