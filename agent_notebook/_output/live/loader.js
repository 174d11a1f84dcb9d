// All that each widget carries. The code in js/ and the styles come once for a kernel, in a widget of their own.

let adapt = (LiveWidget) => LiveWidget; // code that follows this file may give a subclass

// After VS Code's window is reloaded, its page knows no widget that the kernel made earlier, so the kernel is asked.
async function assetsFor(model, id) {
  try {
    const assets = await model.widget_manager.get_model(id);
    return { code: assets.get("code"), css: assets.get("css") };
  } catch {
    return new Promise((resolve) => {
      model.on("msg:custom", (message) => message.assets && resolve(message.assets));
      model.send({ action: "assets" });
    });
  }
}

async function load(model, id) {
  const { code, css } = await assetsFor(model, id);
  const style = document.getElementById("anb-style") ?? document.head.appendChild(document.createElement("style"));
  Object.assign(style, { id: "anb-style", textContent: css });
  const url = URL.createObjectURL(new Blob([code], { type: "text/javascript" }));
  const { LiveWidget } = await import(url);
  URL.revokeObjectURL(url);
  return LiveWidget;
}

export default () => {
  let widget;
  return {
    // It returns at once, since anywidget drops every message for a model that takes two seconds to start.
    initialize({ model }) {
      const id = model.get("_assets").replace("IPY_MODEL_", "");
      const loaded = (globalThis.agentNotebookAssets ??= {});
      widget = (loaded[id] ??= load(model, id)).then((LiveWidget) => new (adapt(LiveWidget))(model));
      widget.catch(() => delete loaded[id]);
      return () => widget.then((made) => made.close());
    },
    render: async ({ model, el }) => (await widget).render(model, el),
  };
};
