// The legend of a map that is coloured by a count.

import { HEAT_GRADIENT } from "./colours.js";
import { div, html } from "./dom.js";
import { count } from "./format.js";

/** @param {string} title @param {number} low @param {number} high */
export const heatLegend = (title, low, high) =>
  div(
    "legend heat",
    `${title}: ${count(low)}`,
    html("span", { class: "ramp", style: { background: HEAT_GRADIENT } }),
    count(high),
  );
