// The visible part of a function, flattened onto two of its axes: what a grid's painter paints on.

import { PAINT, pixel } from "./colours.js";
/** @import {Box} from "./cells.js" */

/**
 * @typedef {object} Layout
 * @property {number[]} axes Across and down; a function of one axis has only the first.
 * @property {(number | null)[]} slice For each axis that is not shown, one position, or null to see through them all.
 * @property {Box} region On the axes that are shown.
 * @property {boolean} hasSecondGrid
 */

export class Plane {
  /** @param {Box} whole @param {Layout} layout @param {number} side Beyond this many cells, they share squares. */
  constructor(whole, { axes, slice, region }, side) {
    this.axes = axes;
    /** @type {Box} */
    this.box = {
      low: whole.low.map((low, axis) => (axes.includes(axis) ? region.low[axis] : (slice[axis] ?? low))),
      high: whole.high.map((high, axis) => (axes.includes(axis) ? region.high[axis] : (slice[axis] ?? high - 1) + 1)),
    };
    this.extent = [0, 1].map((at) => (at < axes.length ? region.high[axes[at]] - region.low[axes[at]] : 1));
    /** Cells to a square, across and down. */
    this.bin = this.extent.map((extent) => Math.ceil(extent / side));
    this.width = Math.ceil(this.extent[0] / this.bin[0]);
    this.height = Math.ceil(this.extent[1] / this.bin[1]);
    this.image = new ImageData(this.width, this.height);
    this.pixels = new Uint32Array(this.image.data.buffer).fill(pixel(PAINT.untouched));
    /** Numbers to write on squares. @type {Map<number, number>} */
    this.labels = new Map();
  }

  /** Visits the squares that a box of cells covers.
   * @param {number[]} corner @param {number[] | undefined} size @param {(square: number) => void} visit */
  cover(corner, size, visit) {
    const { low, high } = this.box;
    let [left, right, top, bottom] = [0, 0, 0, 0];
    for (let axis = 0; axis < low.length; axis++) {
      const first = Math.max(corner[axis], low[axis]) - low[axis];
      const last = Math.min(corner[axis] + (size ? size[axis] : 1), high[axis]) - 1 - low[axis];
      if (first > last) return;
      if (axis === this.axes[0]) [left, right] = [Math.floor(first / this.bin[0]), Math.floor(last / this.bin[0])];
      if (axis === this.axes[1]) [top, bottom] = [Math.floor(first / this.bin[1]), Math.floor(last / this.bin[1])];
    }
    for (let y = top; y <= bottom; y++) for (let x = left; x <= right; x++) visit(y * this.width + x);
  }

  /** @param {number[]} corner @param {number[] | undefined} size @param {number} colour A pixel. */
  paint(corner, size, colour) {
    this.cover(corner, size, (square) => (this.pixels[square] = colour));
  }

  /** The square at a point, and the cells behind it. @param {number[]} shares Across and down, from 0 to 1. */
  locate(shares) {
    const position = [Math.floor(shares[0] * this.width), Math.floor(shares[1] * this.height)];
    const box = { low: [...this.box.low], high: [...this.box.high] };
    this.axes.forEach((axis, at) => {
      box.low[axis] += position[at] * this.bin[at];
      box.high[axis] = Math.min(box.high[axis], box.low[axis] + this.bin[at]);
    });
    return { square: position[1] * this.width + position[0], box };
  }
}
