/* Text with the ANSI styles that weir writes for a terminal, as spans. */
import { element } from "./dom.js";

/** @type {Record<string, Partial<CSSStyleDeclaration>>} by the parameters of an escape sequence */
const STYLES = { 1: { fontWeight: "bold" }, 2: { opacity: "0.6" } };

/** One of xterm's colours past the first 16: a cube of six levels, then greys. @param {number} n */
function xtermColour(n) {
  const level = (/** @type {number} */ place) =>
    [0, 95, 135, 175, 215, 255][Math.floor((n - 16) / place) % 6];
  return `rgb(${[36, 6, 1].map((place) => (n < 232 ? level(place) : 8 + 10 * (n - 232))).join()})`;
}

/**
 * @param {Partial<CSSStyleDeclaration>} style
 * @param {string} code
 */
function restyled(style, code) {
  if (code.startsWith("38;5;")) return { ...style, color: xtermColour(Number(code.slice(5))) };
  return code in STYLES ? { ...style, ...STYLES[code] } : {};
}

/** A browser may draw these in another font, so each is given its width in a terminal. */
const NARROW = /[\u2581-\u259f\u2800-\u28ff]/;
const WIDE =
  /[\u2e80-\u303e\u3041-\u3096\u30a0-\ua4cf\uac00-\ud7a3\uff01-\uff60\p{Emoji_Presentation}]/u;
const ODD = new RegExp(`(${NARROW.source}|${WIDE.source})`, "u");

/** @param {string} text */
function onGrid(text) {
  return text
    .split(ODD)
    .map((part, nth) =>
      nth % 2 ? element("span", WIDE.test(part) ? "weir-wide" : "weir-narrow", part) : part,
    );
}

/** @param {string} text */
export function ansiSpans(text) {
  let style = {};
  return `m${text}`.split("\x1b[").map((part) => {
    const end = part.indexOf("m");
    const span = element("span", "", ...onGrid(part.slice(end + 1)));
    style = restyled(style, part.slice(0, end));
    Object.assign(span.style, style);
    return span;
  });
}
