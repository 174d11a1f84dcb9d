// Mirrors the kernel's Page (see _output/render/page.py). All HTML arrives rendered and escaped.

const SLICE_MS = 10;
const OWN_ATTRIBUTES = ["open", "data-lm-suppress-shortcuts"]; // the page sets these, and no patch changes them

// Other files add functions here. Each is called with a piece's element and the model, whenever that piece is drawn.
const ENHANCERS = [];

// Changes `old` in place, so that open folds, focus, scrolling and selected text survive.
function morph(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE && fresh.nodeType === Node.TEXT_NODE) {
    let same = 0;
    while (same < old.length && old.data[same] === fresh.data[same]) same++;
    if (same < old.length || same < fresh.length) old.replaceData(same, old.length, fresh.data.slice(same));
    return old;
  }
  const slot = fresh.hasAttribute?.("data-slot");
  const isAnotherCard = old.dataset?.id !== fresh.dataset?.id; // what was typed or ticked must not carry over
  if (isAnotherCard || old.nodeName !== fresh.nodeName || slot !== old.hasAttribute?.("data-slot")) {
    old.replaceWith(fresh);
    return fresh;
  }
  if (old.nodeType !== Node.ELEMENT_NODE) return old;
  if (old.takeOver?.(fresh)) return old; // an enhanced element may update itself
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (OWN_ATTRIBUTES.includes(name) || value === old.getAttribute(name)) continue;
    value === null ? old.removeAttribute(name) : old.setAttribute(name, value);
  }
  if (!slot) morphChildren(old, fresh);
  return old;
}

// Children that are alike are paired from both ends, so that one that comes or goes does not displace the rest.
function morphChildren(old, fresh) {
  const [had, wanted] = [[...old.childNodes], [...fresh.childNodes]];
  const alike = (a, b) => a.nodeName === b.nodeName && a.className === b.className;
  let start = 0;
  while (had[start] && wanted[start] && alike(had[start], wanted[start])) start++;
  let next = null;
  while (had.length > start && wanted.length > start && alike(had.at(-1), wanted.at(-1))) {
    next = morph(had.pop(), wanted.pop());
  }
  wanted.forEach((child, i) => (had[i] ? morph(had[i], child) : old.insertBefore(child, next)));
  had.slice(wanted.length).forEach((child) => child.remove());
}

function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content.firstElementChild;
}

class Mirror {
  constructor(model, root) {
    Object.assign(this, { model, root, queue: [], busy: false });
    this.pieces = new Map([["", { element: root, slot: root }]]);
  }

  // Batches come in order, from a Replica.
  receive({ whole, patches }) {
    if (whole) this.queue = [() => this.keepOnly(new Set(["", ...patches.map(([key]) => key)]))];
    for (const patch of patches) this.queue.push(() => this.apply(...patch));
    if (whole) this.queue.push(() => this.putInOrder(patches));
    if (!this.busy) this.drain();
  }

  // A page that was drawn afresh may use the same keys for other pieces.
  putInOrder(patches) {
    const last = new Map();
    for (const [key, parent] of patches) {
      const { element } = this.pieces.get(key);
      const previous = last.get(parent);
      if (previous?.compareDocumentPosition(element) & Node.DOCUMENT_POSITION_PRECEDING) previous.after(element);
      last.set(parent, element);
    }
  }

  // In slices, so that a large batch never freezes the page.
  drain() {
    const end = performance.now() + SLICE_MS;
    if (!this.busy) this.restoreSelection = rememberSelection(this.root, this.pieces);
    let done = 0;
    while (done < this.queue.length && performance.now() < end) this.queue[done++]();
    this.queue.splice(0, done);
    this.busy = this.queue.length > 0;
    if (this.busy) setTimeout(() => this.drain());
    else this.restoreSelection();
  }

  keepOnly(keys) {
    if (this.pieces.size === 1) this.root.replaceChildren();
    for (const key of this.pieces.keys()) if (!keys.has(key)) this.apply(key);
  }

  apply(key, parent, keep, rest) {
    const piece = this.pieces.get(key);
    if (parent === undefined) {
      piece.element.remove();
      return this.pieces.delete(key);
    }
    const html = (piece?.html ?? "").slice(0, keep) + rest;
    const home = this.pieces.get(parent).slot;
    const known = piece?.element.parentNode === home;
    if (known && html === piece.html) return;
    if (!known) piece?.element.remove();
    const element = known ? morph(piece.element, parse(html)) : home.appendChild(parse(html));
    element.key = key;
    const slot = element.matches("[data-slot]") ? element : element.querySelector("[data-slot]");
    this.pieces.set(key, { html, element, slot });
    for (const enhance of ENHANCERS) enhance(element, this.model);
  }
}
