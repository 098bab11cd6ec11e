// The page's frame: its header, its tabs, and the current view.

import { div, fill, html, span } from "./dom.js";
import { runs } from "./figures.js";
import { arrowKeys, keys, tooltip } from "./gestures.js";
import { notes } from "./missing.js";
import { choicesFor, onMount, start, state, update } from "./state.js";
import { runLabel } from "./view-comparison.js";
import { VIEWS } from "./views.js";
import { button, choice, hint } from "./widgets.js";
/** @import {Run} from "./figures.js" */
/** @import {View} from "./views.js" */

const header = html("header", { class: "top" });
const tabs = html("nav", { role: "tablist", "aria-label": "Views" });
const main = html("main", { role: "tabpanel" });
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
// A notebook's frame has no address of its own to keep the view in.
const ownsAddress = window.top === window;
let isDark = prefersDark.matches;
let shownView = "";

/** @param {boolean} dark */
function setTheme(dark) {
  isDark = dark;
  update();
}

function fillHeader() {
  const { run } = state;
  /** @type {[Run, string][]} */
  const options = runs.map((each, index) => [each, runLabel(index)]);
  const title = run.source?.name ?? run.name;
  document.title = `${title} – trace`;
  fill(
    header,
    html("h1", {}, title),
    span("badge", run.producer === "halide" ? "Halide trace" : "Diderot trace"),
    !run.complete && span("badge warning", "Cut short"),
    span("spacer"),
    runs.length > 1
      ? choice("Run", options, run, (other) => update(choicesFor(other)))
      : run.source && span("hint", run.name),
    button(isDark ? "Light" : "Dark", () => setTheme(!isDark), "Switch theme"),
  );
}

/** @param {View} view */
function tab(view) {
  const isCurrent = view.id === state.view;
  const findings = view.id === "findings" ? state.run.findings.length : 0;
  const props = {
    role: "tab",
    class: view.lacks?.(state.run) ? "empty" : null,
    "aria-label": view.title,
    "aria-selected": String(isCurrent),
    tabindex: isCurrent ? 0 : -1,
    onclick: () => update({ view: view.id }),
  };
  return [
    view.group && div("group", view.group),
    html("button", props, view.title, findings > 0 && span("badge warning", `${findings}`)),
  ];
}

/** Building replaces every element. Returns a function that focuses the successor of the one that has the focus now. */
function rememberFocus() {
  /** @param {Element} element */
  const nameOf = (element) => `${element.tagName} ${element.getAttribute("aria-label") ?? element.textContent}`;
  const focusable = () =>
    /** @type {HTMLElement[]} */ ([...document.querySelectorAll("button, input, select, [tabindex]")]);
  const focused = /** @type {HTMLElement} */ (document.activeElement);
  if (!focusable().includes(focused)) return () => {};
  const name = nameOf(focused);
  const namesakes = () => focusable().filter((element) => nameOf(element) === name);
  const place = focused.role === "tab" ? -1 : namesakes().indexOf(focused);
  return () => (namesakes()[place] ?? tabs.querySelector("[aria-selected=true]"))?.focus({ preventScroll: true });
}

function build() {
  const view = VIEWS.find(({ id }) => id === state.view) ?? VIEWS[0];
  const restoreFocus = rememberFocus();
  const scrolled = view.id === shownView ? main.scrollTop : 0;
  if (ownsAddress && shownView && location.hash !== `#${view.id}`) location.hash = view.id;
  shownView = state.view = view.id;
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
  tooltip.hidden = true;
  fillHeader();
  fill(tabs, VIEWS.map(tab));
  main.ariaLabel = view.title;
  // Canvases get their sizes on mounting; until then the view must not get so short that it scrolls.
  const content = html("div", { class: "view", style: { minHeight: `${scrolled + main.clientHeight}px` } });
  const body = view.lacks?.(state.run) ?? [view.notes && notes(state.run, view.notes), view.build()];
  fill(content, html("header", {}, html("h2", {}, view.title), hint(view.about)), body);
  fill(main, content);
  main.scrollTop = scrolled;
  onMount(() => (content.style.minHeight = ""));
  restoreFocus();
}

const addressedView = () => location.hash.slice(1) || VIEWS[0].id;

tabs.onkeydown = keys(
  arrowKeys((right, down) => {
    const current = VIEWS.findIndex(({ id }) => id === state.view);
    update({ view: VIEWS[(current + right + down + VIEWS.length) % VIEWS.length].id });
  }),
);
prefersDark.onchange = () => setTheme(prefersDark.matches);
addEventListener("hashchange", () => {
  shownView = "";
  if (addressedView() !== state.view) update({ view: addressedView() });
  shownView = state.view;
});
let width = innerWidth;
addEventListener("resize", () => {
  if (width !== innerWidth) update();
  width = innerWidth;
});

document.body.append(header, tabs, main, tooltip);
state.view = addressedView();
start(build);
