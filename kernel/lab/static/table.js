/* A result as a table that scrolls. Only the rows and columns in view are in the page. */
import { element, measurer } from "./dom.js";
import { Widget } from "./host.js";
import { Result } from "./result.js";
import { ROW_PIXELS, Scroller } from "./scroller.js";

/** @import { Link, Value } from "./link.js" */
/** @import { Summary } from "./result.js" */
/** @import { IRenderMime } from "@jupyterlab/rendermime" */

export const TABLE_MIME = "application/vnd.weir.table+json";

const VISIBLE_ROWS = 15;
const PADDING_PIXELS = 18; // as in style.css, and one to spare on each side
const ARROW_PIXELS = 12;
const COLUMN_PIXELS_MAX = 360; // unless it is the only one

/** @param {number} count */
const figure = (count) => count.toLocaleString("en-US");

/** The point and what follows it, on which a column of numbers lines up. @param {string} text */
const fraction = (text) => /\.\d+$/.exec(text)?.[0] ?? "";

/**
 * @param {Result} result
 * @param {number} row the first in view
 * @param {number} rows
 */
function footerOf(result, row, rows) {
  const total = `${result.counted ? "" : "at least "}${figure(result.reached)}`;
  const range = rows < result.reached ? `${figure(row + 1)}–${figure(row + rows)} of ` : "";
  const lost = result.gone && !result.isSavedWhole;
  return [
    `${range}${total} ${result.reached === 1 ? "row" : "rows"}`,
    result.heads.length > 5 &&
      `${figure(Math.max(result.heads.length, result.summary.width))} columns`,
    result.summary.remark,
    lost && `the first ${figure(result.length)} were saved; run the cell again to see the rest`,
    result.news || (rows > 0 && !result.at(row + rows - 1) && "waiting for the kernel"),
  ];
}

/** @implements {IRenderMime.IRenderer} */
export class Table extends Widget {
  #link;
  /** @type {Result | undefined} */
  #result;
  #table = element("table", "");
  #footer = element("div", "weir-Table-footer");
  #detail = element("div", "weir-Table-detail");
  #scroller = new Scroller(this.#table, () => this.#onMove());
  #resizes = new ResizeObserver(() => this.update());
  /** @type {{ whole: number, fraction: number }[]} pixels; they only grow, so columns keep still */
  #widths = [];

