/*
 * The rows at the cursor's stage, under the cell that is being typed. They are in the page alone,
 * and never in the notebook's model, so they cannot be saved.
 */
import { ansiSpans } from "./ansi.js";
import { paint } from "./colours.js";
import { element, measurer } from "./dom.js";

/** @import { Link, View } from "./link.js" */
/** @import { EditorView } from "@codemirror/view" */

const SLOT = "preview";
const TABLE_LINES = 10; // of which the header takes two
const PLOT_LINES = 20;

const isPointerDown = () => document.body.matches(":active");

export class Preview {
  #link;
  #hint = element("div", "weir-Preview-hint");
  #rows = element("pre", "weir-Preview-rows");
  #status = element("div", "weir-Preview-status");
  #node = element("div", "weir-Preview", this.#hint, this.#rows, this.#status);
  /** @type {EditorView | null} */
  #editor = null;
  /** The text whose rows are shown, if all of it ran. */
  #shownText = "";
  /** It is not measured at each key, where a layout would delay the request. */
  #columns = 0;

  /** @param {Link} link */
  constructor(link) {
    this.#link = link;
    this.#node.addEventListener("mousedown", (event) => event.preventDefault()); // keeps the focus
  }

  /**
   * @param {EditorView} editor
   * @param {string} id its cell's
   * @param {string[]} deleted the cells that the kernel may still know
   */
  show(editor, id, deleted) {
    const text = editor.state.doc.toString();
    if (!text.trim() || !this.#link.isOpen) return this.hide();
    if (editor !== this.#editor) {
      this.hide();
      this.#editor = editor;
      editor.dom.after(this.#node);
      this.#measure();
    }
    const cursor = editor.state.selection.main.head;
    const request = {
      cell: { id, text },
      cursor,
      columns: this.#columns,
      rows: /\bplot\s/.test(text.slice(0, cursor)) ? PLOT_LINES : TABLE_LINES,
      deleted,
    };
    let answered = false;
    this.#node.classList.add("weir-mod-waiting");
    this.#link.ask(SLOT, "preview", request, ({ reading, view, done }) => {
      if (reading) paint(editor, text, reading.runs);
      if (reading) this.#hint.textContent = reading.hint;
      if (view) this.#draw(text, view);
      answered ||= Boolean(view);
      if (done && !answered) this.hide();
    });
  }

  hide() {
    this.#link.cancel(SLOT);
    this.#node.remove();
    for (const part of this.#node.children) part.replaceChildren();
    this.#rows.style.minHeight = "";
    this.#editor = null;
    this.#shownText = "";
  }

  /**
   * Hide the preview of an editor, if it has lost the focus. While a button is down, the page must
   * not move under the pointer.
   * @param {EditorView} editor
   */
  leave(editor) {
    const hide = () => editor === this.#editor && !editor.hasFocus && this.hide();
    if (isPointerDown()) addEventListener("pointerup", hide, { once: true });
    else hide();
  }

  /**
   * @param {string} text
   * @param {View} view
   */
  #draw(text, view) {
    const height = this.#node.offsetHeight;
    // While only the broken stage has changed, the last good rows say more than its input does.
    const keepsRows = view.broken && this.#shownText.startsWith(text.slice(0, view.sound + 1));
    if (!keepsRows) {
      // The box never shrinks, or the cells below would jump at each key.
      this.#rows.style.minHeight = `${this.#rows.offsetHeight}px`;
      this.#rows.replaceChildren(...ansiSpans(view.rows));
      this.#shownText = view.broken ? "" : text;
    }
    this.#status.textContent = view.status;
    this.#node.classList.toggle("weir-mod-broken", view.broken);
    this.#node.classList.toggle("weir-mod-partial", view.partial);
    this.#node.classList.remove("weir-mod-waiting");
    if (this.#node.offsetHeight > height) this.#reveal();
    this.#measure();
  }

  #measure() {
    this.#columns = Math.floor(this.#rows.clientWidth / measurer(this.#rows)("0"));
  }

  /** Scroll into view, unless that could hide the cursor or move text that is being clicked. */
  #reveal() {
    const fits = (this.#node.parentElement?.offsetHeight ?? 0) < innerHeight / 2;
    if (fits && !isPointerDown()) this.#node.scrollIntoView({ block: "nearest" });
  }
}
