// One widget, with all its views. The files of this folder are joined into one module, which loader.js imports.

const SWAP_MS = 1500;
const KERNEL_GONE = ["starting", "restarting", "autorestarting", "terminating", "dead"];
const NO_KERNEL_TEXT = "The kernel has stopped. Run this cell to start a new conversation.";

export class LiveWidget {
  constructor(model) {
    Object.assign(this, { model, id: model.get("_id"), views: new Set(), liveOutputs: 0 });
    this.replica = new Replica(model, (batch) => this.show(batch));
    // VS Code has a dummy context, with an empty notebook, no path and signals that never fire.
    this.context = model.widget_manager.context?.path ? model.widget_manager.context : undefined;
    this.sight = new Sight(this);
    this.drafts = new Map();
    this.keeper = keeperOf(this.context);
    model.on("msg:custom", (message) => message.patches && this.replica.receive(message));
    model.on("change:_home", () => this.keeper?.reviewSoon());
    model.on("change:_revision", () => this.keeper?.reviewSoon());
    model.on("change:_buttons", () => {
      this.drawButtons();
      this.keeper?.reviewSoon();
    });
    this.watchKernel();
    model.widget_manager.get_model(this.id).then((whole) => (this.wholeModel = whole));
    this.keeper?.add(this);
    tellCellOrder(this);
  }

  render(model, el) {
    el.classList.add("anb-live");
    const root = el.appendChild(parse("<div tabindex=-1></div>"));
    root.innerHTML = model.get("_saved");
    if (model.get("_chat_id")) el.append(promptBox(model, () => this.hasKernel()));
    const view = { el, mirror: new Mirror(model, root) };
    listen(model, root);
    new MutationObserver(() => this.drawButtons()).observe(root, { childList: true, subtree: true });
    keepDrafts(el, this.drafts);
    this.views.add(view);
    if (this.replica.pieces) view.mirror.receive(this.replica.snapshot());
    if (this.gone) this.retire(view);
    this.followIfShown();
    return () => {
      this.views.delete(view);
      view.mirror.queue = [];
      this.followIfShown();
    };
  }

  show(batch) {
    for (const { mirror } of this.views) mirror.receive(batch);
    this.sight.watch();
    if (this.liveOutputs) {
      this.context.model.dirty = true; // or autosave would pass it by
      if (batch.ended || batch.whole) this.write();
      // The kernel had not yet heard that this page does the saving.
      if (batch.ended && !batch.saved && !batch.whole) this.model.send({ action: "catch-up", n: null });
    } else if (batch.ended && this.model.get("_lost_hint")) {
      setTimeout(() => this.showLostHint(), SWAP_MS);
    }
  }

  // Where the kernel swaps the view for static HTML at the end, buttons would only flash.
  drawButtons() {
    const offered = this.keeper && !this.gone ? this.model.get("_buttons") : [];
    if (!offered.length && !this.hasButtons) return;
    this.hasButtons = offered.length > 0;
    for (const { mirror } of this.views) drawTurnButtons(mirror.root, offered);
  }

  // A view that outlives its run, in an output that we do not keep, has missed the swap to saved output.
  showLostHint() {
    for (const { el } of this.liveOutputs ? [] : this.views) {
      if (el.querySelector(".anb-lost")) continue;
      el.appendChild(parse('<p class="anb anb-lost" role=status></p>')).textContent = this.model.get("_lost_hint");
    }
  }

  // A widget that nothing shows costs the page no memory.
  followIfShown() {
    if (this.gone) return;
    if (this.views.size || this.liveOutputs) this.replica.follow();
    else this.replica.forget();
    this.sight.watch();
  }

  // The kernel

  watchKernel() {
    const session = this.context?.sessionContext;
    if (!session) return;
    const slots = [
      [session.statusChanged, (_, status) => KERNEL_GONE.includes(status) && this.loseKernel()],
      [session.kernelChanged, () => this.loseKernel()],
      [session.connectionStatusChanged, (_, status) => status === "connected" && this.replica.catchUp()],
      [this.context.disposed, () => this.replica.forget()],
    ];
    for (const [signal, slot] of slots) signal.connect(slot);
    this.stopWatching = () => slots.forEach(([signal, slot]) => signal.disconnect(slot));
  }

