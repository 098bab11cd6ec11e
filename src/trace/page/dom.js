// Makes elements. Strings only ever become text nodes or attribute values, so a trace cannot inject markup.

/** @typedef {Node | string | null | undefined | false | Children} Child */
/** @typedef {Child[]} Children */
/** @typedef {Record<string, string | number | boolean | null | Record<string, string> | ((event: any) => void)>} Props */

/** @param {Element} element @param {Children} children */
function append(element, children) {
  for (const child of children) {
    if (Array.isArray(child)) append(element, child);
    else if (child) element.append(child);
  }
}

/** Replaces an element's content. @param {Element} element @param {Children} children */
export function fill(element, ...children) {
  element.replaceChildren();
  append(element, children);
}

/**
 * A function under `onNAME` is a listener, and an object holds styles; the page's policy forbids the style attribute.
 * @template {HTMLElement | SVGElement} E
 * @param {E} element @param {Props} props @param {Children} children
 */
function furnish(element, props, children) {
  for (const [name, value] of Object.entries(props)) {
    if (value === null || value === false) continue;
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (typeof value === "object") Object.assign(element.style, value);
    else element.setAttribute(name, value === true ? "" : String(value));
  }
  append(element, children);
  return element;
}

/** @template {keyof HTMLElementTagNameMap} T @param {T} tag @param {Props} props @param {Children} children */
export const html = (tag, props = {}, ...children) => furnish(document.createElement(tag), props, children);

/** @template {keyof SVGElementTagNameMap} T @param {T} tag @param {Props} props @param {Children} children */
export const svg = (tag, props = {}, ...children) =>
  furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), props, children);

/** @param {string} classes @param {Children} children */
export const div = (classes, ...children) => html("div", { class: classes }, children);

/** @param {string} classes @param {Children} children */
export const span = (classes, ...children) => html("span", { class: classes }, children);

/** Sizes a canvas in CSS pixels, sharp on any screen. @param {HTMLCanvasElement} canvas @param {number[]} size */
export function clearCanvas(canvas, [width, height]) {
  canvas.width = Math.max(1, Math.round(width * devicePixelRatio));
  canvas.height = Math.max(1, Math.round(height * devicePixelRatio));
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(canvas.width / width, canvas.height / height);
  return context;
}

/** Stretches pixels over a canvas. @param {HTMLCanvasElement} canvas @param {ImageData} image @param {number[]} size */
export function drawPixels(canvas, image, size) {
  const source = new OffscreenCanvas(image.width, image.height);
  source.getContext("2d")?.putImageData(image, 0, 0);
  const context = clearCanvas(canvas, size);
  context.imageSmoothingEnabled = false;
  context.drawImage(source, 0, 0, size[0], size[1]);
  return context;
}

/** @param {number} value @param {number} low @param {number} high */
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/** Where the pointer is in an element, from 0 to just under 1. @param {Element} element @param {MouseEvent} event */
export function pointerShare(element, event) {
  const box = element.getBoundingClientRect();
  const shares = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
  return shares.map((share) => clamp(share, 0, 1 - 1e-9));
}
