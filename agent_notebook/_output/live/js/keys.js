// The keyboard and the focus. Saved output has the same two ways out, in `KEEPS_KEYS` of _output/render/parts.py.

const TEXT_FIELD = ":read-write, select";
const BLOCKED_EDITS = ["insertLineBreak", "historyUndo", "historyRedo"];

const promptOf = (view) => view.querySelector(".anb-compose textarea");
const isSave = (event) => (event.ctrlKey || event.metaKey) && !event.altKey && event.keyCode === 83;
const isHostKey = ({ key, ctrlKey, metaKey }) => /^(F\d|Esc)/.test(key) || ((ctrlKey || metaKey) && /^[^acvxyz]$/i.test(key));

// No key in `view` is a shortcut of the notebook, apart from saving. Escape leaves for the cell.
// Outside JupyterLab, the host also gets Escape, the function keys and its own combinations, such as Ctrl+P.
function keepKeys(view) {
  // Most shortcuts match the focused element itself, so the mark does nothing on an element around it.
  view.addEventListener("focusin", ({ target }) => (target.dataset.lmSuppressShortcuts = "true"));
  view.addEventListener("keydown", (event) => {
    if (!view.closest(".jp-Cell") && isHostKey(event)) return;
    if (isSave(event)) {
      if (event.defaultPrevented) return;
      // Jupyter ignores keys from in here, so it is given a copy.
      if (!document.body.dispatchEvent(new KeyboardEvent("keydown", event))) event.preventDefault();
      return;
    }
    event.stopPropagation();
    if (event.defaultPrevented || event.isComposing) return;
    if (event.key === "Escape") view.closest(".jp-Cell").focus({ preventScroll: true });
    else if (!event.target.matches(TEXT_FIELD)) takeStrayKey(view, event);
  });
  // Within a cell, JupyterLab cancels these edits in any field, in favour of its own commands.
  const allowEdit = (event) => {
    if (BLOCKED_EDITS.includes(event.inputType) && event.target.matches("input, textarea")) event.stopPropagation();
  };
  view.addEventListener("beforeinput", allowEdit, true);
}

// Words that are typed outside any field belong in the prompt box.
function takeStrayKey(view, event) {
  if (event.key === " ") {
    if (event.target.matches("[tabindex='-1']")) event.preventDefault(); // it would scroll the page
  } else if (event.key.length === 1 && !event.ctrlKey && !event.metaKey) {
    promptOf(view)?.focus();
  }
}

// What the user has done since a view appeared.
class Attention {
  constructor(view) {
    Object.assign(this, { view, hasActed: false, actedElsewhere: false });
    // Held weakly, so that the page does not keep every view that it ever showed.
    const self = new WeakRef(this);
    for (const type of ["keydown", "pointerdown"]) Attention.watch(type, self);
  }

  static watch(type, self) {
    const note = (event) => (self.deref() ? self.deref().note(event) : window.removeEventListener(type, note, true));
    window.addEventListener(type, note, true);
  }

  note(event) {
    if (isSave(event) || ["Shift", "Control", "Meta", "Alt"].includes(event.key)) return;
    this.hasActed = true;
    if (this.view.contains(event.target)) this.actedElsewhere = false;
    else if (event.target.closest?.(".jp-Cell")) this.actedElsewhere = true;
  }

  // Running the last cell leaves the cursor in a new, empty one, which is not yet work.
  get isElsewhere() {
    const active = document.activeElement;
    if (this.view.contains(active)) return false;
    return this.actedElsewhere || (active.matches(".jp-Cell :read-write") && active.textContent !== "");
  }
}

class Focus {
  constructor(root, attention) {
    Object.assign(this, { root, attention, view: root.parentElement, holder: null });
    this.view.addEventListener("focusin", ({ target }) => (this.holder = target));
    this.view.addEventListener("focusout", ({ target }) => {
      // Chromium also sends this just before it removes an element.
      queueMicrotask(() => {
        if (target.isConnected && this.holder === target && document.activeElement !== target) this.holder = null;
      });
    });
  }

  // Where the focus waits when no control needs it.
  rest() {
    (promptOf(this.view) ?? this.root).focus({ preventScroll: true });
  }

  recover() {
    if (!this.holder || this.holder.isConnected) return;
    this.holder = null;
    if (document.activeElement === document.body) this.rest();
  }

  // The card takes the focus, never one of its buttons, so that a stray Enter or space approves nothing.
  offer(card) {
    const active = document.activeElement;
    const cell = this.view.closest(".jp-Cell");
    const justRan = !this.attention.hasActed && cell && [cell, cell.nextElementSibling].includes(active);
    if (active === this.root || (justRan && !promptOf(this.view))) card.focus({ preventScroll: true });
  }
}
