// Scales, and the frame that all charts share.

import { svg } from "./dom.js";
import { compact } from "./format.js";

/**
 * @typedef {object} Scale
 * @property {(value: number) => number} share Where a value lies on the axis, from 0 to 1.
 * @property {(share: number) => number} value
 * @property {[value: number, label: string][]} ticks
 */

/** The round step that cuts a length into at most `parts`. @param {number} length @param {number} parts */
export function roundStep(length, parts) {
  const power = 10 ** Math.floor(Math.log10(length / parts));
  return power * ([1, 2, 5].find((factor) => factor * power * parts >= length) ?? 10);
}

/** From 0 to a round number that is `largest` or more. @param {number} largest @returns {Scale} */
export function linearScale(largest, format = compact, smallestStep = 1) {
  const step = Math.max(smallestStep, roundStep(largest || 1, 5));
  const steps = Math.max(1, Math.ceil(largest / step));
  return {
    share: (value) => value / (steps * step),
    value: (share) => share * steps * step,
    ticks: Array.from({ length: steps + 1 }, (_, at) => [at * step, format(at * step)]),
  };
}

/** Logarithmic from 1 up, with room for 0 below. @param {number} largest @param {number} base @returns {Scale} */
export function logScale(largest, base, format = compact) {
  const powers = Math.max(1, Math.ceil(Math.log(largest || 1) / Math.log(base)));
  const stride = Math.ceil(powers / 9);
  const values = Array.from({ length: Math.floor(powers / stride) + 1 }, (_, at) => base ** (at * stride));
  return {
    share: (value) => (value < 1 ? value : 1 + Math.log(value) / Math.log(base)) / (powers + 1),
    value: (share) => (share * (powers + 1) < 1 ? 0 : base ** (share * (powers + 1) - 1)),
    ticks: [0, ...values].map((value) => [value, format(value)]),
  };
}

export const CHART_HEIGHT = 208;
const MARGIN = { left: 62, right: 22, top: 10, bottom: 44 };

/**
 * Draws the grid lines, ticks and titles of a chart.
 * @param {SVGSVGElement} root @param {Scale} across @param {Scale} up @param {string} acrossTitle @param {string} upTitle
 */
export function drawFrame(root, across, up, acrossTitle, upTitle) {
  const width = Math.max(1, root.clientWidth - MARGIN.left - MARGIN.right);
  const height = CHART_HEIGHT - MARGIN.top - MARGIN.bottom;
  const x = (/** @type {number} */ value) => MARGIN.left + width * across.share(value);
  const y = (/** @type {number} */ value) => MARGIN.top + height * (1 - up.share(value));
  const bottom = MARGIN.top + height;
  for (const [value, label] of up.ticks) {
    root.append(
      svg("path", { class: value ? "rule" : "axis", d: `M${MARGIN.left} ${y(value)}h${width}` }),
      svg("text", { x: MARGIN.left - 8, y: y(value) + 4, "text-anchor": "end" }, label),
    );
  }
  let free = -Infinity;
  for (const [value, label] of across.ticks) {
    const half = 3.6 * label.length + 4;
    if (x(value) - half < free) continue;
    free = x(value) + half;
    root.append(
      svg("path", { class: "axis", d: `M${x(value)} ${bottom}v4` }),
      svg("text", { x: x(value), y: bottom + 17, "text-anchor": "middle" }, label),
    );
  }
  root.append(
    svg("text", { class: "title", x: MARGIN.left + width / 2, y: CHART_HEIGHT - 6 }, acrossTitle),
    svg("text", { class: "title", transform: `translate(12 ${MARGIN.top + height / 2}) rotate(-90)` }, upTitle),
  );
  /** @param {MouseEvent} event */
  const valueAt = (event) => {
    const share = (event.clientX - root.getBoundingClientRect().left - MARGIN.left) / width;
    return across.value(Math.max(0, Math.min(1 - 1e-9, share)));
  };
  return { x, y, top: MARGIN.top, height, right: MARGIN.left + width, valueAt };
}
