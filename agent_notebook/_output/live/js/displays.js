// What agent code displays. Usually the kernel has put it in the cell, below this view (see _output/live/displays.py).
// Where it has not, as in a conversation or on a page that was reloaded, it is drawn in its row by the page's
// own renderers, and added to the cell's outputs in the saved file.

const DISPLAY_MARK = "agent_notebook_display";
const DISPLAY_RETRY_MS = 2000;
const rowDisplays = new Set();

const displayKeyOf = (output) => output.metadata?.[DISPLAY_MARK]?.key;

// The output that holds a display, if it is in the same cell as this view.
function displayInCell(model, key) {
  const isThisView = ({ data }) => data[WIDGET_VIEW]?.model_id === model.get("_id");
  for (const cell of model.widget_manager.context?.model.cells ?? []) {
    const { outputs } = cell;
    const all = outputs ? outputsOf(cell) : [];
    const index = all.findIndex((output) => displayKeyOf(output) === key);
    if (index >= 0 && all.some(isThisView)) return { outputs, index };
  }
}

// The contents, by key, that a saved file gets wherever one of its rows names them.
function displaysToSave(notebook) {
  if (notebook.anbDisplays) return notebook.anbDisplays;
  const contents = (notebook.anbDisplays = new Map());
  const toJSON = notebook.toJSON.bind(notebook);
  notebook.toJSON = () => {
    const file = toJSON();
    for (const cell of file.cells) {
      const html = (cell.outputs ?? []).flatMap((output) => output.data?.["text/html"] ?? []).join("");
      const named = new Set([...html.matchAll(/<figure [^>]*data-display="?(\w+)/g)].map(([, key]) => key));
      for (const key of named) {
        if (!contents.has(key) || cell.outputs.some((output) => displayKeyOf(output) === key)) continue;
        // With no state in the file, a widget would be an error once the kernel is gone. Its caption stays.
        if (WIDGET_VIEW in contents.get(key).data && !file.metadata.widgets) continue;
        cell.outputs = [...cell.outputs, { output_type: "display_data", ...structuredClone(contents.get(key)) }];
      }
    }
    return file;
  };
  return contents;
}

class RowDisplay {
  constructor(figure, model) {
    Object.assign(this, { figure, model, key: figure.dataset.display });
    model.on("msg:custom", this.receive);
    figure.takeOver = (fresh) => this.takeOver(fresh);
    rowDisplays.add(this);
    this.ask();
  }

  ask(patience = DISPLAY_RETRY_MS) {
    clearTimeout(this.timer);
    if (displayInCell(this.model, this.key) && !this.mayHaveMissedUpdate()) return;
    this.model.send({ action: "display", key: this.key });
    this.timer = setTimeout(() => this.ask(patience * 2), patience);
  }

  // A cell's updates reach only the page that ran it.
  mayHaveMissedUpdate() {
    const ranHere = this.model.get("_home").session === this.model.widget_manager.kernel?.clientId;
    return !ranHere && this.figure.dataset.version !== "0";
  }

  takeOver(fresh) {
    const { display, version } = fresh.dataset;
    if (display === this.key && version === this.figure.dataset.version) return true;
    if (display !== this.key) this.erase();
    this.key = display;
    Object.assign(this.figure.dataset, { display, version });
    this.figure.toggleAttribute("data-elsewhere", "elsewhere" in fresh.dataset);
    this.figure.firstChild.replaceWith(fresh.firstChild);
    this.ask();
    return true;
  }

  receive = ({ display, content }) => {
    if (display !== this.key) return;
    clearTimeout(this.timer);
    if (!content) return;
    const inCell = displayInCell(this.model, this.key);
    if (inCell) {
      const differs = JSON.stringify(inCell.outputs.get(inCell.index).data) !== JSON.stringify(content.data);
      if (differs && this.mayHaveMissedUpdate()) inCell.outputs.set(inCell.index, { output_type: "display_data", ...content });
      return;
    }
    const text = JSON.stringify(content);
    // An update to an earlier call's display is asked for here, and drawn there.
    if ("elsewhere" in this.figure.dataset || text === this.text) return;
    const notebook = this.model.widget_manager.context?.model;
    if (notebook) displaysToSave(notebook).set(this.key, content);
    this.erase();
    this.text = text;
    // A renderer measures its place, so that must be on the page first.
    this.waiting = new ResizeObserver(() => this.figure.offsetWidth && this.draw(JSON.parse(text)));
    this.waiting.observe(this.figure);
  };

  draw(content) {
    this.waiting.disconnect();
    const { rendermime } = this.model.widget_manager;
    const type = rendermime.preferredMimeType(content.data, "any");
    if (!type) return;
    this.renderer = rendermime.createRenderer(type);
    this.renderer.constructor.attach(this.renderer, this.figure);
    this.renderer.renderModel(rendermime.createModel({ ...content, trusted: true })).catch((error) => {
      this.erase(); // the caption comes back
      console.error(error);
    });
  }

  erase() {
    this.waiting?.disconnect();
    this.renderer?.node.isConnected ? this.renderer.dispose() : this.renderer?.node.remove();
    this.renderer = this.text = undefined;
  }

  close() {
    clearTimeout(this.timer);
    this.erase();
    this.model.off("msg:custom", this.receive);
    rowDisplays.delete(this);
  }
}

ENHANCERS.push((element, model) => {
  if (!element.matches(".anb-call, .anb-data")) return;
  if (!model.widget_manager?.rendermime) {
    // As in VS Code. The kernel then makes ordinary outputs of them.
    if (element.querySelector(":scope > figure[data-display]")) model.send({ action: "cannot-draw" });
    return;
  }
  for (const display of rowDisplays) if (!display.figure.closest(".anb-live")) display.close();
  for (const figure of element.querySelectorAll(":scope > figure[data-display]")) {
    if (!figure.takeOver) new RowDisplay(figure, model);
  }
});
