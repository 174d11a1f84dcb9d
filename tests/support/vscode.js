// A notebook that behaves as VS Code's was seen to, wherever that differs from JupyterLab. Its kernel is real.

const VIEW = "application/vnd.jupyter.widget-view+json";
const LATE_CLEAR_MS = 150;
const never = { connect() {}, disconnect() {} };
const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

class Manager {
  context = {
    model: { sharedModel: { cells: [] }, cells: Object.assign([], { changed: never }) },
    sessionContext: { statusChanged: never, kernelChanged: never, connectionStatusChanged: never },
    saveState: never, disposed: never, pathChanged: never,
  };
  kernel = { clientId: "proxy" };
  models = new Map();
  get_model = async (id) => this.models.get(id);

  open({ comm_id, data: { state } }) {
    const listeners = new Set();
    const model = {
      comm_live: true,
      widget_manager: this,
      get: (name) => state[name],
      on: (name, call) => listeners.add([name, call]),
      off() {},
      send: (content) => vscode.send("comm_msg", { comm_id, data: { method: "custom", content } }),
    };
    const tell = (event, ...values) => listeners.forEach(([name, call]) => name === event && call(...values));
    const { comm_live, ...handedOver } = model; // as anywidget does
    model.receive = ({ method, content, state: changes }) => {
      if (method === "custom") return tell("msg:custom", content);
      Object.assign(state, changes);
      Object.keys(changes ?? {}).forEach((name) => tell(`change:${name}`));
    };
    model.started = (async () => {
      if (!state._esm || !vscode.hasAnywidget) return;
      const { default: made } = await import(URL.createObjectURL(new Blob([state._esm], { type: "text/javascript" })));
      const widget = typeof made === "function" ? made() : made;
      widget.initialize({ model: handedOver });
      return (el) => widget.render({ model: handedOver, el });
    })();
    this.models.set(comm_id, model);
  }
}

class Output {
  constructor(cell, content) {
    Object.assign(this, { cell, container: document.createElement("div") });
    this.container.className = "output_container";
    cell.element.append(this.container);
    this.draw(content);
  }

  async draw({ data, metadata }) {
    const wasDrawingWidget = this.drawing;
    Object.assign(this, { data, metadata, drawing: VIEW in data });
    const element = document.createElement("div");
    this.container.replaceChildren(element); // a view is dropped without a word
    if (VIEW in data) {
      element.innerHTML = "<div class=cell-output-ipywidget-background><div class=cell-output-ipywidget-background><div>";
      const render = await vscode.manager.models.get(data[VIEW].model_id)?.started;
      await new Promise((resolve) => setTimeout(resolve, vscode.drawingMs));
      if (!element.isConnected) return;
      this.drawing = false;
      return render?.(element.firstChild.firstChild.firstChild);
    }
    if (!("text/html" in data)) return void (element.textContent = data["text/plain"]);
    element.innerHTML = data["text/html"];
    for (const { textContent } of element.querySelectorAll("script")) {
      this.container.appendChild(Object.assign(document.createElement("script"), { textContent })).remove();
    }
    if (!wasDrawingWidget) return;
    this.container.style.maxHeight = 0; // until its content changes in size
    const height = element.offsetHeight;
    new ResizeObserver(() => element.offsetHeight !== height && (this.container.style.maxHeight = "")).observe(element);
  }
}

const vscode = (window.vscode = {
  cells: [], requests: new Map(), displays: new Map(), keys: [], prompts: [], hasAnywidget: true, drawingMs: 0,

  async start(token) {
    const headers = { Authorization: `token ${token}` };
    if (this.kernelId) {
      this.manager.isDisposed = true; // and no signal fires
      this.socket.close();
      await fetch(`/api/kernels/${this.kernelId}`, { method: "DELETE", headers });
    }
    this.manager = new Manager();
    this.kernelId = (await (await fetch("/api/kernels", { method: "POST", headers })).json()).id;
    this.socket = new WebSocket(`ws://${location.host}/api/kernels/${this.kernelId}/channels?token=${token}&session_id=${this.kernelId}`);
    this.socket.onmessage = ({ data }) => this.receive(JSON.parse(data));
    await new Promise((onopen, onerror) => Object.assign(this.socket, { onopen, onerror }));
  },

  send(msg_type, content, metadata = {}, channel = "shell") {
    const header = { msg_id: crypto.randomUUID(), msg_type, session: this.kernelId, username: "", version: "5.3" };
    this.socket.send(JSON.stringify({ header, parent_header: {}, metadata, content, channel }));
    return header.msg_id;
  },

  // With no index, it is a request such as a completion makes.
  run(index, code) {
    const isCell = index !== null;
    const cell = isCell ? (this.cells[index] ??= this.addCell()) : { outputs: [], printed: [], element: new DocumentFragment() };
    if (isCell) this.clear(index, { late: true });
    const metadata = isCell ? { cellId: `vscode-notebook-cell:/a.ipynb#W${index}sZmlsZQ%3D%3D` } : {};
    const request = this.send("execute_request", { code, silent: false, store_history: isCell, allow_stdin: true }, metadata);
    this.requests.set(request, cell);
    cell.done = new Promise((resolve) => Object.assign(cell, { request, end: resolve }));
    return cell;
  },

  addCell: () => ({ outputs: [], element: document.body.appendChild(document.createElement("section")) }),

  clear(index, { late = false } = {}) {
    const cell = this.cells[index];
    Object.assign(cell, { clearIsDue: late && cell.outputs.length > 0, outputs: [], printed: [] });
    cell.element.replaceChildren();
  },

  receive({ header: { msg_type }, parent_header, content }) {
    const cell = this.requests.get(parent_header.msg_id);
    if (msg_type === "comm_open") this.manager.open(content);
    else if (msg_type === "comm_msg") this.manager.models.get(content.comm_id)?.receive(content.data);
    else if (msg_type === "input_request") this.prompts.push(content.prompt);
    else if (msg_type === "update_display_data") this.update(content);
    else if (!cell) return;
    else if (content.execution_state === "idle" && cell.request === parent_header.msg_id) cell.end();
    else if (msg_type === "stream" || msg_type === "error") cell.printed.push(content.text ?? content.ename);
    else if (msg_type === "display_data" || msg_type === "execute_result") this.display(cell, content);
  },

  display(cell, content) {
    cell.outputs.push(new Output(cell, content));
    if (!content.transient?.display_id) return;
    this.displays.set((cell.latestId = content.transient.display_id), cell.outputs.at(-1));
    if (cell.clearIsDue) setTimeout(() => this.displays.delete(cell.latestId), LATE_CLEAR_MS);
    cell.clearIsDue = false;
  },

  update(content) {
    const output = this.displays.get(content.transient.display_id);
    if (!output) return;
    const { cell } = output;
    const asManyTypes = Object.keys(output.data).length === Object.keys(content.data).length;
    if (asManyTypes && !same(output.metadata, content.metadata)) return this.clear(this.cells.indexOf(cell));
    if (!cell.outputs.includes(output) && cell.outputs.length) {
      cell.outputs = [output]; // the old output comes back
      cell.element.replaceChildren(output.container);
    }
    output.draw(content);
  },
});

window.addEventListener("keydown", (event) => vscode.keys.push(event.key));
