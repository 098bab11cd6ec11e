// The controls that move through the window's events.

import { PAINT, css } from "./colours.js";
import { div, fill, html, span, svg } from "./dom.js";
import { eventsOf } from "./figures.js";
import { count, strandName } from "./format.js";
import { keys } from "./gestures.js";
import { onSeek, onUnmount, seek, state, update } from "./state.js";
import { button, choice, link, swatch } from "./widgets.js";
/** @import {TraceEvent} from "./figures.js" */

const ICONS = {
  first: "M2 2h2v10H2zM12 2v10L5 7z",
  back: "M9 1.5 10.5 3l-4 4 4 4L9 12.5 3.5 7z",
  play: "M3.5 1.5v11L12.5 7z",
  pause: "M3 2h3v10H3zM8 2h3v10H8z",
  forward: "M5 1.5 3.5 3l4 4-4 4L5 12.5 10.5 7z",
  last: "M10 2h2v10h-2zM2 2v10l7-5z",
};

/** @param {keyof ICONS} name */
const icon = (name) => svg("svg", { class: "icon", viewBox: "0 0 14 14" }, svg("path", { d: ICONS[name] }));

/** An event's number in the whole trace. @param {number} index In the window. */
export const eventNumber = (index) => count((state.run.window?.first ?? 0) + index);

/** @param {TraceEvent["op"]} op */
export const opBadge = (op) => span("op", swatch(css(PAINT[op])), op);

/** Where an event's first lane is, and how far it reaches. @param {TraceEvent} event */
export function eventPlace(event) {
  const corner = event.at[0] ?? [];
  const ranges = corner.map((low, axis) =>
    (event.size?.[axis] ?? 1) > 1 ? `${low}…${low + (event.size?.[axis] ?? 1) - 1}` : low,
  );
  return `(${ranges.join(", ")})`;
}

/** @param {number | undefined} line */
export const lineLink = (line) => (line ? link(`line ${line}`, () => update({ view: "source", line })) : "");

/** @param {TraceEvent} event */
const describe = (event) => [
  opBadge(event.op),
  html("code", {}, state.run.functions[event.function].name + eventPlace(event)),
  event.at.length > 1 && span("", `${event.at.length} lanes`),
  event.strands &&
    span("", `strand ${strandName(state.run, event.strands[0])}${event.at.length > 1 ? " and others" : ""}`),
  event.step !== undefined && span("", `step ${event.step}`),
  event.worker !== undefined && span("", `worker ${event.worker}`),
  lineLink(event.line),
];

/** Plays while the view lasts. @param {number} last @param {(isPlaying: boolean) => void} changed */
function player(last, changed) {
  let frame = 0;
  let [before, owed] = [0, 0];
  function pause() {
    cancelAnimationFrame(frame);
    frame = 0;
    changed(false);
  }
  /** @param {number} now */
  function advance(now) {
    owed += (Math.min(now - (before || now), 200) / 1000) * state.eventsPerSecond;
    before = now;
    if (owed >= 1) seek(state.cursor + Math.floor(owed));
    owed %= 1;
    if (state.cursor >= last) pause();
    else frame = requestAnimationFrame(advance);
  }
  onUnmount(pause);
  return () => {
    if (frame) return pause();
    if (state.cursor >= last) seek(0);
    before = 0;
    frame = requestAnimationFrame(advance);
    changed(true);
  };
}

export function playback() {
  const events = eventsOf(state.run);
  const last = events.length - 1;
  const playOrPause = player(last, (isPlaying) => {
    fill(play, icon(isPlaying ? "pause" : "play"));
    play.title = play.ariaLabel = isPlaying ? "Pause" : "Play";
  });
  const play = button(icon("play"), playOrPause, "Play");
  const slider = html("input", { type: "range", min: 0, max: last, "aria-label": "Current event" });
  slider.oninput = () => seek(slider.valueAsNumber);
  const current = div("current");
  onSeek(() => {
    slider.valueAsNumber = state.cursor;
    fill(current, html("strong", {}, `Event ${eventNumber(state.cursor)}`), describe(events[state.cursor]));
  });

  /** @param {number} direction */
  const step = (direction) => (/** @type {KeyboardEvent} */ event) =>
    seek(state.cursor + direction * (event.shiftKey ? 100 : 1));
  const shortcuts = keys({ ArrowLeft: step(-1), ArrowRight: step(1), p: playOrPause });
  /** @param {KeyboardEvent} event */
  const onKey = (event) => {
    const hasOwnKeys = event.target instanceof Element && event.target.matches("select, [type=range]");
    if (!hasOwnKeys || (event.target === slider && event.key === "p")) shortcuts(event);
  };
  addEventListener("keydown", onKey);
  onUnmount(() => removeEventListener("keydown", onKey));

  /** @type {[number, string][]} */
  const speeds = [4, 15, 60, 500, 5000].map((speed) => [speed, `${count(speed)} events/s`]);
  const buttons = div(
    "joined",
    button(icon("first"), () => seek(0), "First event"),
    button(icon("back"), () => seek(state.cursor - 1), "Step back"),
    play,
    button(icon("forward"), () => seek(state.cursor + 1), "Step forward"),
    button(icon("last"), () => seek(last), "Last event"),
  );
  const speed = choice("Speed", speeds, state.eventsPerSecond, (chosen) => (state.eventsPerSecond = chosen));
  return div("card playback", div("toolbar", buttons, slider, speed), current);
}
