/* The packages that the extension takes from JupyterLab. */

const { shared } = Reflect.get(window, "_JUPYTERLAB").weir;

/** @type {typeof import("@codemirror/language")} */
export const { LanguageSupport, StreamLanguage } = await shared("@codemirror/language");

/** @type {typeof import("@codemirror/state")} */
export const { StateEffect, StateField } = await shared("@codemirror/state");

/** @type {typeof import("@codemirror/view")} */
export const { Decoration, EditorView } = await shared("@codemirror/view");

/** @type {typeof import("@jupyterlab/codemirror")} */
export const { IEditorLanguageRegistry } = await shared("@jupyterlab/codemirror");

/** @type {typeof import("@jupyterlab/notebook")} */
export const { NotebookActions } = await shared("@jupyterlab/notebook");

/** @type {typeof import("@lumino/signaling")} */
export const { Signal } = await shared("@lumino/signaling");

/** @type {typeof import("@lumino/widgets")} */
export const { Widget } = await shared("@lumino/widgets");
