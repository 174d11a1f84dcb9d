// Keeps our outputs in the notebook's document, in JupyterLab and Notebook 7.
//
// A cell holds its outputs twice. `cell.outputs` is what the page shows, and there a live view stays for good. The
// shared model is what is saved, copied and moved, and there the same output is always static HTML. Both forms carry
// the widget's id in their metadata. Where only the static form is left, after a reload or a move, and it is not the
// last word, the live view is put back. Nothing here depends on a cell being on screen.

const WIDGET_VIEW = "application/vnd.jupyter.widget-view+json";
const KEEPERS = new WeakMap();

// Null where a change to the shared model cannot be silent: an older JupyterLab, or one that shares it with others.
function keeperOf(context) {
  const shared = context?.model?.sharedModel;
  if (!context?.path || !shared?.cells || context.model.collaborative) return null;
  if (!shared.cells.some((cell) => cell.appendStreamOutput)) return null; // it came with silent changes
  if (!KEEPERS.has(context)) KEEPERS.set(context, new OutputKeeper(context));
  return KEEPERS.get(context);
}

const markOf = (output) => output.metadata.agent_notebook;
const outputsOf = (cell) => Array.from({ length: cell.outputs.length }, (_, index) => cell.outputs.get(index));

class OutputKeeper {
  constructor(context) {
    Object.assign(this, { context, widgets: new Set(), watched: new WeakSet(), written: new WeakSet() });
    context.model.cells.changed.connect(() => this.reviewSoon());
    context.saveState.connect((_, state) => state === "started" && this.review({ saving: true }));
  }

  add(widget) {
    this.widgets.add(widget);
    this.reviewSoon();
  }

  reviewSoon() {
    if (this.due || !this.widgets.size) return;
    this.due = true;
    queueMicrotask(() => this.review());
  }

  review({ saving = false } = {}) {
    this.due = true; // its own changes need no second look
    try {
      if (this.context.isDisposed) return;
      for (const cell of this.cells()) dropGuard(cell);
      let places = this.places();
      for (const widget of this.widgets) {
        if (this.tidy(widget, places.get(widget.id) ?? [])) places = this.places();
        const own = places.get(widget.id) ?? [];
        for (const place of own) this.keep(widget, place, saving);
        widget.foundIn({ outputs: own.length, live: own.filter(({ cell, index }) => isLive(cell, index)).length });
        if (widget.gone && !own.length) this.widgets.delete(widget);
      }
    } finally {
      this.due = false;
    }
  }

  // The code cells. Each is watched from the first time that it is listed.
  cells() {
    const cells = [...this.context.model.cells].filter((cell) => cell.type === "code");
    for (const cell of cells.filter((cell) => !this.watched.has(cell))) {
      this.watched.add(cell);
      cell.outputs.changed.connect(() => this.reviewSoon());
    }
    return cells;
  }

  // Where our outputs are, by the id of their widget.
  places() {
    const places = new Map();
    for (const cell of this.cells()) {
      outputsOf(cell).forEach((output, index) => {
        const mark = markOf(output);
        if (mark?.id) places.set(mark.id, [...(places.get(mark.id) ?? []), { cell, index, mark }]);
      });
    }
    return places;
  }

  // Adds an output that this page missed, or takes out the stand-in that other hosts need. Says whether it did.
  tidy(widget, places) {
    if (!places.length) return widget.missedItsOutput() && this.restore(widget);
    const standIns = places.filter(({ mark }) => mark.stand_in).reverse();
    for (const { cell, index } of standIns) discardOutput(cell, index);
    return standIns.length > 0;
  }

  keep(widget, { cell, index }, saving) {
    let earlier;
    if (!isLive(cell, index)) {
      if (widget.gone || widget.isLastWord(cell.outputs.get(index))) return;
      earlier = cell.outputs.get(index).toJSON();
      putOutput(cell, index, widget.liveOutput());
    } else if (widget.closed) {
      return cell.outputs.set(index, widget.savedOutput());
    }
    const output = cell.outputs.get(index);
    if (earlier) widget.earlier = earlier;
    if (this.written.has(output) && !saving && !widget.unwritten) return;
    if (!this.written.has(output)) widget.tellKept();
    this.written.add(output);
    const shared = cell.sharedModel;
    // The outermost transaction gives the origin, and the notebook's own would drop it.
    shared.ymodel.doc.transact(() => shared.updateOutputs(index, index + 1, [widget.savedOutput()]), "silent-change");
  }

  restore(widget) {
    const { home } = widget;
    const cell = this.cellFor(home);
    if (!cell) return false;
    // The file is from before the cell ran, so it may hold what we showed the time before.
    const marks = outputsOf(cell).map(markOf);
    for (let index = marks.length - 1; index >= 0; index--) {
      if (marks[index]?.id && marks[index].execution !== home.execution) discardOutput(cell, index);
    }
    putOutput(cell, cell.outputs.length, widget.liveOutput());
    return true;
  }

  // If the file lacks the cell as it was run, that is added, since an answer must not stand under another prompt.
  cellFor(home) {
    const cells = this.cells();
    const sibling = cells.find((cell) => outputsOf(cell).some((output) => markOf(output)?.execution === home.execution));
    const named = cells.find((cell) => cell.id === home.cell);
    if (named?.executionState === "running") return null; // this page has run it again, and the kernel is yet to hear
    if (sibling || named?.sharedModel.getSource() === home.source) return sibling ?? named;
    if (!named && home.path !== this.context.path) return null; // another notebook on the same kernel
    const { sharedModel, cells: list } = this.context.model;
    const index = named ? [...list].indexOf(named) + 1 : list.length;
    sharedModel.insertCell(index, { cell_type: "code", source: home.source, ...(named ? {} : { id: home.cell }) });
    return list.get(index);
  }
}

// The empty output that VS Code needs (see _output/live/cell_output.py). JupyterLab finds an output that is to be updated by
// its position, so one that has others below it stays.
function dropGuard(cell) {
  const last = cell.outputs.length - 1;
  if (last >= 0 && markOf(cell.outputs.get(last))?.guard) discardOutput(cell, last);
}

function isLive(cell, index) {
  return WIDGET_VIEW in cell.outputs.get(index).data;
}

// A widget shows only in a trusted output. Beside outputs that are not trusted, ours is trusted alone.
function putOutput(cell, index, value) {
  const { outputs } = cell;
  index < outputs.length ? outputs.set(index, value) : outputs.add(value);
  if (outputs.get(index).trusted) return;
  if (outputs.length === 1) cell.trusted = true;
  else outputs.list.set(index, outputs.contentFactory.createOutputModel({ value, trusted: true }));
}

// JupyterLab appends to a stream by its first position, so an output above one is emptied instead of removed.
function discardOutput(cell, index) {
  if (outputsOf(cell).slice(index).some((output) => output.type === "stream")) {
    cell.outputs.set(index, { output_type: "display_data", data: { "text/plain": "" }, metadata: {} });
  } else {
    cell.sharedModel.updateOutputs(index, index + 1, []);
  }
}