  /** @param {Link} link */
  constructor(link) {
    super();
    this.#link = link;
    this.node.append(this.#scroller.node, this.#footer, this.#detail);
    this.#table.addEventListener("click", ({ target }) => {
      this.#detail.textContent =
        target instanceof HTMLTableCellElement && target.matches("td") ? target.title : "";
    });
    this.node.style.setProperty("--weir-row-height", `${ROW_PIXELS}px`);
    this.addClass("weir-Table");
    this.#resizes.observe(this.node);
  }

  /** @param {IRenderMime.IMimeModel} model */
  async renderModel({ data }) {
    this.#result?.dispose();
    this.#result = new Result(
      this.#link,
      /** @type {Summary} */ (data[TABLE_MIME]),
      `${data["text/html"]}`,
    );
    this.#result.changed.connect(this.update, this);
    this.#widths = [];
    this.#scroller.moveTo(0);
    this.onUpdateRequest();
  }

  /** @override */
  dispose() {
    this.#resizes.disconnect();
    this.#result?.dispose();
    super.dispose();
  }

  /** A box forgets its place while it is out of the page. @override */
  onAfterAttach() {
    this.#scroller.moveTo(this.#scroller.row);
    this.onUpdateRequest();
  }

  /** @override */
  onUpdateRequest() {
    const result = this.#result;
    if (!result || !this.node.isConnected) return;
    const count = Math.min(result.length, VISIBLE_ROWS);
    this.#scroller.resize(result.length, count);

    const first = this.#scroller.row;
    result.want(first, count);
    const rows = Array.from({ length: count }, (_, nth) => result.at(first + nth));
    this.#draw(result, rows);
    this.#footer.textContent = footerOf(result, first, count).filter(Boolean).join(" · ");
  }

  #onMove() {
    this.#detail.textContent = "";
    this.#result?.retry();
    this.onUpdateRequest();
  }

  /**
   * @param {Result} result
   * @param {(Value[] | undefined)[]} rows
   * @returns {number[]} the width of each column
   */
  #measure({ heads }, rows) {
    const bold = measurer(this.#table, "bold");
    const names = heads.map(({ name }) => bold(name) + ARROW_PIXELS);
    const plain = measurer(this.#table);
    return heads.map(({ numeric }, column) => {
      const width = (this.#widths[column] ??= { whole: 0, fraction: 0 });
      for (const row of rows) {
        const text = row?.[column]?.shown ?? "";
        const tail = numeric ? plain(fraction(text)) : 0;
        width.whole = Math.max(width.whole, plain(text) - tail);
        width.fraction = Math.max(width.fraction, tail);
      }
      const wanted =
        Math.ceil(Math.max(names[column], width.whole + width.fraction)) + PADDING_PIXELS;
      return heads.length > 1 ? Math.min(wanted, COLUMN_PIXELS_MAX) : wanted;
    });
  }

  /**
   * Draw the first column, a gap for those that have scrolled under it, and those in view.
   * @param {Result} result
   * @param {(Value[] | undefined)[]} rows
   */
  #draw(result, rows) {
    const widths = this.#measure(result, rows);
    const left = this.#scroller.node.scrollLeft;
    const right = left + this.node.clientWidth;
    /** @type {{ column: number, width: number }[]} a gap is column -1 */
    const spans = [];
    let x = 0;
    widths.forEach((width, column) => {
      const last = spans.at(-1);
      if (column === 0 || (x + width > left && x < right)) spans.push({ column, width });
      else if (last?.column === -1) last.width += width;
      else spans.push({ column: -1, width });
      x += width;
    });

    const heads = spans.map(({ column, width }) => {
      const cell = column < 0 ? element("th", "") : this.#head(result, column);
      cell.style.width = `${width}px`;
      return cell;
    });
    const plain = measurer(this.#table);
    const body = rows.map((row) => {
      const cells = spans.map(({ column }) =>
        row && column >= 0 ? this.#cell(result, column, row[column], plain) : element("td", ""),
      );
      return element("tr", "", ...cells);
    });
    this.#table.style.width = `${x}px`;
    this.#table.replaceChildren(
      element("thead", "", element("tr", "", ...heads)),
      element("tbody", "", ...body),
    );
    this.#scroller.node.style.maxWidth = `${x + 20}px`;
    this.#scroller.fit(rows.length + 1);
  }

  /**
   * @param {Result} result
   * @param {number} column
   */
  #head(result, column) {
    const { name, numeric } = result.heads[column];
    const cell = element("th", numeric ? "weir-mod-numeric" : "", name);
    cell.title = `Sort by ${name}`;
    if (result.order?.column === column)
      cell.ariaSort = result.order.descending ? "descending" : "ascending";
    // The header may be drawn again between a press and its release, which would lose a click.
    cell.addEventListener("mousedown", (event) => {
      if (event.button) return;
      this.#detail.textContent = "";
      this.#scroller.moveTo(0);
      result.cycleOrder(column);
    });
    return cell;
  }

  /**
   * @param {Result} result
   * @param {number} column
   * @param {Value | undefined} value
   * @param {(text: string) => number} measure
   */
  #cell(result, column, value, measure) {
    const { numeric } = result.heads[column];
    const cell = element("td", numeric ? "weir-mod-numeric" : "", value?.shown ?? "∅");
    cell.classList.toggle("weir-faint", !value);
    if (value?.whole || (value && measure(value.shown) > COLUMN_PIXELS_MAX - PADDING_PIXELS))
      cell.title = value.whole || value.shown;
    if (numeric) {
      const spare = this.#widths[column].fraction - measure(fraction(value?.shown ?? ""));
      cell.style.setProperty("--weir-spare", `${spare}px`);
    }
    return cell;
  }
}
