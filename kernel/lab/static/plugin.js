/* weir's extension of JupyterLab. It does nothing in a notebook whose kernel is another. */
import { language } from "./colours.js";
import { Editors } from "./editors.js";
import { IEditorLanguageRegistry } from "./host.js";
import { Link } from "./link.js";
import { followTheme } from "./plots.js";
import { TABLE_MIME, Table } from "./table.js";

const RANK_BEFORE_HTML = 40;

/** @param {import("@jupyterlab/notebook").NotebookPanel} panel */
function extend(panel) {
  const link = new Link(panel.sessionContext);
  const editors = new Editors(panel.content, link);
  panel.content.rendermime.addFactory(
    { safe: true, mimeTypes: [TABLE_MIME], createRenderer: () => new Table(link) },
    RANK_BEFORE_HTML,
  );
  followTheme(panel.content);
  panel.disposed.connect(() => {
    editors.dispose();
    link.dispose();
  });
}

/** @type {import("@jupyterlab/application").JupyterFrontEndPlugin<void>} */
export default {
  id: "weir:plugin",
  description: "Previews, colours and scrolling tables for weir's notebooks.",
  autoStart: true,
  requires: [IEditorLanguageRegistry],
  activate(app, /** @type {import("@jupyterlab/codemirror").IEditorLanguageRegistry} */ languages) {
    languages.addLanguage(language);
    app.docRegistry.addWidgetExtension("Notebook", { createNew: extend });
  },
};
