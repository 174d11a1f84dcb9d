// Undo and Insert as cell (see _turns/turn_buttons.py). They are added to a view and are no part of the mirrored page,
// so saved output cannot have them.

// `offered` holds each button's action, its label, and whether it is busy.
function drawTurnButtons(root, offered) {
  // An improved prompt has its button beside it, since the footer is far below.
  const home = root.querySelector(".anb-offer") ?? root.querySelector(":scope > .anb > .anb-foot > .anb-actions");
  if (!home) return;
  const drawn = new Map([...home.querySelectorAll(".anb-turn-button")].map((button) => [button.dataset.action, button]));
  for (const [action, label, isBusy] of offered) {
    const button = drawn.get(action) ?? home.appendChild(parse('<button type=button class="anb-button anb-turn-button">'));
    drawn.delete(action);
    button.dataset.action = action;
    button.ariaDisabled = isBusy ? "true" : null;
    if (button.textContent !== label) button.textContent = label;
  }
  for (const button of drawn.values()) button.remove();
}
