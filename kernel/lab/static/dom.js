/* Making elements. A string only ever becomes a text node, so data is never taken for markup. */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

const ruler = /** @type {CanvasRenderingContext2D} */ (element("canvas", "").getContext("2d"));

/**
 * A function that gives the width of a text in pixels, in the font of an element.
 * @param {Element} node
 * @param {string} [weight]
 */
export function measurer(node, weight = "normal") {
  const { fontSize, fontFamily } = getComputedStyle(node);
  ruler.font = `${weight} ${fontSize} ${fontFamily}`;
  return (/** @type {string} */ text) => ruler.measureText(text).width;
}
