/* JupyterLab gives a Vega plot the colours of its theme only as it draws it. */
import { language } from "./colours.js";

/** @import { Notebook } from "@jupyterlab/notebook" */
/** @import { CodeCell } from "@jupyterlab/cells" */
/** @import { IRenderMime } from "@jupyterlab/rendermime" */
/** @import { Panel } from "@lumino/widgets" */

/** @param {CodeCell} cell */
function redraw({ outputArea }) {
  outputArea.widgets.forEach((output, n) => {
    const parts = /** @type {Panel} */ (output).widgets ?? [];
    const plot = parts.find((part) => part.hasClass("jp-RenderedVegaLite"));
    /** @type {IRenderMime.IRenderer | undefined} */ (plot)?.renderModel(outputArea.model.get(n));
  });
}

/**
 * Draw a notebook's plots again whenever the theme turns dark or light.
 *
 * @param {Notebook} notebook
 */
export function followTheme(notebook) {
  const observer = new MutationObserver(() => {
    if (notebook.codeMimetype !== language.mime) return;
    for (const cell of notebook.widgets) {
      if (cell.model.type === "code") redraw(/** @type {CodeCell} */ (cell));
    }
  });
  observer.observe(document.body, { attributeFilter: ["data-jp-theme-light"] });
  notebook.disposed.connect(() => observer.disconnect());
}
