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
  if (code >= 90 && code <= 97) return { ...style, colour: `ansi-${COLOURS[code - 90]}-intense-fg` };
  return style;
}

/** @param {string} text */
export function ansiSpans(text) {
  /** @type {Style} */
  let style = {};
  return text.split("\x1b[").map((part, nth) => {
    const start = nth ? part.indexOf("m") + 1 : 0;
    if (nth) style = part.slice(0, start - 1).split(";").map(Number).reduce(restyled, style);
    return element("span", Object.values(style).join(" "), part.slice(start));
  });
}
