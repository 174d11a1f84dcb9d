// The widget itself. The files of this folder are joined into one module, with this one last.

const SWAP_MS = 1500;

function showLostHint(model, el) {
  if (el.querySelector(".anb-lost")) return;
  el.appendChild(parse('<p class="anb anb-lost" role=status></p>')).textContent = model.get("_lost_hint");
}

export default {
  initialize({ model }) {
    model.send({ action: "hello" });
  },

  render({ model, el }) {
    el.classList.add("anb-live");
    el.dataset.lmSuppressShortcuts = "true";
    const root = el.appendChild(parse("<div tabindex=-1></div>"));
    root.innerHTML = model.get("_saved");
    if (model.get("_chat_id")) el.append(promptBox(model));
    const mirror = new Mirror(model, root);
    const receive = (message) => {
      mirror.receive(message);
      // A view that outlives its run has missed the swap to saved output.
      if (message.ended && model.get("_lost_hint")) setTimeout(() => showLostHint(model, el), SWAP_MS);
    };
    model.on("msg:custom", receive);
    listen(model, root);
    mirror.catchUp();
    return () => {
      model.off("msg:custom", receive);
      clearTimeout(mirror.timer);
      mirror.queue = [];
    };
  },
};
