"""The agent reads the notebook as the page has it, and adds cells to it."""

import json

import pytest
from playwright.sync_api import expect
from support.browser import button
from support.waiting import until

from agent_notebook.testing import text, tool

PANEL = "jupyterapp.shell.currentWidget"
HUGE = """from IPython.display import HTML
display(HTML('<!--' + 'x' * 11_000_000 + '-->'))
print('é😀' * 20_000, 6 * 7)"""
BUSY = "import os, time\nprint('busy')\nwhile not os.path.exists('free'): time.sleep(0.02)"


def sources(page):
    return page.evaluate(f"{PANEL}.model.sharedModel.cells.map(cell => cell.source)")


def sent(model):
    return json.dumps(model.requests[-1].body["messages"], ensure_ascii=False)


@pytest.mark.parametrize("app", ["lab", "notebook"])
def test_cells_are_read_from_the_page_and_added_to_it(open_notebook, page, model, gate, app):
    notebook = open_notebook(HUGE, "%%agent --cells all\nExplain.", app=app)
    page.evaluate(f"{PANEL}.model.sharedModel.insertCell(1, {{cell_type: 'markdown', source: 'Unsaved *note*.'}})")
    model.script("Explained.")
    notebook.run_all()
    expect(notebook.output(2)).to_contain_text("Explained.")
    for words in ("from the open notebook", "Unsaved *note*.", "é😀 42", "text/html cut: too large"):
        assert words in sent(model)
    notebook.wait_for_kernel()
    asked = len(model.requests)
    notebook.restart()
    notebook.run_all()
    expect(notebook.output(2)).to_contain_text("Replayed")
    assert len(model.requests) == asked

    # A background run outlives its page, and goes on while another cell computes and the user types.
    page.evaluate(f"{PANEL}.model.sharedModel.deleteCell(2)")
    background = "%%agent --bg --allow read_cells\nGo on."
    chat = "from agent_notebook import Agent, AgentWidget\nAgentWidget(Agent())"
    for source in (background, BUSY, chat, ""):
        page.evaluate(f"source => {{ {PANEL}.model.sharedModel.addCell({{cell_type: 'code', source}}) }}", source)
    model.script(
        [text("Looking.").held(gate), tool("read_cells", above=3)],
        tool("propose_cell", code="first()"),
        tool("propose_cell", code="second()"),
        "Proposed.",
    )
    notebook.run_cell(3)
    until(lambda: len(model.requests) > asked)
    notebook.save()
    page.reload()
    notebook.wait_for_kernel()
    notebook.set_source(1, "Edited after the reload.")
    notebook.run_cell(4)
    expect(notebook.output(3)).to_contain_text("busy")
    page.locator(".jp-Notebook .cm-content").last.click()
    page.keyboard.type("ab")
    gate.set()
    until(lambda: sent(model).count("is in a new cell") == 2)
    page.keyboard.type("cd")
    assert "Edited after the reload." in sent(model)
    assert sources(page)[3:] == [background, "first()", "second()", BUSY, chat, "abcd"]
    open("free", "w").close()
    expect(notebook.output(2)).to_contain_text("Proposed.")

    model.script(tool("read_cells", above=3), tool("propose_cell", code="third()"), "Chatted.")
    notebook.run_cell(7)
    box = page.locator(".anb-compose textarea")
    box.fill("More.")
    button(page, "Send").click()
    expect(button(page, "Allow")).to_be_visible()
    button(page, "Allow").click()
    box.click()
    page.keyboard.type("ne")
    expect(notebook.output(6)).to_contain_text("Chatted.")
    page.keyboard.type("xt")
    expect(box).to_have_value("next")
    assert sources(page)[7:] == [chat, "third()", "abcd"]
    assert "abcd" in sent(model)
