/* Gives the code cells of one notebook their colours and their preview. */
import { colours, language, paint } from "./colours.js";
import { EditorView, NotebookActions, Signal } from "./host.js";
import { Preview } from "./preview.js";

/** @import { Link } from "./link.js" */
/** @import { Cell } from "@jupyterlab/cells" */
/** @import { CodeMirrorEditor } from "@jupyterlab/codemirror" */
/** @import { Notebook } from "@jupyterlab/notebook" */
/** @import { ViewUpdate } from "@codemirror/view" */

/** Changes that come this close together, as when a notebook opens, are coloured at one go. */
const SETTLING_MS = 50;

export class Editors {
  #notebook;
  #link;
  #preview;
  /** @type {WeakMap<Cell, CodeMirrorEditor["editor"] | null>} null until the cell is drawn */
  #views = new WeakMap();
  #timer = 0;

  /**
   * @param {Notebook} notebook
   * @param {Link} link
   */
  constructor(notebook, link) {
    this.#notebook = notebook;
    this.#link = link;
    this.#preview = new Preview(link);
    notebook.model?.cells.changed.connect(this.#adoptCells, this);
    link.changed.connect(this.#onKernelChanged, this);
    NotebookActions.executionScheduled.connect((_, run) => {
      if (run.notebook === notebook) this.#preview.hide();
    }, this);
    // A cell may have made a name, which changes how other cells are read.
    NotebookActions.executed.connect((_, run) => {
      if (run.notebook === notebook) this.#recolourSoon();
    }, this);
  }

  dispose() {
    clearTimeout(this.#timer);
    Signal.clearData(this);
  }

  #onKernelChanged() {
    this.#preview.hide();
    this.#adoptCells();
    this.#recolourSoon();
  }

  #adoptCells() {
    if (!this.#link.isOpen) return;
    for (const cell of this.#notebook.widgets) {
      if (cell.model.type !== "code" || this.#views.has(cell)) continue;
      this.#views.set(cell, null);
      cell.ready.then(() => this.#adopt(cell));
    }
  }

  /** @param {Cell} cell */
  #adopt(cell) {
    if (cell.isDisposed) return;
    const editor = /** @type {CodeMirrorEditor} */ (cell.editor);
    const listener = EditorView.updateListener.of((update) => this.#onUpdate(cell, update));
    editor.injectExtension([colours, listener]);
    this.#views.set(cell, editor.editor);
    this.#recolourSoon();
  }

  /**
   * @param {Cell} cell
   * @param {ViewUpdate} update
   */
  #onUpdate(cell, { view, docChanged, focusChanged, transactions }) {
    const moved = transactions.some((transaction) => transaction.isUserEvent("select"));
    if (view.hasFocus && (docChanged || moved)) {
      this.#preview.show(view, cell.model.id, this.#notebook.model?.deletedCells ?? []);
    } else if (docChanged || focusChanged) {
      this.#preview.leave(view);
      this.#recolourSoon();
    }
  }

  #recolourSoon() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#recolour(), SETTLING_MS);
  }

  /** The active cell goes last, so that `|` means the same to Tab as it does there. */
  #recolour() {
    const { widgets, activeCell } = this.#notebook;
    const drawn = [...widgets.filter((cell) => cell !== activeCell), activeCell].flatMap((cell) => {
      const view = cell && this.#views.get(cell);
      return view ? [{ view, id: cell.model.id, text: view.state.doc.toString() }] : [];
    });
    /** @param {import("./link.js").Runs[]} runs */
    const paintAll = (runs) =>
      drawn.forEach(({ view, text }, n) => paint(view, text, runs[n] ?? []));
    const request = { cells: drawn.map(({ id, text }) => ({ id, text })) };
    const asked = this.#link.ask(
      "colour",
      "colour",
      request,
      ({ cells }) => cells && paintAll(cells),
    );
    // Colours outlast a restart, but not a change to another language.
    if (!asked && this.#notebook.codeMimetype !== language.mime) paintAll([]);
  }
}
