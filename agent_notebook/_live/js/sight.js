// Sees to it that no run waits where the user cannot see it. A card that is off screen gets a sign that leads to it.
// If the output is gone altogether, the kernel is told, and stops the run at its next question.

const LOOK_MS = 400;
const GONE_MS = 2000; // longer than moving a cell takes
const HAS_CARD = /<div class=anb-question/;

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
    if (model.comm_live === false) return this.widget.loseKernel(); // all that VS Code shows of a restart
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
      await new Promise((resolve) => setTimeout(resolve, LOOK_MS));
    }
    const [card] = this.cards();
    if (!card) return;
    if (document.body.matches("[data-vscode-theme-kind]")) revealInVsCode(card);
    else card.scrollIntoView({ block: "center" });
    card.focus({ preventScroll: true });
  }
}

// Its notebook scrolls outside this page, and follows only a link to an anchor.
function revealInVsCode(card) {
  const top = card.getBoundingClientRect().top + scrollY - 120;
  const place = parse(`<a id=anb-asking href="#anb-asking" style="position:absolute;top:${top}px"></a>`);
  document.body.appendChild(place).click();
  place.remove();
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
      // In VS Code this page is as long as the notebook, so the part of it that is on screen must be measured.
      this.observer = new IntersectionObserver(([{ intersectionRect }]) => {
        this.layer.firstChild.style.top = `${intersectionRect.bottom - 84}px`;
      });
    }
    if (!this.layer.isConnected) document.body.append(this.layer);
    this.observer.disconnect();
    this.observer.observe(this.layer);
  },

  withdraw(sight) {
    if (this.waiting.delete(sight) && !this.waiting.size) this.layer.remove();
  },
};
