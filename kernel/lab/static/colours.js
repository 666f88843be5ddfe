/* Cells are coloured by the kernel's own parser, so there is no second one here. */
import {
  Decoration,
  EditorView,
  LanguageSupport,
  StateEffect,
  StateField,
  StreamLanguage,
} from "./host.js";

/** @import { Runs } from "./link.js" */
/** @import { DecorationSet, EditorView as View } from "@codemirror/view" */

/** It has no tokens, and only keeps JupyterLab from colouring cells as shell scripts. */
export const language = {
  name: "weir",
  mime: "text/x-weir",
  support: new LanguageSupport(
    StreamLanguage.define({
      token(stream) {
        stream.skipToEnd();
        return null;
      },
      languageData: { commentTokens: { line: "#" } },
    }),
  ),
};

/** @type {import("@codemirror/state").StateEffectType<DecorationSet>} */
const recoloured = StateEffect.define();

/** Until the kernel has read an edit, the old colours move with their text. */
export const colours = StateField.define({
  create: () => Decoration.none,
  update: (marks, transaction) =>
    transaction.effects.find((effect) => effect.is(recoloured))?.value ??
    marks.map(transaction.changes),
  provide: (field) => EditorView.decorations.from(field),
});

/**
 * Colour an editor, if it still holds the text that was read.
 * @param {View} view
 * @param {string} text
 * @param {Runs} runs
 */
export function paint(view, text, runs) {
  if (view.state.doc.toString() !== text) return;
  const marks = [];
  let at = 0;
  for (const [role, length] of runs) {
    if (role !== "plain")
      marks.push(Decoration.mark({ class: `weir-${role}` }).range(at, at + length));
    at += length;
  }
  view.dispatch({ effects: recoloured.of(Decoration.set(marks)) });
}
