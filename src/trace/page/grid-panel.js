// A panel for each function: its grids, and the choice of axes, slice and zoom.

import { accessedBox, isAccess, wholeBox } from "./cells.js";
import { PAINT, css, pixel } from "./colours.js";
import { div, html, span } from "./dom.js";
import { axisName, eventsOf } from "./figures.js";
import { grid, zoomRegion } from "./grid.js";
import { onMount, onSeek, state, update } from "./state.js";
import { button, choice, hint, legend, toggle, toolbar } from "./widgets.js";
/** @import {Rgb} from "./colours.js" */
/** @import {Child} from "./dom.js" */
/** @import {Func} from "./figures.js" */
/** @import {Painter} from "./grid.js" */
/** @import {Layout, Plane} from "./plane.js" */

/**
 * @typedef {object} PanelOptions
 * @property {Painter} painter
 * @property {"window" | "trace"} scope What the painter shows. Views of the same scope share axes and zoom.
 * @property {number} [only] The one function to show, or -1.
 * @property {(index: number) => Child} [caption]
 */

/** @param {number} index @param {PanelOptions["scope"]} scope @returns {Layout} */
function layoutOf(index, scope) {
  const func = state.run.functions[index];
  const layout = state.layouts.get(`${scope} ${index}`) ?? {
    axes: [0, 1].slice(0, func.extent.length),
    slice: func.extent.map(() => null),
    region: scope === "window" ? accessedBox(state.run, index) : wholeBox(func),
    hasSecondGrid: false,
  };
  state.layouts.set(`${scope} ${index}`, layout);
  return layout;
}

/** @param {Func} func @param {Layout} layout @param {number} at 0 for across, or 1 for down. */
function axisChoice(func, { axes }, at) {
  /** @type {[number, string][]} */
  const options = func.extent.map((_, axis) => [axis, axisName(func, axis)]);
  return choice(at ? "Down" : "Across", options, axes[at], (axis) => {
    if (axes[1 - at] === axis) axes[1 - at] = axes[at];
    axes[at] = axis;
    update();
  });
}

/** Its lowest position stands for all slices. @param {Func} func @param {Layout} layout @param {number} axis
 * @param {() => void} changed */
function sliceSlider(func, { slice }, axis, changed) {
  const all = func.min[axis] - 1;
  const shown = html("output", {}, String(slice[axis] ?? "all"));
  const label = `Slice at ${axisName(func, axis)}`;
  const range = { min: all, max: all + func.extent[axis], value: slice[axis] ?? all };
  const slider = html("input", { type: "range", "aria-label": label, ...range });
  slider.oninput = () => {
    slice[axis] = slider.valueAsNumber === all ? null : slider.valueAsNumber;
    shown.textContent = String(slice[axis] ?? "all");
    changed();
  };
  return html("label", { class: "slice" }, label, slider, shown);
}

/** @param {number} index @param {PanelOptions} options */
function panel(index, { painter, scope, caption }) {
  const func = state.run.functions[index];
  const layout = layoutOf(index, scope);
  const others = [...func.extent.keys()].filter((axis) => !layout.axes.includes(axis));
  const second = { ...layout, axes: [...others, layout.axes[1]].slice(0, 2), slice: func.extent.map(() => null) };
  const rebuild = () => grids.forEach((each) => each.rebuild());
  const grids = (layout.hasSecondGrid ? [layout, second] : [layout]).map((each) => grid(index, each, painter, rebuild));
  onMount(rebuild);
  onSeek(() => grids.forEach((each) => each.repaint()));
  /** @param {number} factor */
  const zoom = (factor) => () => {
    zoomRegion(layout.region, wholeBox(func), layout.axes, factor);
    rebuild();
  };
  /** @param {() => Layout["region"]} box */
  const show = (box) => () => {
    Object.assign(layout.region, box());
    rebuild();
  };
  const addSecond = (/** @type {boolean} */ isOn) => {
    layout.hasSecondGrid = isOn;
    update();
  };
  const zoomButtons = div(
    "joined",
    button("+", zoom(0.5), "Zoom in"),
    button("−", zoom(2), "Zoom out"),
    scope === "window" &&
      button(
        "Fit",
        show(() => accessedBox(state.run, index)),
      ),
    button(
      "All",
      show(() => wholeBox(func)),
    ),
  );
  const title = div(
    "heading",
    html("h3", { title: func.name }, func.name),
    span("hint", `${func.kind}, ${func.extent.join(" × ")}`),
  );
  return html(
    "section",
    { class: "card panel", "aria-label": func.name },
    html("header", {}, title, zoomButtons),
    div(
      "planes",
      grids.map(({ element }) => element),
    ),
    caption && div("caption", caption(index)),
    layout.axes.length > 1 &&
      toolbar(
        [0, 1].map((at) => axisChoice(func, layout, at)),
        others.length > 0 && toggle("Second grid", layout.hasSecondGrid, addSecond),
      ),
    others.map((axis) => sliceSlider(func, layout, axis, rebuild)),
  );
}

/** Shades the cells that the window accesses. @param {Plane} plane @param {number} index Of the function. */
export function paintTouched(plane, index) {
  const colour = pixel(PAINT.touched);
  for (const event of eventsOf(state.run)) {
    if (event.function === index && isAccess(event))
      for (const corner of event.at) plane.paint(corner, event.size, colour);
  }
}

/** @param {[name: string, colour: Rgb][]} entries */
export const gridLegend = (entries) => legend(entries.map(([name, colour]) => ({ name, colour: css(colour) })));

/** @param {PanelOptions} options */
export function gridPanels(options) {
  const { functions } = state.run;
  const only = options.only ?? -1;
  const shown = only >= 0 ? [only] : [...functions.keys()].filter((index) => !state.hidden.has(index));
  const switches = functions.map(({ name }, index) =>
    toggle(name, !state.hidden.has(index), (isOn) => {
      state.hidden[isOn ? "delete" : "add"](index);
      update();
    }),
  );
  /** @type {[number, string][]} */
  const sizes = [
    [192, "Small"],
    [256, "Medium"],
    [512, "Large"],
  ];
  return [
    toolbar(
      choice("Grid size", sizes, state.gridSide, (gridSide) => update({ gridSide })),
      only < 0 && switches,
    ),
    div(
      "panels",
      shown.map((index) => panel(index, options)),
    ),
    !shown.length && hint("All functions are hidden."),
  ];
}
