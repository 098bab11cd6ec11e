// Colours of grids and maps, which are the same in both themes. The red and green differ for colour-blind eyes too.

/** @typedef {[number, number, number]} Rgb */

/** @type {Record<string, Rgb>} */
export const PAINT = {
  untouched: [16, 19, 26],
  allocate: [40, 92, 176],
  load: [0, 158, 115],
  store: [222, 78, 42],
  free: [104, 110, 122],
  touched: [52, 59, 74],
  picked: [72, 150, 255],
  marked: [255, 196, 54],
};

/** @type {Rgb[]} */
const RAMP = [
  [44, 36, 102],
  [40, 104, 160],
  [38, 166, 146],
  [150, 208, 88],
  [252, 234, 110],
];

/** @param {Rgb} from @param {Rgb} to @param {number} share */
export const mix = (from, to, share) =>
  /** @type {Rgb} */ (from.map((channel, at) => Math.round(channel + (to[at] - channel) * share)));

/** @param {Rgb} colour */
export const lighter = (colour) => mix(colour, [255, 255, 255], 0.6);

/** From dark at 0 to light at 1. @param {number} share */
export function heat(share) {
  const position = Math.max(0, Math.min(1, share || 0)) * (RAMP.length - 1);
  const stop = Math.min(RAMP.length - 2, Math.floor(position));
  return mix(RAMP[stop], RAMP[stop + 1], position - stop);
}

/** @param {Rgb} colour */
export const css = (colour) => `rgb(${colour.join(" ")})`;

export const HEAT_GRADIENT = `linear-gradient(to right, ${RAMP.map(css).join(", ")})`;

/** An opaque pixel of an ImageData, on a little-endian machine. @param {Rgb} colour */
export const pixel = ([red, green, blue]) => (red | (green << 8) | (blue << 16) | (255 << 24)) >>> 0;

/** The colour of a chart's series, which follows the theme. @param {number} index */
export const seriesColour = (index) => `var(--series-${index % 8})`;
