// Sees to it that no run waits where the user cannot see it. A card that is off screen gets a sign that leads to it.
// If the output is gone altogether, the kernel is told, and stops the run at its next question.

const LOOK_MS = 400;
const GONE_MS = 2000; // longer than moving a cell takes
const HAS_CARD = /<div class=anb-question/;
const SIGN_HEIGHT = 24; // a little less than it is, so that it fits on a footer alone

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const isVsCode = () => document.body.matches(".vscode-light, .vscode-dark, .vscode-high-contrast");

class Sight {
  constructor(widget) {
    Object.assign(this, { widget, lastSeen: null, cardsInSight: new Set(), observed: new WeakSet() });
    this.observer = new IntersectionObserver((entries) => {
      for (const { target, isIntersecting } of entries) this.cardsInSight[isIntersecting ? "add" : "delete"](target);
    });
  }

  watch() {
    if (this.isOnPage()) {
      if (this.toldHidden) this.widget.model.send({ action: "shown" });
      Object.assign(this, { lastSeen: performance.now(), toldHidden: false });
    }
    if (this.widget.gone || this.widget.isFinished() || this.toldHidden) return this.rest();
    if (this.widget.views.size || this.widget.liveOutputs) this.timer ??= setInterval(() => this.look(), LOOK_MS);
  }

  rest() {
    clearInterval(this.timer);
    this.timer = undefined;
    summons.withdraw(this);
  }

  // JupyterLab takes cells that are off screen out of the page. VS Code drops a view without a word.
  isOnPage() {
    const { views, liveOutputs, context } = this.widget;
    return liveOutputs > 0 || [...views].some(({ el }) => context || el.isConnected);
  }

  look() {
    const { model, context, replica } = this.widget;
    if (!this.widget.hasKernel()) return;
    if (context?.isDisposed) return this.rest(); // the notebook was closed, and its card returns when it is opened
    if (this.lastSeen !== null && !this.isOnPage() && performance.now() - this.lastSeen > GONE_MS) {
      this.toldHidden = true;
      model.send({ action: "hidden" });
    }
    this.watch();
    const waits = this.isOnPage() && [...(replica.pieces?.values() ?? [])].some(({ html }) => HAS_CARD.test(html));
    const fresh = this.cards().filter((card) => !this.observed.has(card));
    for (const card of fresh) {
      this.observed.add(card);
      this.observer.observe(card);
    }
    const isSeen = fresh.length > 0 || this.cards().some((card) => this.cardsInSight.has(card));
    if (waits && !isSeen) summons.raise(this);
    else summons.withdraw(this);
  }

  cards() {
    return [...this.widget.views].flatMap(({ el }) => [...el.querySelectorAll(".anb-question")]);
  }

  async reveal() {
    const { model, context, keeper, id } = this.widget;
    const cell = keeper?.places().get(id)?.[0].cell;
    if (cell) {
      // The notebook's own link to a cell also opens its tab, and reaches a cell that is not drawn.
      cell.deleteMetadata("collapsed");
      const link = document.body.appendChild(document.createElement("a"));
      model.widget_manager.rendermime.linkHandler?.handleLink(link, context.localPath, `#cell-id=${cell.id}`);
      link.click();
      link.remove();
      await pause(LOOK_MS);
    }
    const [card] = this.cards();
    if (!card) return;
    if (isVsCode()) revealInVsCode(card);
    else card.scrollIntoView({ block: "center" });
    card.focus({ preventScroll: true });
  }
}

// Its notebook scrolls outside this page, and follows only a link to an anchor. It can miss by as much as cells have
// changed in height, so the second try allows for that.
async function revealInVsCode(card) {
  const scrollTo = (top) => {
    const anchor = parse(`<a id=anb-asking href="#anb-asking" style="position:fixed;top:${top}px"></a>`);
    document.body.appendChild(anchor).click();
    anchor.remove();
  };
  const wanted = () => card.getBoundingClientRect().top - 120;
  const first = wanted();
  scrollTo(first);
  await pause(LOOK_MS);
  const { top } = await partOnScreen();
  if (top > wanted() + 60 || top < wanted() - 200) scrollTo(first + wanted() - top);
}

// In VS Code this page is as long as the notebook.
function partOnScreen() {
  const page = document.body.appendChild(parse('<div style="position:fixed;inset:0;pointer-events:none"></div>'));
  return new Promise((resolve) => {
    const observer = new IntersectionObserver(([{ intersectionRect }]) => {
      observer.disconnect();
      page.remove();
      resolve(intersectionRect);
    });
    observer.observe(page);
  });
}

// One sign for the whole page. It leads to the card that has waited longest.
const summons = {
  waiting: new Set(),

  raise(sight) {
    this.waiting.add(sight);
    if (!this.layer) {
      this.layer = parse(`<div class=anb-summons role=alert><button type=button>
        <b>The agent is waiting for you.</b> Show its question</button></div>`);
      this.layer.firstChild.onclick = () => [...this.waiting][0]?.reveal();
    }
    if (!this.layer.isConnected) document.body.append(this.layer);
    this.measuring ??= partOnScreen().then((part) => {
      this.measuring = null;
      this.place(part);
    });
  },

  // VS Code draws its editors over this page. So there the sign stands on an output or on text, or else in the margin.
  place({ top, bottom }) {
    const boxes = isVsCode() ? [...document.querySelectorAll(".output_container, .preview")] : [this.layer];
    const spots = boxes
      .map((box) => box.getBoundingClientRect())
      .map((box) => ({ least: Math.max(box.top, top), most: Math.min(box.bottom, bottom - 48) - SIGN_HEIGHT }))
      .filter(({ least, most }) => least <= most);
    const sign = this.layer.firstChild;
    sign.classList.toggle("anb-in-margin", !spots.length);
    sign.style.top = `${spots.length ? Math.max(...spots.map(({ most }) => most)) : top + 60}px`;
  },

  withdraw(sight) {
    if (this.waiting.delete(sight) && !this.waiting.size) this.layer.remove();
  },
};
