// The pointer and the keyboard: tooltips, drags and keys.

import { div, fill, html } from "./dom.js";

export const tooltip = html("div", { class: "tooltip", role: "tooltip", hidden: true });

/** @param {Element} element @param {(event: PointerEvent) => string[] | null} describe Gives a title, then details. */
export function onHover(element, describe) {
  element.addEventListener("pointerleave", () => (tooltip.hidden = true));
  element.addEventListener("pointermove", (moved) => {
    const event = /** @type {PointerEvent} */ (moved);
    const lines = describe(event);
    tooltip.hidden = !lines;
    if (!lines) return;
    fill(
      tooltip,
      lines.map((line) => div("", line)),
    );
    const [width, height] = [tooltip.offsetWidth, tooltip.offsetHeight];
    const left = event.clientX + (event.clientX + width + 30 < innerWidth ? 14 : -14 - width);
    const top = event.clientY + (event.clientY + height + 30 < innerHeight ? 14 : -14 - height);
    Object.assign(tooltip.style, { left: `${Math.max(0, left)}px`, top: `${Math.max(0, top)}px` });
  });
}

/** @typedef {(from: PointerEvent, to: PointerEvent) => void} DragHandler */

/**
 * A press that moves less than 4 pixels is a click.
 * @param {HTMLElement | SVGElement} element
 * @param {{move?: DragHandler, drop?: DragHandler, click: (event: PointerEvent) => void}} handlers
 */
export function onDrag(element, { move, drop, click }) {
  /** @type {PointerEvent | null} */
  let from = null;
  let isDrag = false;
  element.onpointerdown = (event) => {
    if (event.button !== 0) return;
    [from, isDrag] = [event, false];
    element.setPointerCapture(event.pointerId);
  };
  element.onpointermove = (event) => {
    if (!from) return;
    isDrag ||= Math.hypot(event.clientX - from.clientX, event.clientY - from.clientY) >= 4;
    if (isDrag) move?.(from, event);
  };
  element.onpointercancel = () => (from = null);
  element.onpointerup = (event) => {
    if (from && isDrag) drop?.(from, event);
    else if (from) click(event);
    from = null;
  };
}

/** The wheel zooms only with Ctrl, as a pinch does, so that the page still scrolls.
 * @param {HTMLElement} element @param {(factor: number, event: WheelEvent) => void} zoom */
export function onZoom(element, zoom) {
  element.onwheel = (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoom(event.deltaY < 0 ? 0.8 : 1.25, event);
  };
}

/** A listener for `keydown`. @param {Record<string, (event: KeyboardEvent) => void>} actions By the key's name. */
export const keys = (actions) => (/** @type {KeyboardEvent} */ event) => {
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
  if (!Object.hasOwn(actions, event.key)) return;
  event.preventDefault();
  actions[event.key](event);
};

/** @param {(right: number, down: number) => void} move */
export const arrowKeys = (move) => ({
  ArrowLeft: () => move(-1, 0),
  ArrowRight: () => move(1, 0),
  ArrowUp: () => move(0, -1),
  ArrowDown: () => move(0, 1),
});
