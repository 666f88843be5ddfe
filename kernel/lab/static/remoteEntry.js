/*
 * The script that JupyterLab loads. It stands in for the Module Federation container that a bundler
 * would make, so the extension runs as it is written, with no build.
 */
{
  /** @typedef {{ get(): Promise<() => unknown> }} SharedModule */

  const folder = /** @type {HTMLScriptElement} */ (document.currentScript).src;
  /** @type {Record<string, Record<string, SharedModule>>} JupyterLab's, by name and version */
  let scope = {};

  const container = {
    /** @param {typeof scope} shared */
    init(shared) {
      scope = shared;
    },

    /** @param {string} path */
    async get(path) {
      const module = await import(new URL(path, folder).href);
      return () => ({ __esModule: true, default: module.default });
    },

    /** JupyterLab's own copy of a package. @param {string} name */
    async shared(name) {
      const factory = await Object.values(scope[name])[0].get();
      return factory();
    },
  };

  const href = new URL("style.css", folder).href;
  document.head.append(Object.assign(document.createElement("link"), { rel: "stylesheet", href }));
  Reflect.set(window, "_JUPYTERLAB", { ...Reflect.get(window, "_JUPYTERLAB"), weir: container });
}
