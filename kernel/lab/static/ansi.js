/* Text with ANSI colours, as spans with the classes that JupyterLab's themes style. */
import { element } from "./dom.js";

const COLOURS = ["black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"];

/** @typedef {{ weight?: string, colour?: string }} Style */

/**
 * @param {Style} style
 * @param {number} code a parameter of Select Graphic Rendition
 * @returns {Style}
 */
function restyled(style, code) {
  if (code === 0) return {};
  if (code === 1) return { ...style, weight: "ansi-bold" };
  if (code === 2) return { ...style, weight: "weir-faint" };
  if (code >= 30 && code <= 37) return { ...style, colour: `ansi-${COLOURS[code - 30]}-fg` };
  if (code >= 90 && code <= 97)
    return { ...style, colour: `ansi-${COLOURS[code - 90]}-intense-fg` };
  return style;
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
  /** @type {Style} */
  let style = {};
  return text.split("\x1b[").map((part, nth) => {
    const start = nth ? part.indexOf("m") + 1 : 0;
    if (nth)
      style = part
        .slice(0, start - 1)
        .split(";")
        .map(Number)
        .reduce(restyled, style);
    return element("span", Object.values(style).join(" "), ...onGrid(part.slice(start)));
  });
}
