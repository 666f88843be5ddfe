/*
 * A box that scrolls through any number of rows. Its content sticks to the top and is redrawn,
 * while an empty spacer gives the scroll bar its range. Browsers cap an element's height, so past
 * that a pixel of the bar stands for several rows, and the wheel and the keys move by rows instead.
 */
import { element } from "./dom.js";

export const ROW_PIXELS = 22;
const SPACER_PIXELS_MAX = 4e6; // well under the cap of every browser

export class Scroller {
  #spacer = element("div", "");
  #position = 0; // in rows
  #top = 0; // the scrollTop that stands for it
  #last = 0; // the greatest position
  #visible = 0;
  #onMove;

  /**
   * @param {HTMLElement} content
   * @param {() => void} onMove
   */
  constructor(content, onMove) {
    this.#onMove = onMove;
    this.node = element("div", "weir-Scroller", content, this.#spacer);
    this.node.tabIndex = 0;
    this.node.addEventListener("scroll", () => this.#onScroll());
    this.node.addEventListener("wheel", (event) => this.#onWheel(event), { passive: false });
    this.node.addEventListener("keydown", (event) => this.#onKey(event));
  }

  /** The first row in view. */
  get row() {
    return Math.round(this.#position);
  }

  /**
   * @param {number} rows
   * @param {number} visible
   */
  resize(rows, visible) {
    const last = Math.max(rows - visible, 0);
    this.#visible = visible;
    if (last === this.#last) return;
    this.#last = last;
    this.#spacer.style.height = `${this.#range}px`;
    this.moveTo(this.#position);
  }

  /** Make the box as high as its content, and a scroll bar if it has one. @param {number} rows */
  fit(rows) {
    const bar = this.node.offsetHeight - this.node.clientHeight;
    this.node.style.height = `${rows * ROW_PIXELS + bar}px`;
  }

  /** @param {number} position */
  moveTo(position) {
    this.#position = Math.max(0, Math.min(position, this.#last));
    this.node.scrollTop = this.#last && (this.#position / this.#last) * this.#range;
    this.#top = this.node.scrollTop;
  }

  get #range() {
    return Math.min(this.#last * ROW_PIXELS, SPACER_PIXELS_MAX);
  }

  #onScroll() {
    const top = this.node.scrollTop;
    // On a zoomed page, the bar may stop a fraction of a pixel short of its end.
    if (top !== this.#top)
      this.#position = top > this.#range - 1 ? this.#last : (top / this.#range) * this.#last;
    this.#top = top;
    this.#onMove();
  }

  /** @param {WheelEvent} event */
  #onWheel(event) {
    const { deltaX, deltaY } = event;
    const atEnd = this.#position === (deltaY < 0 ? 0 : this.#last);
    const isOurs = Math.abs(deltaY) > Math.abs(deltaX) && !event.shiftKey && !event.ctrlKey;
    if (this.#range < SPACER_PIXELS_MAX || atEnd || !isOurs) return;
    event.preventDefault();
    this.moveTo(this.#position + deltaY / ROW_PIXELS);
    this.#onMove();
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const step = {
      ArrowUp: -1,
      ArrowDown: 1,
      PageUp: -this.#visible,
      PageDown: this.#visible,
      Home: -Infinity,
      End: Infinity,
    }[event.key];
    if (!step) return;
    event.preventDefault();
    event.stopPropagation(); // or the notebook would move to another cell
    this.moveTo(this.row + step);
    this.#onMove();
  }
}
