// Buttons, approval cards and the prompt box.

function listen(model, root) {
  const answer = (card, value) => {
    const ticked = [...card.querySelectorAll(":checked")].map((box) => box.value);
    const text = card.querySelector("input[type=text]")?.value ?? "";
    model.send({ action: "answer", id: card.dataset.id, values: value ? [value] : ticked, text });
    if (card.contains(document.activeElement)) root.focus({ preventScroll: true });
  };
  root.addEventListener("click", ({ target }) => {
    const summary = target.closest("summary");
    let piece = summary?.parentElement;
    while (piece && piece.key === undefined) piece = piece.parentElement;
    if (piece) model.send({ action: "toggle", key: piece.key });
    const { action, value } = target.closest("button[data-action]")?.dataset ?? {};
    if (action === "answer") answer(target.closest(".anb-question"), value);
    else if (action) model.send({ action });
  });
  root.addEventListener("keydown", (event) => {
    const { target } = event;
    if (event.key === "Enter" && target.matches("input[type=text]") && target.value.trim() && !event.isComposing) {
      answer(target.closest(".anb-question"), target.dataset.enter);
    }
  });
}

function promptBox(model) {
  const box = parse(`<div class="anb anb-compose"><style></style>
    <textarea rows=1 aria-label=Prompt placeholder="Ask the agent. Enter sends; Shift+Enter adds a line."></textarea>
    <button type=button class="anb-button anb-primary">Send</button></div>`);
  const [style, field, button] = box.children;
  // The saved copy of the conversation is for when this widget is gone.
  style.textContent = `.${model.get("_chat_id")} { display: none; }`;
  const send = () => {
    if (!field.value.trim() || model.comm_live === false) return;
    model.send({ action: "ask", text: field.value });
    field.value = "";
    field.focus();
  };
  button.onclick = send;
  field.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    send();
  };
  return box;
}
