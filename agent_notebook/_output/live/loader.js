// All that each widget carries. The code in js/ and the styles come once for a kernel, in a widget of their own.

let adapt = (LiveWidget) => LiveWidget; // code that follows this file may give a subclass

async function load(manager, id) {
  const assets = await manager.get_model(id);
  const style = document.getElementById("anb-style") ?? document.head.appendChild(document.createElement("style"));
  Object.assign(style, { id: "anb-style", textContent: assets.get("css") });
  const url = URL.createObjectURL(new Blob([assets.get("code")], { type: "text/javascript" }));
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
      widget = (loaded[id] ??= load(model.widget_manager, id)).then((LiveWidget) => new (adapt(LiveWidget))(model));
      widget.catch(() => delete loaded[id]);
      return () => widget.then((made) => made.close());
    },
    render: async ({ model, el }) => (await widget).render(model, el),
  };
};
