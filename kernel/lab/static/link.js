/* A notebook's comm with its kernel. The other end is kernel/comm.c. */
import { Signal } from "./host.js";

/** @import { ISessionContext } from "@jupyterlab/apputils" */
/** @import { Kernel } from "@jupyterlab/services" */

/**
 * Offsets and lengths count UTF-16 units.
 *
 * @typedef {{ id: string, text: string }} Source
 * @typedef {[role: string, length: number][]} Runs
 *
 * @typedef {object} View
 * @property {string} rows text, with ANSI colours
 * @property {string} status
 * @property {boolean} partial the rows come from only some of the input
 * @property {boolean} broken a stage is half typed or fails
 * @property {number} sound the length of the text that gave the rows, if broken
 *
 * @typedef {{ name: string, numeric: boolean }} Head
 * @typedef {{ shown: string, whole?: string } | null} Value
 * @typedef {{ column: number, name: string, descending: boolean }} Order
 *
 * @typedef {object} Page
 * @property {number} row the first here
 * @property {Head[]} heads
 * @property {Value[][]} rows
 * @property {number} reached the number of rows that are known to exist
 * @property {boolean} counted there are no others
 * @property {string} [problem] why the rows end early
 *
 * @typedef {object} Exchanges for each kind of request, its fields and those of its answers
 * @property {[{ cells: Source[] }, { cells: Runs[] }]} colour
 * @property {[
 *   { cell: Source, cursor: number, columns: number, rows: number, deleted: string[] },
 *   { reading: { runs: Runs, hint: string }, view: View },
 * ]} preview
 * @property {[
 *   { window: number, order: Order | null, row: number, rows: number },
 *   { page: Page, progress: string, gone: true, error: string },
 * ]} rows
 */

/** The kernel drops the work of a page that has been silent for five seconds. */
const HEARTBEAT_MS = 1000;

export class Link {
  /** Tells that a kernel has come or gone, and with it all that it held. */
  changed = new Signal(this);

  #session;
  /** @type {Kernel.IComm | null} */
  #comm = null;
  /** @type {Map<string, { number: number, hear: (answer: any) => void }>} by slot */
  #waiting = new Map();
  #sent = 0;
  #heartbeat = setInterval(() => this.#beat(), HEARTBEAT_MS);

  /** @param {ISessionContext} session */
  constructor(session) {
    this.#session = session;
    session.kernelChanged.connect(this.#update, this);
    session.statusChanged.connect(this.#update, this);
    session.connectionStatusChanged.connect(this.#update, this);
    this.#update();
  }

  get isOpen() {
    return this.#comm !== null;
  }

  /**
   * Send a request, in place of the last one in its slot, of which nothing more is then heard.
   * Its last answer has `done`. Gives false where there is no kernel to ask.
   *
   * @template {keyof Exchanges} Kind
   * @param {string} slot
   * @param {Kind} kind
   * @param {Exchanges[Kind][0]} fields
   * @param {(answer: Partial<Exchanges[Kind][1] & { done: true }>) => void} hear
   */
  ask(slot, kind, fields, hear) {
    if (!this.#comm) return false;
    const number = ++this.#sent;
    this.#waiting.set(slot, { number, hear });
    this.#send({ ...fields, slot, kind, number });
    return true;
  }

  /** @param {string} slot */
  cancel(slot) {
    if (this.#waiting.delete(slot)) this.#send({ slot, kind: "cancel" });
  }

  dispose() {
    clearInterval(this.#heartbeat);
    Signal.clearData(this);
    this.#close();
  }

  /**
   * The kernel does not go busy and idle for these, so the future would never end by itself.
   * @param {Record<string, any>} data
   */
  #send(data) {
    if (!this.#comm?.isDisposed) this.#comm?.send(data).dispose();
  }

  #beat() {
    if (this.#waiting.size) this.#send({ kind: "heartbeat" });
  }

  /** @param {Record<string, unknown>} answer */
  #hear(answer) {
    for (const [slot, { number, hear }] of this.#waiting) {
      if (number !== answer.number) continue;
      if (answer.done) this.#waiting.delete(slot);
      return hear(answer);
    }
  }

  /** The notebook's kernel, if it is weir and can take a message. */
  get #kernel() {
    const kernel = this.#session.session?.kernel;
    const ready = kernel?.connectionStatus === "connected" && /^(idle|busy)$/.test(kernel.status);
    const spec = kernel && this.#session.specsManager.specs?.kernelspecs[kernel.name];
    return ready && spec?.language === "weir" ? kernel : null;
  }

  #update() {
    const kernel = this.#kernel;
    if (this.#comm && !kernel?.hasComm(this.#comm.commId)) this.#close();
    if (kernel && !this.#comm) this.#open(kernel);
  }

  /** @param {Kernel.IKernelConnection} kernel */
  #open(kernel) {
    // Where notebooks share a kernel, only the first may use comms, lest two answer one that the
    // kernel opens. weir opens none.
    kernel.handleComms = true;
    this.#comm = kernel.createComm("weir");
    this.#comm.onMsg = (message) => this.#hear(message.content.data);
    this.#comm.open();
    this.changed.emit(undefined);
  }

  #close() {
    const comm = this.#comm;
    this.#comm = null;
    this.#waiting.clear();
    if (comm && this.#kernel?.hasComm(comm.commId)) comm.close();
    comm?.dispose();
    this.changed.emit(undefined);
  }
}
