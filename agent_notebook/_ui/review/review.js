// A review's keys and clicks. This follows _output/live/loader.js in one module, and adapts the widget that it loads.
//
// The kernel draws everything (panel.py). The page only marks what is chosen, sends it, and waits to hear of it.

const READING_MS = 150; // a key sooner than this after a row was painted was not meant for that row
const SLOW_MS = 700;
const BOX = "input, textarea";
const MOVES = { ArrowLeft: "back", ArrowRight: "forward", s: "skip", c: "note" };
const BUSY = "Waiting for the kernel, which is busy or out of reach. What you gave will be saved once it answers.";
const STOPPED = "The kernel has stopped, so nothing more can be saved. Run this cell again to carry on.";

const isPressed = (button) => button.ariaPressed === "true";
const choicesOf = (field) => [...field.querySelectorAll(".anb-choice")];
const typedIn = (field) => field.querySelector(".anb-entry")?.value.trim() ?? "";

function isFilled(field) {
  if (field.querySelector(".anb-filter")?.value.trim()) return false; // another choice is being looked for
  return field.matches("[data-kept], [data-confirmed]") || choicesOf(field).some(isPressed) || typedIn(field) !== "";
}

function entryOf(field) {
  if ("kept" in field.dataset) return { kept: field.dataset.kept };
  return { chosen: choicesOf(field).filter(isPressed).map(({ dataset }) => dataset.value), typed: typedIn(field) };
}

class ReviewView {
  constructor(widget, el) {
    Object.assign(this, { widget, el, root: el.firstChild, card: null, readyAt: Infinity, pending: null, inSight: true });
    this.alert = Object.assign(document.createElement("p"), { className: "anb-review-alert", role: "alert" });
    this.sight = new IntersectionObserver((entries) => (this.inSight = entries.at(-1).isIntersecting));
    // The saved copy is for when this widget is gone.
    const style = el.appendChild(document.createElement("style"));
    style.textContent = `${widget.model.get("_styles")}.anb-copy-${widget.id} { display: none; }`;
    const watched = { childList: true, subtree: true, attributeFilter: ["data-acknowledged"] };
    new MutationObserver(() => this.notice()).observe(this.root, watched);
    this.root.addEventListener("keydown", (event) => this.onKey(event));
    this.root.addEventListener("click", (event) => this.onClick(event));
    this.root.addEventListener("input", ({ target }) => this.onInput(target));
    this.root.addEventListener("focusin", ({ target }) => this.activate(target.closest(".anb-field")));
    this.notice();
  }

  get fields() {
    return [...(this.card?.querySelectorAll(".anb-field") ?? [])];
  }

  find(selector) {
    return this.root.querySelector(selector);
  }

  // What the kernel has drawn

  notice() {
    const outcome = this.find(".anb-outcome");
    if (!outcome) return;
    if (!this.root.contains(this.alert)) outcome.after(this.alert); // a cell off screen may be out of the document
    const isAnswered = this.pending && outcome.dataset.acknowledged.split(" ").includes(this.pending.id);
    if (isAnswered) this.settle();
    const card = this.find(".anb-card");
    const isNew = card !== this.card;
    if (isNew) this.take(card);
    if ((isNew || isAnswered) && document.activeElement === this.root) this.focus(this.active);
  }

  async take(card) {
    Object.assign(this, { card, readyAt: Infinity, active: null });
    this.startedBlank = !card.querySelector("[data-kept]");
    this.activate(this.fields[0]);
    this.sight.disconnect();
    this.sight.observe(card);
    await Promise.allSettled([...card.querySelectorAll("img")].map((image) => image.decode()));
    requestAnimationFrame(() => card === this.card && (this.readyAt = performance.now() + READING_MS));
  }

  send(action, more = {}) {
    const note = this.find(".anb-note");
    const id = Math.random().toString(36).slice(2);
    const message = { action, id, position: Number(this.card.dataset.position), ...more };
    if (action === "note" || note.value !== note.defaultValue) message.note = note.value.trim();
    // The control that has the focus is about to go, and the next key would then be the notebook's.
    this.root.focus({ preventScroll: true });
    this.pending = { id, action };
    this.el.classList.add("anb-pending");
    this.waitFor(SLOW_MS);
    this.widget.model.send(message);
  }

