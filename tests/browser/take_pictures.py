"""`make pictures` follows each guide in JupyterLab, and retakes the pictures that it shows."""

import io
import re
from importlib.util import find_spec

import pytest
from PIL import Image
from playwright.sync_api import expect
from support.browser import Notebook, Server
from support.guides import GUIDES, IMPROVING_GUIDE, Guide

# A cell's toolbar and the blue bar of the active cell would only distract.
_PLAIN = ".jp-cell-toolbar, .jp-Collapser { visibility: hidden !important }"
_SOURCES = "window.jupyterapp.shell.currentWidget.model.sharedModel.cells.map(cell => cell.getSource())"


def take(cell, paths):
    for path in paths:
        if path.stem.startswith("context-"):
            cell.get_by_text("Context sent").click()
        cell.page.mouse.move(0, 0)
        picture = Image.open(io.BytesIO(cell.screenshot(style=_PLAIN, animations="disabled"))).convert("RGB")
        picture.save(path, optimize=True)


def follow(step, notebook):
    # By its source, since the agent may have added cells.
    index = notebook.page.evaluate(_SOURCES).index(step.source)
    if step.restarts:
        notebook.restart()
    cell = notebook.page.locator(".jp-Notebook .jp-CodeCell").nth(index)
    prompt = cell.locator(".jp-InputPrompt")
    before = prompt.inner_text()
    notebook.run_cell(index)
    cards = [path for path in step.pictures if path.stem.endswith("-card")]
    for number, (label, note) in enumerate(step.presses):
        button = cell.get_by_role("button", name=re.compile(f"^{label}")).first
        button.click(trial=True)
        notebook.page.wait_for_timeout(800)  # a new card ignores presses for 0.6 s
        if note:
            cell.locator(".jp-OutputArea").get_by_role("textbox").fill(note)
        take(cell, [] if number else cards)
        pressed = button.element_handle()
        pressed.click()
        pressed.wait_for_element_state("hidden")
    expect(prompt).not_to_have_text(before)
    expect(prompt).to_have_text(re.compile(r"\d"))
    notebook.wait_for_kernel()
    take(cell, [path for path in step.pictures if path not in cards])


@pytest.mark.parametrize("path", GUIDES, ids=lambda path: path.stem)
def test_take_pictures(path, model, page):
    if path == IMPROVING_GUIDE and not find_spec("gepa"):
        pytest.skip("This guide needs gepa")
    guide = Guide(path)
    guide.set_up(model)
    page.set_viewport_size({"width": 960, "height": 1700})
    server = Server()
    try:
        notebook = Notebook(page, server, guide.sources)
        for step in guide.steps:
            follow(step, notebook)
    finally:
        server.close()
