/*
 * The rows of one result: those that were saved with the notebook, and the others, which the kernel
 * gives a page at a time for as long as it keeps the result's window.
 */
import { Signal } from "./host.js";

/** @import { Head, Link, Order, Page, Value } from "./link.js" */

/**
 * What the kernel sends beside a table's HTML.
 * @typedef {object} Summary
 * @property {number} window
 * @property {number} reached the number of rows that are known to exist
 * @property {boolean} counted there are no others
 * @property {number} width the number of columns
 * @property {string} remark what the footer says besides the count
 */

/** Rows are fetched this far beyond those in view, or less where a row is very wide. */
const MARGIN_ROWS = 100;
const MARGIN_CELLS = 3000;

let results = 0;

/**
 * @param {HTMLTableCellElement} cell as view/html.c writes it
 * @returns {Value}
 */
function savedValue(cell) {
  if (cell.querySelector(".weir-nil")) return null;
  const summary = cell.querySelector("summary");
  const whole = summary?.nextSibling?.textContent ?? cell.title;
  return { shown: (summary ?? cell).textContent ?? "", whole };
}

/** The parsed document is inert, and only its text is taken. @param {string} html */
function savedTable(html) {
  const parsed = new DOMParser().parseFromString(html, "text/html");
  const rows = [...(parsed.querySelector("tbody")?.rows ?? [])].map((row) => [...row.cells]);
  const names = parsed.querySelectorAll("th");
  const heads = [...(names.length ? names : (rows[0] ?? []))].map((cell) => ({
    name: names.length ? (cell.textContent ?? "") : "A",
    numeric: cell.style.textAlign === "right",
  }));
  return { heads, rows: rows.map((cells) => cells.map(savedValue)) };
}

export class Result {
  /** Tells that any of the fields below have changed. */
  changed = new Signal(this);
  /** @type {Head[]} */
  heads;
  /** @type {Order | null} */
  order = null;
  /** The kernel no longer has the window, so only the saved rows can be shown. */
  gone = false;
  /** How slow work is going, or why it failed. */
  news = "";

  #link;
  #slot = `rows ${++results}`;
  #saved;
  /** @type {Page} the latest from the kernel, or else the saved rows */
  #page;
  /** @type {{ row: number, rows: number } | null} the rows that were last asked for */
  #asked = null;
  /** That request was stopped before its rows came. */
  #failed = false;

  /**
   * @param {Link} link
   * @param {Summary} summary
   * @param {string} html
   */
  constructor(link, summary, html) {
    this.#link = link;
    this.summary = summary;
    this.#saved = {
      ...savedTable(html),
      row: 0,
      reached: summary.reached,
      counted: summary.counted,
    };
    this.#page = this.#saved;
    this.heads = this.#saved.heads;
    link.changed.connect(this.#reconnect, this);
    this.#reconnect();
  }

  dispose() {
    this.#link.cancel(this.#slot);
    Signal.clearData(this);
  }

  /** The number of rows that can be scrolled through. */
  get length() {
    return this.gone ? this.#saved.rows.length : this.reached;
  }

  get reached() {
    return Math.max(this.#page.reached, this.#page.counted ? 0 : this.summary.reached);
  }

  get counted() {
    return this.#page.counted || this.summary.counted;
  }

  get isSavedWhole() {
    const { rows, heads, reached, counted } = this.#saved;
    return counted && rows.length === reached && heads.length >= this.summary.width;
  }

  /**
   * @param {number} row
   * @returns {Value[] | undefined} nothing until the row has been fetched
   */
  at(row) {
    return this.#page.rows[row - this.#page.row];
  }

  /**
   * Fetch some rows, unless they are here or on their way. One more is wanted than will be shown,
   * so that a result of unknown length grows when its end is reached.
   * @param {number} row
   * @param {number} rows
   */
  want(row, rows) {
    const end = this.counted ? Math.min(row + rows, this.length) : row + rows + 1;
    const covers = (/** @type {number} */ first, /** @type {number} */ count) =>
      first <= row && end <= first + count;
    if (this.gone || (this.#asked && covers(this.#asked.row, this.#asked.rows))) return;
    if (covers(this.#page.row, this.#page.rows.length)) return this.#stopAsking();
    const margin = Math.min(MARGIN_ROWS, Math.ceil(MARGIN_CELLS / this.heads.length));
    this.#ask(Math.max(0, row - margin), rows + 2 * margin);
  }

  /** Go from ascending to descending to unsorted. @param {number} column */
  cycleOrder(column) {
    const same = this.order?.column === column;
    if (this.gone) {
      this.news = "run the cell again to sort it";
    } else {
      this.order =
        same && this.order?.descending
          ? null
          : { column, name: this.heads[column].name, descending: same };
      this.#stopAsking();
      this.#page = { ...this.#page, rows: [] };
    }
    this.changed.emit(undefined);
  }

  #stopAsking() {
    if (!this.#asked) return;
    this.#link.cancel(this.#slot);
    this.#asked = null;
    this.news = "";
  }

  /** Fall back on the saved rows, and find out whether this kernel has the others. */
  #reconnect() {
    this.#lose();
    const probe = { window: this.summary.window, order: null, row: 0, rows: 0 };
    this.gone = !this.#link.ask(`${this.#slot} probe`, "rows", probe, ({ gone, page }) => {
      if (gone) this.#lose();
      else if (page && page.heads.length > this.heads.length) this.#take(page);
      this.changed.emit(undefined);
    });
    this.changed.emit(undefined);
  }

  #lose() {
    this.#stopAsking();
    this.gone = true;
    this.order = null;
    this.#page = this.#saved;
    this.heads = this.#saved.heads;
  }

  /**
   * The keys of JSON come in the order in which a window met them, so a page's columns are matched
   * by name with those that are already shown.
   * @param {Page} page
   */
  #take(page) {
    const heads = [...this.heads];
    /** @type {Set<number>} in the page's order; a name may be there twice */
    const taken = new Set();
    for (const head of page.heads) {
      const known = heads.findIndex(({ name }, place) => name === head.name && !taken.has(place));
      taken.add(known < 0 ? heads.push(head) - 1 : known);
    }
    const places = [...taken];
    const rows = page.rows.map((values) => {
      /** @type {Value[]} */
      const row = [];
      values.forEach((value, column) => (row[places[column]] = value));
      return row;
    });
    this.heads = heads;
    this.#page = { ...page, rows };
    this.news = page.problem ?? "";
  }

  /**
   * @param {number} row
   * @param {number} rows
   */
  #ask(row, rows) {
    const request = { window: this.summary.window, order: this.order, row, rows };
    let settled = false;
    this.#asked = { row, rows };
    this.#failed = false;
    this.#link.ask(this.#slot, "rows", request, ({ page, progress, gone, error, done }) => {
      if (page) this.#take(page);
      else if (gone) this.#lose();
      else if (!settled) this.news = progress ?? error ?? "stopped; scroll to try again";
      settled ||= Boolean(page ?? gone ?? error);
      this.#failed = Boolean(done) && !settled;
      this.changed.emit(undefined);
    });
  }

  /** Let rows that did not come be asked for again. Only the user's action calls this. */
  retry() {
    if (this.#failed) this.#asked = null;
    this.#failed = false;
  }
}
