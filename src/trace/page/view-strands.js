// Strands: a map of the steps that each took, beside the output that they made.

import { heat, pixel } from "./colours.js";
import { clamp, div, drawPixels, html, pointerShare, span } from "./dom.js";
import { iteratorsOf } from "./figures.js";
import { plural, shellWord } from "./format.js";
import { arrowKeys, keys, onDrag, onHover } from "./gestures.js";
import { heatLegend } from "./heat-legend.js";
import { onMount, state, update } from "./state.js";
import { button, card, code, hint } from "./widgets.js";
/** @import {StepMap} from "./figures.js" */

/** The strand at a point of the map, as `--follow` names it. @param {StepMap} map @param {number[]} point */
function strandAt(map, [x, y]) {
  const ranges = iteratorsOf(state.run);
  if (ranges.length < 2) return `${(ranges[0]?.[0] ?? 0) + y * map.bin[1] + x * map.bin[0]}`;
  const values = ranges.map(([first, last]) => first + Math.floor((last - first + 1) / 2));
  const [[top], [left]] = ranges.slice(-2);
  return [...values.slice(0, -2), top + y * map.bin[1], left + x * map.bin[0]].join(",");
}

/** @param {StepMap} map */
function rulers(map) {
  const ranges = iteratorsOf(state.run).reverse();
  const labels =
    ranges.length > 1
      ? ["column", "row"].map((name, axis) => [ranges[axis][0], name, ranges[axis][1]])
      : [
          [strandAt(map, [0, 0]), "strand", strandAt(map, [map.size[0] - 1, 0])],
          ["", "wrapped into rows", ""],
        ];
  return labels.map(([first, name, last], axis) =>
    div(axis ? "ruler down" : "ruler across", span("", `${first}`), span("name", `${name}`), span("", `${last}`)),
  );
}

/** @param {StepMap} map @param {number[]} point */
const stepsAt = (map, [x, y]) => plural(map.values[y * map.size[0] + x], "step");

/** Both pictures cover the same strands, so they share the pointer and the picked one.
 * @param {StepMap} map @param {ImageData} image @param {string} label */
function picture(map, image, label) {
  const canvas = html("canvas", { class: "picture", tabindex: 0, role: "img", "aria-label": label });
  const frame = div("grid", rulers(map), canvas);
  /** @param {MouseEvent} event */
  const pointAt = (event) => pointerShare(canvas, event).map((share, axis) => Math.floor(share * map.size[axis]));
  onMount(() => {
    const room = Math.min(400, (frame.parentElement?.clientWidth ?? 0) - 60);
    const extents = map.size.map((size, axis) => (iteratorsOf(state.run).length > 1 ? size * map.bin[axis] : size));
    const size = extents.map((extent) => Math.max(36, Math.round((extent * room) / Math.max(...extents))));
    const context = drawPixels(canvas, image, size);
    if (!state.strand) return;
    const [x, y] = state.strand.map((at, axis) => ((at + 0.5) * size[axis]) / map.size[axis]);
    context.arc(x, y, 7, 0, 2 * Math.PI);
    Object.assign(context, { strokeStyle: "black", lineWidth: 4 }).stroke();
    Object.assign(context, { strokeStyle: "white", lineWidth: 2 }).stroke();
  });
  onHover(canvas, (event) => [`Strand ${strandAt(map, pointAt(event))}`, stepsAt(map, pointAt(event))]);
  onDrag(canvas, { click: (event) => update({ strand: pointAt(event) }) });
  canvas.onkeydown = keys(
    arrowKeys((...offsets) => {
      const from = state.strand ?? map.size.map((size) => size >> 1);
      update({ strand: from.map((at, axis) => clamp(at + offsets[axis], 0, map.size[axis] - 1)) });
    }),
  );
  return frame;
}

/** @param {StepMap} map */
function stepImage(map) {
  const image = new ImageData(map.size[0], map.size[1]);
  new Uint32Array(image.data.buffer).set(map.values.map((steps) => pixel(heat(steps / map.largest))));
  return image;
}

/** @param {StepMap} map @param {number[]} point */
function followCard(map, point) {
  const command = code(`diderot run --follow ${strandAt(map, point)} ${shellWord(state.run.source?.name ?? "FILE")}`);
  // Frames may be refused the clipboard; the command is then left selected.
  const copy = () => {
    getSelection()?.selectAllChildren(command);
    document.execCommand("copy");
  };
  return card(
    `Strand ${strandAt(map, point)} took ${stepsAt(map, point)}`,
    div("command", command, button("Copy", copy)),
    hint("This replays it step by step. Add the inputs and options of the traced run."),
  );
}

export function strandsView() {
  const map = /** @type {StepMap} */ (state.run.steps);
  const { thumbnail } = state.run;
  const longest = map.values.indexOf(map.largest);
  const point = (state.strand ??= [Math.max(0, longest) % map.size[0], Math.floor(Math.max(0, longest) / map.size[0])]);
  const output = () => {
    if (!thumbnail)
      return card("Output", hint("The trace has no picture of an output. Only a grid of strands gives one."));
    const bytes = Uint8ClampedArray.from(atob(thumbnail.rgba), (byte) => byte.charCodeAt(0));
    return card(`Output: ${thumbnail.name}`, picture(map, new ImageData(bytes, thumbnail.size[0]), "The output"));
  };
  return [
    div(
      "columns pictures",
      card("Steps per strand", picture(map, stepImage(map), "Map of steps"), heatLegend("Steps", 0, map.largest)),
      output(),
    ),
    followCard(map, point),
  ];
}
