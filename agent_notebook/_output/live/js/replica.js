// The page's copy of the kernel's Page, as strings. It feeds a widget's views, and outlasts them and the kernel.

const FIRST_PATIENCE_MS = 1000;
const SILENCE_MS = 3000;

class Replica {
  // `changed` is given each batch that was taken. Batches never reach it out of order.
  constructor(model, changed) {
    Object.assign(this, { model, changed, following: false, pieces: null, number: null, ended: false, saved: null });
  }

  follow() {
    if (this.following) return;
    this.following = true;
    this.catchUp();
  }

  // What it has stays readable.
  stop() {
    this.following = false;
    clearTimeout(this.timer);
  }

  forget() {
    this.stop();
    this.pieces = this.number = null;
  }

  // The kernel answers unless `number` is its latest, so this also finds out whether a last batch was dropped.
  catchUp(patience = FIRST_PATIENCE_MS) {
    if (!this.following) return;
    clearTimeout(this.timer);
    if (this.number === null || !this.ended) this.timer = setTimeout(() => this.catchUp(patience * 2), patience);
    this.model.send({ action: "catch-up", n: this.number });
  }

  receive(batch) {
    if (!this.following || (!batch.whole && this.number === null)) return;
    if (!batch.whole && batch.n !== this.number + 1) {
      this.number = null;
      return this.catchUp();
    }
    if (batch.whole) this.pieces = new Map([["", { html: "", children: new Set() }]]);
    for (const patch of batch.patches) this.apply(...patch);
    Object.assign(this, { number: batch.n, ended: batch.ended, saved: batch.saved ?? null });
    clearTimeout(this.timer);
    if (!this.ended) this.timer = setTimeout(() => this.catchUp(SILENCE_MS), SILENCE_MS);
    this.changed(batch);
  }

  apply(key, parent, keep, rest) {
    if (parent === undefined) return this.drop(key);
    if (!this.pieces.has(key)) {
      this.pieces.set(key, { parent, html: "", children: new Set() });
      this.pieces.get(parent).children.add(key);
    }
    const piece = this.pieces.get(key);
    piece.html = piece.html.slice(0, keep) + rest;
  }

  drop(key) {
    const { parent, children } = this.pieces.get(key);
    for (const child of children) this.drop(child);
    this.pieces.get(parent).children.delete(key);
    this.pieces.delete(key);
  }

  // A whole batch, for a view that is new.
  snapshot() {
    const below = (parent) =>
      [...this.pieces.get(parent).children].flatMap((key) => [[key, parent, 0, this.pieces.get(key).html], ...below(key)]);
    return { n: this.number, whole: true, patches: below("") };
  }

  // All of it as one string. `edit` is given each piece's HTML and key, and returns the HTML to use.
  html(edit, key = "") {
    const piece = this.pieces.get(key);
    const inner = [...piece.children].map((child) => this.html(edit, child)).join("");
    return key ? edit(piece.html, key).replace(/ data-slot(="")?>/, () => `>${inner}`) : inner;
  }
}