  // VS Code signals no restart. It disposes of its widget manager, or clears `comm_live`, which anywidget hides from us.
  hasKernel() {
    if (this.wholeModel?.comm_live === false || (!this.context && this.model.widget_manager.isDisposed)) this.loseKernel();
    return !this.gone;
  }

  loseKernel() {
    if (this.gone) return;
    this.gone = true;
    this.stopWatching?.();
    this.sight.rest();
    this.drawButtons();
    const { replica } = this;
    replica.stop();
    if (replica.pieces && !this.isFinished()) {
      for (const piece of replica.pieces.values()) piece.html = stillHtml(piece.html, CUT_OFF);
      this.show(replica.snapshot());
    }
    for (const view of this.views) this.retire(view);
  }

  // A prompt that was being typed stays, to be copied.
  retire({ el }) {
    const box = el.querySelector(".anb-compose");
    if (!box) return;
    const field = box.querySelector("textarea");
    box.before(parse(`<p class="anb anb-lost" role=status>${NO_KERNEL_TEXT}</p>`));
    box.querySelectorAll("button").forEach((button) => button.remove());
    if (field.value) field.replaceWith(Object.assign(field.cloneNode(), { value: field.value, readOnly: true }));
    else field.remove();
  }

  close() {
    this.closed = true;
    this.loseKernel();
    this.keeper?.review();
  }

  isFinished() {
    return this.replica.ended && !this.model.get("_chat_id");
  }

  // What an OutputKeeper needs

  get home() {
    return this.model.get("_home");
  }

  get session() {
    return this.model.widget_manager.kernel?.clientId;
  }

  // A cell's outputs reach only the page that ran it.
  missedItsOutput() {
    const ranHere = this.home.session === this.session;
    return Boolean(this.home.cell) && !ranHere && !this.found && !this.gone;
  }

  foundIn({ outputs, live }) {
    const removed = !outputs && this.home.cell && !this.missedItsOutput() && !this.gone;
    if (removed && this.vacated !== this.home.execution) {
      this.vacated = this.home.execution;
      this.model.send({ action: "removed", execution: this.vacated });
    }
    Object.assign(this, { found: this.found || outputs > 0, liveOutputs: live, unwritten: false });
    this.followIfShown();
  }

  tellKept() {
    if (!this.gone) this.model.send({ action: "kept", path: this.context.path, session: this.session });
  }

  write() {
    this.unwritten = true;
    this.keeper.reviewSoon();
  }

  // As `Place.last_word` marks it.
  get lastWordMark() {
    return `<!--revision ${this.model.get("_revision")}-->`;
  }

  // A quick turn ends before the page can say that it keeps the output. Its buttons need the live view back.
  isLastWord(output) {
    if (this.model.get("_buttons").length && this.home.session === this.session) return false;
    return String(output.data["text/html"]).endsWith(this.lastWordMark);
  }

  liveOutput() {
    return this.output({ [WIDGET_VIEW]: { version_major: 2, version_minor: 0, model_id: this.id } });
  }

  savedOutput() {
    const { replica } = this;
    if (!replica.pieces && this.earlier) return this.earlier;
    this.earlier = null;
    const [view] = this.views;
    const finished = replica.pieces && this.isFinished();
    const edit = (html, key) =>
      withFoldOf(view?.mirror.pieces.get(key)?.element, finished ? html : stillHtml(html, SAVED_MID_RUN));
    const nothingYet = `<div class=anb>${(this.gone ? CUT_OFF : SAVED_MID_RUN).label}</div>`;
    const html = replica.pieces ? replica.html(edit) : nothingYet;
    const { head, tail, text } = replica.saved ?? plainFrame(html);
    return this.output({ "text/html": head + html + tail + (finished ? this.lastWordMark : ""), "text/plain": text });
  }

  output(data) {
    const mark = { id: this.id, execution: this.home.execution ?? "" };
    return { output_type: "display_data", data, metadata: { agent_notebook: mark } };
  }
}
