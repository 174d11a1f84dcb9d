"""Undo and Insert as cell, under a finished turn."""

from pathlib import Path

import nbformat
from playwright.sync_api import expect
from support.browser import button

from agent_notebook.testing import tool


def test_undo_follows_the_last_turn_and_code_is_inserted_once(open_notebook, page, model):
    model.script(tool("python", code="prices.append(2)\n1 / 0"), tool("python", code="total = sum(prices)"), "Three.")
    model.script("Hello.", "Again.")
    busy = "import os, time\nprint('busy')\nwhile not os.path.exists('go'): time.sleep(0.02)\n%agent Sneak in"
    notebook = open_notebook(
        "prices = [1]", "%agent --allow python Add", "%agent --no-context Greet", busy, "print(prices)"
    )
    first, second, third = map(notebook.output, (2, 3, 4))
    for cell in (0, 1, 2):
        notebook.run_cell(cell)
    expect(button(first, "Undo")).to_be_visible()
    notebook.run_cell(3)
    expect(button(second, "Undo")).to_be_visible()
    expect(button(first, "Undo")).to_have_count(0)
    expect(button(second, "Insert as cell")).to_have_count(0)
    notebook.save()
    saved = [cell.outputs[0].data["text/html"] for cell in nbformat.read(notebook.path, 4).cells[2:4]]
    assert [html for html in saved if "Undo" in html or "Insert as" in html] == []
    assert len(saved[1].encode()) < 3000

    notebook.run_cell(4)
    expect(third).to_contain_text("busy")
    button(second, "Undo").click()
    expect(button(second, "Undo waits for the kernel")).to_be_visible()
    Path("go").touch()
    expect(second).to_contain_text("no longer the last turn")
    expect(third.get_by_role("status")).to_have_text("Done")
    for output in (third, second):
        button(output, "Undo").dblclick()
        expect(output.get_by_role("status")).to_have_text("Set aside")
    expect(button(first, "Undo")).to_be_visible()
    button(first, "Undo").click()
    expect(first).to_contain_text("Restored prices. Removed total.")
    notebook.run_cell(5)
    expect(notebook.output(5)).to_have_text("[1]")

    for outcome in ("Inserted", "Already below"):
        button(first, "Insert as cell").click()
        expect(button(first, outcome)).to_be_visible()
    notebook.save()
    sources = [cell.source for cell in nbformat.read(notebook.path, 4).cells[3:5]]
    assert sources == ["prices.append(2)\n\ntotal = sum(prices)", "%agent --no-context Greet"]
    notebook.restart(clear=False)
    expect(page.locator(".anb-turn-button")).to_have_count(0)
