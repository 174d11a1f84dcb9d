"""How promptly JupyterLab in Chromium shows a streamed answer."""

from __future__ import annotations

from collections.abc import Iterator
from statistics import median

from playwright.sync_api import sync_playwright
from support.browser import Notebook, Server, launch

from .model import FIRST, LAST, ModelProcess, Row

# Resolves with the times of the first text and of the paint that shows the last, and with the page's long tasks.
_WATCH = """([first, last]) => {
  const now = () => performance.timeOrigin + performance.now(), tasks = [];
  new PerformanceObserver((list) => tasks.push(...list.getEntries())).observe({ type: "longtask" });
  window.watched = new Promise((resolve) => {
    let began;
    const observer = new MutationObserver((changes) => {
      const added = changes.flatMap((change) => (change.type === "characterData" ? [change.target] : [...change.addedNodes]));
      const shows = (word) => added.some((node) => node.textContent.includes(word));
      if (!began && shows(first)) began = now();
      if (!began || !shows(last)) return;
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(() => {
        const painted = now(), spans = () => tasks.map((task) => [performance.timeOrigin + task.startTime, task.duration]);
        setTimeout(() => resolve({ began, painted, tasks: spans() }), 2000);
      }));
    });
    observer.observe(document.querySelector(".jp-Notebook"), { childList: true, characterData: true, subtree: true });
  });
}"""


def painting(model: ModelProcess) -> Iterator[Row]:
    cases = {"20 kB answer": "prose 20000 0.002", "200 kB answer": "prose 200000 0.0005"}
    freeze_targets = {"20 kB answer": 100, "200 kB answer": 200}
    server = Server()
    try:
        with sync_playwright() as playwright:
            page = launch(playwright).new_page()
            cells = [
                "%load_ext agent_notebook\n%agent prose 1000 0",
                *(f"%agent --cache off {p}" for p in cases.values()),
            ]
            notebook = Notebook(page, server, cells)
            notebook.run_cell(0)
            notebook.output(0).get_by_text("Done").wait_for()
            for cell, name in enumerate(cases, 1):
                lags, freezes = [], [0]
                for _ in range(3):
                    notebook.command("notebook:clear-all-cell-outputs")
                    page.evaluate(_WATCH, [FIRST, LAST])
                    notebook.run_cell(cell)
                    seen, ended = page.evaluate("window.watched"), model.last_delta_at() * 1000
                    lags.append(seen["painted"] - ended)
                    freezes += [length for start, length in seen["tasks"] if start >= seen["began"]]
                lag, freeze, target = median(lags), max(freezes), freeze_targets[name]
                yield f"Chromium, {name}: last delta to last paint", f"{lag:.0f} ms", "250 ms", lag <= 250
                result = f"{freeze:.0f} ms" if freeze else "under 50 ms"
                yield f"Chromium, {name}: longest freeze, the end included", result, f"{target} ms", freeze <= target
    finally:
        server.close()
