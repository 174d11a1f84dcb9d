// The page's half of open_notebooks.py. It has no view, and needs none of the other scripts.

const PART_CHARS = 2_000_000; // escaping may double this; a server's websocket takes 10 MB

function cutText(text, limit) {
  if (text.length <= limit) return text;
  const points = text.length < 8 * limit ? [...text] : text; // as Python counts, where that is cheap
  if (points.length <= limit) return text;
  const part = (...range) => [points.slice(...range)].flat().join("").toWellFormed();
  const count = (points.length - limit).toLocaleString("en-US");
  return `${part(0, (limit * 3) / 4)}\n[… ${count} characters cut …]\n${part(-limit / 4)}`;
}

const joined = (text) => (Array.isArray(text) ? text.join("") : text);
const sizeOf = (value) => (typeof value === "string" ? value : JSON.stringify(value)).length;
const cutLabel = (count) => ({ output_type: "stream", name: "stdout", text: `[… ${count} outputs cut …]\n` });

function boundedBundle(bundle, limits) {
  const [kept, tooLarge] = [{}, []];
  for (const [mime, given] of Object.entries(bundle)) {
    const value = mime.endsWith("json") ? given : joined(given);
    if (mime === "text/plain" || mime === "text/markdown") kept[mime] = cutText(String(value), limits.text);
    else if (sizeOf(value) <= (mime.startsWith("image/") ? limits.image : limits.other)) kept[mime] = value;
    else tooLarge.push(mime);
  }
  if (tooLarge.length) {
    kept["text/plain"] = `${kept["text/plain"] ?? ""}\n[… ${tooLarge.join(", ")} cut: too large …]`.trimStart();
  }
  return kept;
}

function boundedOutput({ transient, ...output }, limits) {
  if (output.output_type === "stream") return { ...output, text: cutText(joined(output.text), limits.text) };
  if (output.output_type !== "error") return { ...output, data: boundedBundle(output.data ?? {}, limits) };
  const traceback = cutText(output.traceback.join("\n"), limits.text).split("\n");
  return { ...output, evalue: cutText(output.evalue, limits.text), traceback };
}

// The outputs nearest to the cell that asks are the last to be left out.
function readCells(context, { cell: id, limits }) {
  const cells = context.model.sharedModel.cells.map((cell) => cell.toJSON());
  const at = cells.findIndex((cell) => cell.id === id);
  const distance = (index) => Math.abs(index - (at < 0 ? cells.length : at));
  let room = limits.all;
  for (const index of [...cells.keys()].sort((a, b) => distance(a) - distance(b))) {
    const cell = cells[index];
    cell.source = joined(cell.source);
    if (!cell.outputs) continue;
    const outputs = cell.outputs.map((output) => boundedOutput(output, limits));
    const size = sizeOf(outputs);
    cell.outputs = size <= room || !outputs.length ? outputs : [cutLabel(outputs.length)];
    if (size <= room) room -= size;
  }
  return cells;
}

// Returns the id of the cell that holds the code. A re-run finds it among the cells up to the next agent cell.
// It goes through the model, so that the active cell and the caret stay where they are.
function addCell(context, { cell: below, past, id, code }) {
  const { sharedModel, readOnly } = context.model;
  const ids = sharedModel.cells.map((cell) => cell.id);
  let index = ids.indexOf(below) + 1;
  if (!index || readOnly) return false;
  for (const cell of sharedModel.cells.slice(index)) {
    if (cell.cell_type !== "code") continue;
    if (cell.getSource().trim() === code.trim()) return cell.id;
    if (/^\s*%%?agent\b/.test(cell.getSource())) break;
  }
  while (past.includes(ids[index])) index++;
  sharedModel.insertCell(index, { id, cell_type: "code", source: code, metadata: { trusted: true } });
  return id;
}

// In ASCII, so that it can be split anywhere.
function asciiJson(value) {
  const escape = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(value).replace(/[\u0080-\uffff]/g, escape);
}

function sendOnControlChannel(kernel, commId, content) {
  const header = {
    msg_id: `${Date.now()}-${Math.random()}`,
    msg_type: "comm_msg",
    session: kernel.clientId,
    username: kernel.username,
    date: new Date().toISOString(),
    version: "5.3",
  };
  const message = { header, parent_header: {}, metadata: {}, channel: "control", buffers: [] };
  kernel.sendControlMessage({ ...message, content: { comm_id: commId, data: { method: "custom", content } } }).dispose();
}

function initialize({ model }) {
  const { context, kernel } = model.widget_manager ?? {};
  // VS Code has a dummy context, with an empty notebook and no path.
  if (!context?.path || !context.model?.sharedModel?.cells || !kernel) {
    return void model.send({ action: "hello", vscode: document.body.matches("[class*=vscode-]") });
  }
  const session = kernel.clientId;
  const send = (content) =>
    model.get("_control_id") ? sendOnControlChannel(kernel, model.get("_control_id"), content) : model.send(content);
  const hello = () => context.isDisposed || send({ action: "hello", session, path: context.path });

  model.on("msg:custom", (request) => {
    if (request.action === "call") return hello();
    if (request.session !== session) return;
    let text = "null";
    try {
      text = asciiJson((request.action === "read" ? readCells : addCell)(context, request));
    } finally {
      for (let start = 0; start < text.length; start += PART_CHARS) {
        const end = start + PART_CHARS;
        send({ action: "reply", to: request.id, part: text.slice(start, end), last: end >= text.length });
      }
    }
  });
  context.pathChanged.connect(hello);
  hello();
  return () => context.pathChanged.disconnect(hello);
}

export default { initialize };
