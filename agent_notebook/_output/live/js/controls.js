// Buttons, approval cards and the prompt box. keys.js has the keyboard and the focus.

const GUARD_MS = 600;

// Whenever the cards change, their buttons rest for a moment: a click or key may still be meant for the last one.
class CardGuard {
  constructor(root) {
    Object.assign(this, { root, ids: [], raised: false });
  }

  // Returns the first card, if the cards are not those of last time.
  notice() {
    const cards = [...this.root.querySelectorAll(".anb-question")];
    const ids = cards.map((card) => card.dataset.id);
    const changed = ids.join() !== this.ids.join();
    this.ids = ids;
    if (changed) this.raise();
    else if (this.raised) this.mark();
    return changed ? cards[0] : undefined;
  }

  raise() {
    this.raised = true;
    this.mark();
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      this.raised = false;
      this.mark();
    }, GUARD_MS);
  }

  mark() {
    for (const button of this.root.querySelectorAll(".anb-question button")) {
      button.ariaDisabled = this.raised ? "true" : null;
    }
  }
}

// A button may be gone by the second half of a double click, which would then land on whatever took its place.
function ignoreRepeatedClicks() {
  const listening = new AbortController();
  const ignore = (event) => {
    if (event.detail < 2) return listening.abort();
    event.preventDefault();
    event.stopPropagation();
  };
  for (const type of ["mousedown", "click", "dblclick"]) {
    window.addEventListener(type, ignore, { capture: true, signal: listening.signal });
  }
}

// The key of the mirrored piece that holds `element`.
function keyAround(element) {
  while (element && element.key === undefined) element = element.parentElement;
  return element?.key;
}

function listen(model, root) {
  const view = root.parentElement;
  const attention = new Attention(view);
  const focus = new Focus(root, attention);
  const guard = new CardGuard(root);
  const follower = new Follower(root, attention);
  keepKeys(view);
  new MutationObserver(() => {
    focus.recover();
    const card = guard.notice();
    if (card) focus.offer(card);
    follower.findLists();
  }).observe(view, { childList: true, subtree: true });

  const act = (message) => {
    model.send(message);
    focus.rest();
  };
  const answer = (card, value) => {
    guard.raise();
    const ticked = [...card.querySelectorAll(":checked")].map((box) => box.value);
    const text = card.querySelector("input[type=text]")?.value ?? "";
    act({ action: "answer", id: card.dataset.id, values: value ? [value] : ticked, text });
  };
  root.addEventListener("mousedown", ({ target }) => {
    if (guard.raised && target.closest(".anb-question button")) guard.raise();
  });
  root.addEventListener("click", ({ target }) => {
    if (target.closest(".anb-display")) return follower.pause(); // its folds and buttons are its own
    const fold = keyAround(target.closest("summary")?.parentElement);
    if (fold !== undefined) model.send({ action: "toggle", key: fold });
    const { action, value } = target.closest("button[data-action]")?.dataset ?? {};
    if (!action) {
      if (target.closest("summary, button, td")) follower.pause();
      return;
    }
    if (action === "next_request") return model.send({ action }); // its button stays, and keeps the focus
    ignoreRepeatedClicks();
    if (action !== "answer") act({ action, key: keyAround(target) });
    else if (guard.raised) guard.raise();
    else answer(target.closest(".anb-question"), value);
  });
  root.addEventListener("keydown", (event) => {
    const { target } = event;
    if (event.key !== "Enter" || event.isComposing) return;
    if (event.repeat) return event.preventDefault();
    // Words that were typed in a card were meant for it, so this needs no guard.
    if (target.matches(".anb-question input[type=text]") && target.value.trim()) {
      event.preventDefault();
      answer(target.closest(".anb-question"), target.dataset.enter);
    }
  });
}

function promptBox(model, hasKernel) {
  const box = parse(`<div class="anb anb-compose"><style></style>
    <textarea rows=1 aria-label=Prompt placeholder="Ask the agent. Enter sends; Shift+Enter adds a line."></textarea>
    <button type=button class="anb-button anb-primary">Send</button></div>`);
  const [style, field, button] = box.children;
  // The saved copy of the conversation is for when this widget is gone.
  style.textContent = `.${model.get("_chat_id")} { display: none; }`;
  const send = () => {
    field.focus();
    if (!field.value.trim() || !hasKernel()) return;
    model.send({ action: "ask", text: field.value });
    field.value = "";
  };
  button.onclick = send;
  field.onkeydown = (event) => {
    const choice = box.parentElement.querySelector(".anb-question :is(button, input)");
    if (event.key === "Tab" && event.shiftKey && choice) {
      event.preventDefault();
      choice.focus();
    }
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    if (!event.repeat) send();
  };
  return box;
}
