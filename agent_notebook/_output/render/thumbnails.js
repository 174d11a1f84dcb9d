// Makes each thumbnail of a table a button that opens it larger. It runs after grid.js, in live and saved output.

GRID_ROW_ENHANCERS.push((row) => {
  for (const image of row.querySelectorAll("td > .anb-thumb")) {
    const button = gridElement("button", { type: "button", ariaLabel: `Enlarge ${image.alt}`, onclick: () => openLarger(image) });
    image.replaceWith(button);
    button.append(image);
  }
});

function openLarger(image) {
  const frame = image.closest(".anb-grid");
  const dialog = gridElement("dialog", { className: "anb-larger", ariaLabel: "Larger image" });
  const [large, name, bar] = [gridElement("img"), gridElement("span", { role: "status" }), gridElement("div")];
  const show = (step) => {
    const all = [...frame.querySelectorAll(".anb-thumb")];
    image = all.at((Math.max(all.indexOf(image), 0) + step) % all.length) ?? image;
    Object.assign(large, { src: image.src, alt: image.alt });
    // With the row's answers, so that the user can step through and check them.
    const cells = [...image.closest("tr").children].filter((cell) => !cell.querySelector(".anb-null"));
    name.textContent = `Row ${cells.map((cell) => (cell.querySelector("summary") ?? cell).textContent).join(" · ")}`;
  };
  const button = (textContent, onclick) => gridElement("button", { type: "button", className: "anb-button", textContent, onclick });
  const close = Object.assign(button("Close", () => dialog.close()), { autofocus: true });
  bar.append(name, button("Previous", () => show(-1)), button("Next", () => show(1)), close);
  dialog.append(large, bar);
  for (const part of [dialog, ...bar.children]) part.dataset.lmSuppressShortcuts = "true";
  dialog.onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
    if (!step && event.key !== "Escape") return;
    event.preventDefault();
    event.stopPropagation();
    step ? show(step) : dialog.close();
  };
  dialog.onclick = ({ target }) => bar.contains(target) || dialog.close();
  // VS Code draws its editors over the page, so there the dialog must stay within its output, which makes room for it.
  const room = frame.closest(".output_container") && frame.closest(".anb");
  dialog.onclose = () => {
    dialog.remove();
    room?.style.removeProperty("min-height");
    (image.isConnected ? image.parentElement : frame.querySelector(".anb-scroll")).focus();
  };
  // Beside its row, since the middle of VS Code's page is that of the whole notebook.
  const { top } = image.getBoundingClientRect();
  const place = (height) => {
    room?.style.setProperty("min-height", `${height + 16}px`);
    const bounds = room?.getBoundingClientRect() ?? { top: 0, bottom: innerHeight };
    dialog.style.top = `${Math.max(bounds.top + 8, Math.min(top - height / 2, bounds.bottom - height - 8))}px`;
  };
  show(0);
  frame.append(dialog);
  place(480);
  dialog.showModal();
  place(dialog.offsetHeight);
}