  waitFor(patience) {
    this.timer = setTimeout(() => {
      if (!this.widget.hasKernel()) return;
      this.say(BUSY);
      this.widget.replica.catchUp(); // the answer may have been dropped on its way
      this.waitFor(patience * 2);
    }, patience);
  }

  settle() {
    const note = this.find(".anb-note");
    if (this.pending.action === "note" && !this.find(".anb-refused")) note.value = note.defaultValue;
    clearTimeout(this.timer);
    this.pending = null;
    this.el.classList.remove("anb-pending");
    this.say("");
  }

  say(text) {
    if (this.alert.textContent !== text) this.alert.textContent = text;
  }

  retire() {
    clearTimeout(this.timer);
    this.el.classList.add("anb-retired");
    const isUnsure = ["label", "skip", "note"].includes(this.pending?.action);
    this.say(isUnsure ? `${STOPPED} Your answer for this row was not confirmed as saved.` : STOPPED);
    for (const button of this.root.querySelectorAll(".anb-review button")) button.ariaDisabled = "true";
  }

  // What the user does

  isReadyFor(event) {
    if (!this.card || !this.widget.hasKernel() || this.pending || event.repeat) return false;
    return event.timeStamp >= this.readyAt;
  }

  onKey(event) {
    const { target, key } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || !this.card) return;
    if (target.matches(BOX)) return this.onKeyInBox(event);
    if (target.matches("button, summary") && ["Enter", " "].includes(key)) return;
    if (target.closest(".anb-done-list")) return this.onKeyInList(event);
    const reading = this.find(".anb-reading");
    if (target === reading && /Arrow(Up|Down)/.test(key) && reading.scrollHeight > reading.clientHeight) return;
    // Words that are typed for a box must not be taken for keys. Escape, which leaves the box for its field, gives those.
    const isForBox = key.length === 1 && this.active?.matches("[data-typed]") && !this.active.contains(target);
    if (isForBox) return this.pending || this.focus(this.active);
    const act = this.actionFor(event);
    if (!act) return;
    event.preventDefault();
    if (!this.inSight) this.card.scrollIntoView({ block: "nearest" });
    else if (this.isReadyFor(event)) act();
  }

  actionFor({ key, shiftKey }) {
    const field = this.active;
    const name = key.length === 1 ? key.toLowerCase() : key;
    const choice = field && choicesOf(field).find((button) => button.ariaKeyShortcuts === name);
    const other = field?.querySelector(BOX);
    if (choice) return () => this.choose(choice, { byKey: true });
    if (name === "o" && other) return () => other.focus();
    if (name in MOVES) return () => this.move(this.find(`[data-do=${MOVES[name]}]`));
    if (name === "Enter" && !shiftKey && field) return () => this.confirm(field);
    if (/Arrow(Up|Down)/.test(name) && field) return () => this.step(name === "ArrowUp" ? -1 : 1);
  }

  onKeyInBox(event) {
    const { target, key } = event;
    const field = target.closest(".anb-field");
    if (key === "Escape") {
      // Only as far as the row's keys. A second Escape leaves for the cell.
      event.preventDefault();
      event.stopPropagation();
      return (field ?? this.active ?? this.root).focus({ preventScroll: true });
    }
    if (key !== "Enter" || event.shiftKey) return;
    event.preventDefault();
    if (!this.isReadyFor(event)) return;
    if (!field) return this.send("note");
    if (!target.matches(".anb-filter") || !target.value.trim()) return this.confirm(field);
    const found = field.querySelector(".anb-found");
    if (found) this.choose(found, { byKey: true });
    else this.say(`No choice of ${field.ariaLabel} has those letters.`);
  }

  onKeyInList(event) {
    const entry = event.target.closest("button");
    const next = { ArrowUp: entry?.previousElementSibling, ArrowDown: entry?.nextElementSibling }[event.key];
    if (!next) return;
    event.preventDefault();
    next.focus();
  }

  onClick(event) {
    const button = event.target.closest(".anb-choice, [data-do]");
    // The second half of a double click would land on the next row.
    const isRepeat = event.detail > 1 && !button?.closest("[data-list]");
    if (!button || isRepeat || !this.isReadyFor(event)) return;
    if (button.dataset.do) this.move(button);
    else this.choose(button, { byKey: false });
  }

  onInput(box) {
    const field = box.closest(".anb-field");
    if (!field) return;
    this.say(this.widget.gone ? this.alert.textContent : "");
    if (box.matches(".anb-filter")) return this.filter(field, box.value.trim().toLowerCase());
    delete field.dataset.kept;
    const isList = field.matches("[data-list]");
    for (const button of choicesOf(field)) if (!isList || button.dataset.value === "null") button.ariaPressed = "false";
  }

  filter(field, typed) {
    const wordsOf = (button) => button.lastChild.textContent.toLowerCase();
    const choices = choicesOf(field);
    const tests = [(words) => words === typed, (words) => words.startsWith(typed), (words) => words.includes(typed)];
    const best = typed && tests.map((test) => choices.find((button) => test(wordsOf(button)))).find(Boolean);
    for (const button of choices) {
      button.hidden = !wordsOf(button).includes(typed);
      button.classList.toggle("anb-found", button === best);
    }
  }

  move(button) {
    const { do: action, to } = button.dataset;
    if (button.ariaDisabled) return;
    if (action === "note") this.openNote();
    else if (action === "label") this.confirm(this.active);
    else this.send(action, to ? { to: Number(to) } : {});
  }

  openNote() {
    const note = this.find(".anb-note");
    note.focus();
    note.selectionStart = note.value.length;
  }

  choose(button, { byKey }) {
    const field = button.closest(".anb-field");
    this.activate(field);
    const adds = field.matches("[data-list]") && button.dataset.value !== "null";
    delete field.dataset.kept;
    for (const other of choicesOf(field)) {
      if (other === button) other.ariaPressed = String(!adds || !isPressed(other));
      else if (!adds || other.dataset.value === "null") other.ariaPressed = "false";
    }
    for (const box of field.querySelectorAll(".anb-filter")) this.filter(field, (box.value = ""));
    if (adds) return this.focus(field);
    for (const box of field.querySelectorAll(".anb-entry")) box.value = "";
    // Where several fields start with a value, one that is changed may not be the only one to change.
    const isLast = field === this.fields.at(-1) && (byKey || this.fields.length === 1);
    if (isLast || this.startedBlank) this.proceed();
    else this.focus(this.fields[this.fields.indexOf(field) + 1] ?? field);
  }

  confirm(field) {
    if (field.matches("[data-list]")) field.dataset.confirmed = ""; // it may rightly be empty
    if (isFilled(field)) return this.proceed();
    this.say(`Give ${field.ariaLabel} a value, or skip this row.`);
    this.focus(field);
  }

  proceed() {
    this.say("");
    const isOpen = (field) => !isFilled(field);
    const after = this.fields.slice(this.fields.indexOf(this.active) + 1);
    const open = after.find(isOpen) ?? this.fields.find(isOpen);
    if (open) this.focus(open);
    else this.send("label", { entries: this.fields.map(entryOf) });
  }

  step(by) {
    this.focus(this.fields[this.fields.indexOf(this.active) + by] ?? this.active);
  }

  activate(field) {
    if (!field) return;
    this.active = field;
    for (const each of this.fields) each.classList.toggle("anb-active", each === field);
  }

  focus(field) {
    this.activate(field);
    const box = field?.matches("[data-typed]") && field.querySelector(BOX);
    (box || field)?.focus({ preventScroll: true });
    if (box) box.select();
  }
}

adapt = (LiveWidget) =>
  class extends LiveWidget {
    constructor(model) {
      super(model);
      model.on("change:_saved", () => {
        if (!this.liveOutputs) return;
        this.context.model.dirty = true; // or autosave would pass it by
        this.write();
      });
    }

    render(model, el) {
      const remove = super.render(model, el);
      el.review = new ReviewView(this, el);
      if (this.gone) el.review.retire();
      return remove;
    }

    show(batch) {
      for (const { mirror } of this.views) mirror.receive(batch);
    }

    retire({ el }) {
      el.review?.retire();
    }

    isFinished() {
      return false;
    }

    // Not the page as it stands, which has the row's text.
    savedOutput() {
      return this.output({ "text/html": this.model.get("_saved"), "text/plain": this.model.get("_saved_text") });
    }
  };
