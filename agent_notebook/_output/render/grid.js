// Sort, filter and copy for a table of grid.py. The controls are made here, so there are none where scripts do not run.
// The rows move from the kernel's tbody pieces into one of our own, whose order the user decides.

const GRID_NUMBER = /^-?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
const GRID_AMOUNT = /^(\(?)[~≈]?([-−+]?)(?:[A-Z]{0,2}\p{Sc})?\s?([-−]?)((?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?|\.\d+)([kKMB]?)\s?[%\p{Sc}]?\)?$/u;
const GRID_DURATION = /^(?:(-?\d+) days?,? \+?)?(\d+):(\d\d):(\d\d(?:\.\d+)?)$/;
const GRID_FORMULA = /^(\s*[-+=@\uff0b\uff0d\uff1d\uff20]|[\t\r])/;
const GRID_ROW_ENHANCERS = [];
const GRID_WIDEST = 52;
const GRID_NARROWEST_WRAPPED = 22;

function gridElement(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

function gridText(cell) {
  if (cell.hasAttribute("data-json")) return JSON.parse(cell.dataset.json);
  const inner = cell.firstElementChild;
  if (!inner) return cell.textContent;
  return inner.className === "anb-null" ? null : inner.lastElementChild.textContent;
}

// In digits. It is an estimate, since measuring would lay out every row.
function gridWidth(text) {
  if (text.length >= GRID_WIDEST) return GRID_WIDEST;
  let width = 0;
  for (const letter of text) width += letter > "\u2e7f" ? 2 : /[@-Zmw%]/.test(letter) ? 1.4 : 1;
  return Math.min(width, GRID_WIDEST);
}

// The value of "-3.2%", "$1,200.00", "(45)", "$1.2M" or "-1 days +23:00:00"; otherwise NaN.
function gridQuantity(text) {
  const duration = GRID_DURATION.exec(text);
  if (duration) return [86400, 3600, 60, 1].reduce((sum, seconds, i) => sum + seconds * (duration[i + 1] ?? 0), 0);
  const [, bracket, before, after, digits, scale] = GRID_AMOUNT.exec(text.trim()) ?? [];
  if (!digits) return NaN;
  const size = digits.replaceAll(",", "") * ({ k: 1e3, K: 1e3, M: 1e6, B: 1e9 }[scale] ?? 1);
  return /[-−(]/.test(bracket + before + after) ? -size : size;
}

// A number, a text, or null for what goes last.
function gridSortKey(text, dtype) {
  if (text === null || (text === "nan" && /^float/i.test(dtype))) return null;
  if (GRID_NUMBER.test(text) || /^-?inf$/.test(text)) return Number(text.replace("inf", "Infinity"));
  const value = /^datetime/i.test(dtype) ? Date.parse(text.replace(" ", "T")) : gridQuantity(text);
  return Number.isNaN(value) ? text : value;
}

function gridCsvField(text) {
  if (text === null) return "";
  if (GRID_FORMULA.test(text) && !GRID_NUMBER.test(text)) text = `'${text}`;
  // A spreadsheet may also split at tabs and semicolons, and find a formula after one.
  return /[",;\t\r\n]|^\s|\s$|^$/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

async function gridCopy(text) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // A page served over plain HTTP has no navigator.clipboard.
    const fill = (event) => {
      event.clipboardData.setData("text/plain", text);
      event.preventDefault();
    };
    document.addEventListener("copy", fill, true);
    const copied = document.execCommand("copy");
    document.removeEventListener("copy", fill, true);
    return copied;
  }
}

class GridExplorer {
  constructor(frame) {
    Object.assign(this, { frame, table: frame.querySelector("table"), columns: [], rows: [], shown: [], sort: null });
    this.collator = new Intl.Collator(undefined, { numeric: true });
    this.body = gridElement("tbody");
    this.filter = gridElement("input", { type: "search", placeholder: "Filter rows", ariaLabel: "Filter rows" });
    this.status = gridElement("span", { role: "status" });
    const copy = gridElement("button", { type: "button", className: "anb-button", textContent: "Copy CSV" });
    const tools = gridElement("div", { className: "anb-grid-tools" });
    tools.append(this.filter, copy, this.status);
    frame.prepend(tools);
    frame.classList.add("anb-explored");
    this.filter.oninput = () => this.rearrange();
    copy.onclick = () => this.copy();
  }

  // Once for a whole batch of pieces.
  changed() {
    if (this.due) return;
    this.due = true;
    queueMicrotask(() => {
      this.due = false;
      this.update();
    });
  }

  update() {
    const pieces = [...this.table.tBodies].filter((piece) => piece !== this.body);
    const adopt = (part, take) => {
      if (!part || part.takeOver) return;
      part.takeOver = (fresh) => {
        take.call(this, part, fresh);
        return true;
      };
      part.takeOver(part);
    };
    adopt(this.table.tHead, this.takeHead);
    for (const piece of pieces) adopt(piece, this.takeRows);
    this.rows = pieces.flatMap((piece) => [...piece.taken.values()]);
    this.fitColumns();
    this.arrange();
  }

  takeHead(head, fresh) {
    const focused = this.columns.find(({ button }) => button === document.activeElement);
    const sorted = this.columns[this.sort?.index]?.name;
    this.columns = [...fresh.querySelectorAll("th")].map((heading, index) => {
      const [name, dtype] = [...heading.children].map((part) => part.textContent);
      const button = gridElement("button", { type: "button", title: `Sort by ${name}`, onclick: () => this.sortBy(index) });
      button.append(...heading.childNodes);
      heading.append(button);
      return { name, dtype, heading, button };
    });
    head.replaceChildren(...fresh.children);
    if (focused) (this.columns.find(({ name }) => name === focused.name)?.button ?? this.filter).focus({ preventScroll: true });
    if (head.nextSibling !== this.body) head.after(this.body);
    const index = this.columns.findIndex(({ name }) => name === sorted);
    this.setSort(index < 0 ? null : { ...this.sort, index });
  }

  takeRows(piece, fresh) {
    const before = piece.taken;
    piece.taken = new Map();
    for (const element of [...fresh.children]) {
      const [number, html] = [element.dataset.n, element.innerHTML];
      let row = before?.get(number);
      if (row?.html !== html) {
        const folds = element.querySelectorAll("details");
        row?.element.querySelectorAll("details").forEach((fold, i) => folds[i]?.toggleAttribute("open", fold.open));
        const texts = [...element.children].map(gridText);
        const drawn = [...element.children].map((cell, i) => (cell.querySelector("details") ? String(texts[i]) : cell.textContent));
        const widths = drawn.map((text, i) => gridWidth(text) + 11 * element.children[i].querySelectorAll("img").length);
        if (element.matches(".anb-row-failed")) widths[0] += 2;
        for (const enhance of GRID_ROW_ENHANCERS) enhance(element);
        row = { element, html, texts, drawn, widths };
      }
      piece.taken.set(number, row);
    }
    piece.replaceChildren();
    piece.hidden = true;
  }

  // Each row is a grid with the same tracks, so the browser can skip those that are out of view.
  fitColumns() {
    const values = this.columns.map(({ dtype }, i) =>
      this.rows.reduce((width, row) => Math.max(width, row.widths[i] ?? 0), Math.min(gridWidth(dtype), 24)),
    );
    const fitting = (headings, i) => Math.ceil(Math.max(values[i], ...headings.map((it) => gridWidth(it) * 1.1 + 2))) + 3;
    const most = this.columns.map(({ name }, i) => fitting(name.split("\n"), i));
    const least = this.columns
      .map(({ name }, i) => fitting(name.split(/\s/), i))
      .map((width) => (width > GRID_NARROWEST_WRAPPED + 8 ? GRID_NARROWEST_WRAPPED : width));
    const sum = (widths) => `${widths.reduce((a, b) => a + b, 0)}ch`;
    const tracks = most.map((width, i) => `minmax(${least[i]}ch, ${width}ch)`).join(" ");
    if (tracks === this.tracks) return;
    this.tracks = tracks;
    this.table.style.cssText = `--tracks: ${tracks}; width: ${sum(most)}; min-width: ${sum(least)}`;
  }

  // Ascending, descending, then as it came.
  sortBy(index) {
    const sign = this.sort?.index === index ? this.sort.sign : 0;
    this.setSort(sign < 0 ? null : { index, sign: sign ? -1 : 1 });
    this.rearrange();
  }

  setSort(sort) {
    this.sort = sort;
    this.columns.forEach(({ heading }, i) => {
      heading.ariaSort = i !== sort?.index ? null : sort.sign > 0 ? "ascending" : "descending";
    });
  }

  sorted(rows) {
    const { index, sign } = this.sort;
    const keyed = rows.map((row) => {
      const text = row.texts[index] ?? null;
      const rank = row.element.children[index]?.dataset.rank;
      return { row, text, key: rank ? Number(rank) : gridSortKey(text, this.columns[index].dtype) };
    });
    keyed.sort((a, b) => {
      if (a.key === null || b.key === null) return (a.key === null) - (b.key === null);
      if (typeof a.key !== typeof b.key) return typeof a.key === "number" ? -sign : sign;
      if (typeof a.key !== "number") return sign * this.collator.compare(a.text, b.text);
      // The digits order whole numbers that are too long for a float to tell apart.
      return sign * (a.key - b.key || Math.sign(a.key) * this.collator.compare(a.text, b.text));
    });
    return keyed.map(({ row }) => row);
  }

  rearrange() {
    this.matches = null;
    this.arrange();
    this.table.parentElement.scrollTop = 0;
  }

  arrange() {
    const fold = (text) => text.normalize("NFD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
    const words = fold(this.filter.value).split(/\s+/).filter(Boolean);
    const fits = (row, word) => (row.folded ??= fold([...new Set([...row.drawn, ...row.texts])].join("\n"))).includes(word);
    const kept = this.rows.filter((row) => words.every((word) => fits(row, word)));
    this.shown = this.sort ? this.sorted(kept) : kept;
    // Rows that are already in place are not touched, so selection, focus and scrolling stay.
    const hadFocus = this.body.contains(document.activeElement);
    const wanted = new Set(this.shown.map((row) => row.element));
    for (const element of [...this.body.children]) if (!wanted.has(element)) element.remove();
    let next = this.body.firstChild;
    for (const element of wanted) {
      if (element === next) next = next.nextSibling;
      else this.body.insertBefore(element, next);
    }
    if (hadFocus && !this.body.contains(document.activeElement)) this.table.parentElement.focus({ preventScroll: true });
    const matches = words.length ? `Matches: ${this.rowsOf(kept.length, this.rows.length)}` : "";
    if (matches !== this.matches) this.status.textContent = this.matches = matches;
  }

  rowsOf(some, all) {
    const part = some < all ? `${some.toLocaleString("en")} of ` : "";
    return `${part}${all.toLocaleString("en")} row${all === 1 ? "" : "s"}`;
  }

  async copy() {
    const caption = this.frame.querySelector(".anb-caption");
    const isCut = (i) => this.shown.some((row) => row.element.children[i]?.hasAttribute("data-cut"));
    const whole = this.columns.map((_, i) => !isCut(i));
    const names = this.columns.map(({ name }) => name.replaceAll("\n", " "));
    const line = (texts) => texts.filter((_, i) => whole[i]).map(gridCsvField).join(",") || '""';
    const csv = [names, ...this.shown.map((row) => row.texts)].map((texts) => `${line(texts)}\n`).join("");
    const facts = [`Copied ${this.rowsOf(this.shown.length, Number(caption.dataset.rows))}`];
    if (caption.dataset.columns > names.length) facts.push(`first ${names.length} of ${caption.dataset.columns} columns`);
    if (whole.includes(false)) facts.push(`without ${names.filter((_, i) => !whole[i]).join(", ")} (shortened here)`);
    if (caption.querySelector(".anb-chip")) facts.push("not validated");
    this.status.textContent = (await gridCopy(csv)) ? facts.join(" · ") : "The browser did not allow copying.";
  }
}

function exploreGrid(frame) {
  if (frame.querySelector("table")) (frame.explorer ??= new GridExplorer(frame)).changed();
}
