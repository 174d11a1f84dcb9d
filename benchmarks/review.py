"""How soon a review in JupyterLab shows the next row."""

from __future__ import annotations

from collections.abc import Iterator
from statistics import median

from playwright.sync_api import sync_playwright
from support.browser import Notebook, Server, launch

from .model import ModelProcess, Row

_LABELS = 60
_CELL = """%load_ext agent_notebook
import pandas as pd
rows = pd.DataFrame({"text": [f"Visit {n}. " + "The soup was cold. " * 10 for n in range(1_000_000)]})
rows["complaint"] = rows.index % 3 == 0
%agent_review rows complaint --sample 200"""
# Resolves with the time from the next key to the paint that shows another row.
_WATCH = """(view) => {
  const card = view.querySelector(".anb-card");
  window.watched = new Promise((resolve) => addEventListener("keydown", ({ timeStamp }) => {
    const observer = new MutationObserver(() => {
      if (card.isConnected) return;
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - timeStamp)));
    });
    observer.observe(view, { childList: true, subtree: true });
  }, { capture: true, once: true }));
}"""
_IS_READY = "(view) => !view.review.pending && performance.now() > view.review.readyAt"


def next_row(_model: ModelProcess) -> Iterator[Row]:
    server, lags = Server(), []
    try:
        with sync_playwright() as playwright:
            page = launch(playwright).new_page()
            notebook = Notebook(page, server, [_CELL])
            notebook.run_cell(0)
            view = notebook.output(0).locator(".anb-live")
            view.locator(".anb-reading").click(timeout=120_000)
            for number in range(_LABELS):
                page.wait_for_function(_IS_READY, arg=view.element_handle())
                view.evaluate(_WATCH)
                page.keyboard.press("ynn"[number % 3])
                lags.append(page.evaluate("window.watched"))
            view.get_by_text(f"From {_LABELS} labels").wait_for()
    finally:
        server.close()
    result = f"{median(lags):.0f} ms; {max(lags):.0f} ms at worst"
    yield "Chromium, review of a million rows: key to the next row's paint", result, "100 ms", median(lags) <= 100
