// The controls and boxes that views are built from.

import { clamp, div, html, span } from "./dom.js";
/** @import {Child, Children} from "./dom.js" */

/** @param {Child} content @param {() => void} onclick @param {string} [label] For a button that shows a symbol. */
export const button = (content, onclick, label) =>
  html("button", { type: "button", onclick, "aria-label": label ?? null, title: label ?? null }, content);

/** @param {Child} content @param {() => void} onclick */
export const link = (content, onclick) => html("button", { type: "button", class: "link", onclick }, content);

/** @template T @param {string} label @param {[T, string][]} options @param {T} value @param {(value: T) => void} choose */
export function choice(label, options, value, choose) {
  const list = options.map(([each, text]) => html("option", { selected: each === value }, text));
  const select = html("select", { "aria-label": label }, list);
  select.onchange = () => choose(options[select.selectedIndex][0]);
  return html("label", {}, label, select);
}

/** @param {string} label @param {boolean} checked @param {(checked: boolean) => void} set */
export function toggle(label, checked, set) {
  const box = html("input", { type: "checkbox", checked, "aria-label": label, onchange: () => set(box.checked) });
  return html("label", { class: "toggle" }, box, span("name", label));
}

/** A whole number from 0 up; `set` gets null if the field is left empty.
 * @param {string} label @param {number | null} value @param {(value: number | null) => void} set */
export function numberField(label, value, set) {
  const field = html("input", { type: "number", min: 0, value, "aria-label": label });
  field.onchange = () => set(field.value === "" ? null : Math.max(0, Math.round(field.valueAsNumber)));
  return html("label", {}, label, field);
}

/** @param {Children} controls */
export const toolbar = (...controls) => div("toolbar", controls);

/** @param {string} title @param {Children} content */
export const card = (title, ...content) =>
  html("section", { class: "card", "aria-label": title }, html("h3", {}, title), content);

/** @param {Children} text */
export const hint = (...text) => html("p", { class: "hint" }, text);

/** @param {string} text */
export const code = (text) => html("code", {}, text);

/** Headline figures. @param {([label: string, value: string, detail?: string] | null | false)[]} figures */
export const tiles = (figures) =>
  html(
    "dl",
    { class: "tiles" },
    figures.map(
      (figure) =>
        figure &&
        div("tile", html("dt", {}, figure[0]), html("dd", {}, figure[1]), html("dd", { class: "hint" }, figure[2])),
    ),
  );

/** @param {string} colour */
export const swatch = (colour) => html("span", { class: "swatch", style: { background: colour } });

/** @param {{name: string, colour: string}[]} entries */
export const legend = (entries) =>
  div(
    "legend",
    entries.map(({ name, colour }) => span("entry", swatch(colour), span("name", name))),
  );

/** A bar beside its figure. @param {number} share @param {string} text @param {string} [colour] */
export function meter(share, text, colour = "var(--series-0)") {
  const bar = html("span", { style: { width: `${100 * clamp(share || 0, 0, 1)}%`, background: colour } });
  return span("meter", span("figure", text), span("track", bar));
}

/** The first `texts` columns are text, and the rest figures. @param {string[]} headings @param {Children[]} rows */
export function table(headings, rows, texts = 1) {
  /** @param {"th" | "td"} tag @param {Children} cells */
  const row = (tag, cells) =>
    html(
      "tr",
      {},
      cells.map((cell, column) => html(tag, { class: column < texts ? "text" : null }, cell)),
    );
  const body = html(
    "tbody",
    {},
    rows.map((cells) => row("td", cells)),
  );
  return div("scroller", html("table", {}, html("thead", {}, row("th", headings)), body));
}

/** Stands in for a view that has no data. @param {string} title @param {Children} remedy */
export const nothing = (title, ...remedy) => div("nothing", html("h3", {}, title), html("p", {}, remedy));
