// Keeps the end of a growing view in sight, for as long as the user has it in sight.

const END_MARGIN = 8;
const LAST_LINE = 40; // the end counts as in sight while some of the footer or the prompt box is
const ROUNDING = 2;
const CLICK_SETTLES_MS = 300;

function scrollerAround(element) {
  for (let parent = element.parentElement; parent; parent = parent.parentElement) {
    const overflows = parent.scrollHeight > parent.clientHeight + END_MARGIN;
    if (overflows && /auto|scroll/.test(getComputedStyle(parent).overflowY)) return parent;
  }
}

class Follower {
  constructor(root, attention) {
    Object.assign(this, { root, attention, view: root.parentElement, height: 0, wasRunning: false, pausedUntil: 0 });
    this.listHeights = new WeakMap();
    // It reports after layout, so following never forces one.
    this.sizes = new ResizeObserver((entries) => {
      for (const list of new Set(entries.map(({ target }) => target.parentElement))) {
        if (list?.matches(".anb-calls > div")) this.followList(list);
      }
      this.followPage();
    });
    this.sizes.observe(this.view);
    this.lists = root.getElementsByClassName("anb-many");
  }

  // What grows because the user opened it is theirs to read.
  pause() {
    this.pausedUntil = performance.now() + CLICK_SETTLES_MS;
  }

  get isHeld() {
    const selection = getSelection();
    const isSelecting = !selection.isCollapsed && this.root.contains(selection.anchorNode);
    return isSelecting || performance.now() < this.pausedUntil;
  }

  // A long list of calls scrolls by itself and so keeps its size. Its rows are watched instead.
  findLists() {
    for (const fold of this.lists) {
      const row = fold.lastElementChild.lastElementChild;
      if (row && row !== fold.watchedRow) this.sizes.observe((fold.watchedRow = row));
    }
  }

  followList(list) {
    const before = this.listHeights.get(list);
    this.listHeights.set(list, list.scrollHeight);
    const wasAtEnd =
      before === undefined
        ? !list.querySelector("details[open]")
        : list.scrollTop + list.clientHeight >= before - END_MARGIN;
    if (wasAtEnd && !this.isHeld) list.scrollTop = list.scrollHeight;
  }

  followPage() {
    const { height, bottom } = this.view.getBoundingClientRect();
    const growth = height - this.height;
    const isRunning = this.root.querySelector(".anb-is-running") !== null;
    const isWanted = isRunning || this.wasRunning || promptOf(this.view) === document.activeElement;
    Object.assign(this, { height, wasRunning: isRunning });
    if (growth <= 0 || !isWanted || this.isHeld || this.attention.isElsewhere) return;
    const scroller = scrollerAround(this.view);
    if (!scroller) return;
    const edge = scroller.getBoundingClientRect().top + scroller.clientHeight;
    const scrolledUp = scroller.scrollTop < this.scrolledTo - ROUNDING;
    const wasInSight = bottom - growth <= edge + (scrolledUp ? -END_MARGIN : LAST_LINE);
    if (!wasInSight || bottom <= edge - END_MARGIN) return;
    scroller.scrollTop += bottom - edge + END_MARGIN;
    this.scrolledTo = scroller.scrollTop;
  }
}
