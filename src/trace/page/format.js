// Numbers and names as text. The report is in English whatever the browser's locale.

import { iteratorsOf } from "./figures.js";
/** @import {Cell, Run} from "./figures.js" */

const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const rough = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });
const short = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

/** @param {(value: number) => string} format @returns {(value: number | null | undefined) => string} */
const orDash = (format) => (value) => (typeof value === "number" && Number.isFinite(value) ? format(value) : "–");

export const count = orDash(whole.format);
export const decimal = orDash(rough.format);
export const compact = orDash(short.format);
export const ratio = orDash((value) => value.toFixed(2));
export const times = orDash((factor) => `${rough.format(factor)}×`);
export const percent = orDash((share) => `${(100 * share).toFixed(share > 0 && share < 0.0995 ? 1 : 0)}%`);

/** The unit that suits a time. @param {number} time @returns {[perSecond: number, name: string]} */
export const timeUnit = (time) => (time >= 1 ? [1, "s"] : time >= 1e-3 ? [1e3, "ms"] : [1e6, "µs"]);

export const seconds = orDash((time) =>
  time ? `${rough.format(time * timeUnit(time)[0])} ${timeUnit(time)[1]}` : "0",
);

export const bytes = orDash((size) => {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, size)) / 10));
  return `${rough.format(size / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
});

/** @param {number} number @param {string} one */
export const plural = (number, one, many = `${one}s`) => `${count(number)} ${number === 1 ? one : many}`;

/** @param {number[]} range Both ends are included. */
export const interval = ([low, high]) =>
  low === high ? count(low) : high === Infinity ? `${count(low)} or more` : `${count(low)} to ${count(high)}`;

/** @param {Run} run @param {Cell} cell */
export const cellName = (run, cell) => `${run.functions[cell.function].name}(${cell.at.join(", ")})`;

/** A strand by its iterators' values, or in a collection by its id. @param {Run} run @param {number | undefined} id */
export function strandName(run, id) {
  if (id === undefined) return "–";
  let rest = id;
  const values = iteratorsOf(run)
    .reverse()
    .map(([first, last]) => {
      const position = rest % (last - first + 1);
      rest = Math.floor(rest / (last - first + 1));
      return first + position;
    });
  return values.reverse().join(", ") || `${id}`;
}

/** A file's name as one word that a shell leaves alone, and that is no option. @param {string} name */
export function shellWord(name) {
  const path = name.startsWith("-") ? `./${name}` : name;
  return /^[\w./+,:@%-]+$/.test(path) ? path : `'${path.replaceAll("'", "'\\''")}'`;
}
