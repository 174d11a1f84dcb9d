"""What the file holds, and what the page shows, after saves, reloads and restarts."""

import json
import shutil
import threading

import nbformat
import pytest
from playwright.sync_api import expect
from support.browser import button
from support.mirror import words
from support.waiting import until

from agent_notebook.testing import text, tool


def saved(notebook, index):
    """Saves, and returns the words in that cell's outputs. Nothing in the file may need a kernel."""
    notebook.save()
    cells = nbformat.read(notebook.path, 4).cells
    assert "widget-view" not in json.dumps(cells)
    html = "".join(output.get("data", {}).get("text/html", "") for output in cells[index].outputs)
    assert "data-action" not in html.partition("<style>")[0]
    assert "anb-question" not in html.partition("<style>")[0]
    return words(html)


def leave(notebook):
    notebook.page.goto("about:blank")


@pytest.mark.parametrize("app", ["lab", "notebook"])
def test_a_run_outlives_its_page_and_its_kernel(open_notebook, page, model, gate, app):
    never = threading.Event()
    model.script([text("Before the reload."), tool("Bash", command="echo hi")], text("After it.").held(gate))
    model.script(text("Half of an answer, and the rest").held(never, at=17))
    notebook = open_notebook(
        "%%agent\none", "print('own')\nrun = __import__('agent_notebook').Agent().start('two')", app=app
    )
    notebook.run_cell(0)
    notebook.run_cell(1)
    output = notebook.output(1)
    expect(button(output, "Allow")).to_be_visible()

    # The file is still from before the run.
    page.reload()
    expect(button(output, "Allow")).to_be_visible()
    assert "Before the reload." in (kept := saved(notebook, 1))
    assert "Saved in mid-run" in kept
    assert "Waiting for you" not in kept

    page.reload()
    button(output, "Allow").click()
    expect(button(output, "Allow")).to_have_count(0)
    leave(notebook)
    gate.set()
    notebook.open(notebook.path)
    expect(output.get_by_role("status")).to_have_text("Done")
    assert "After it." in (kept := saved(notebook, 1))
    assert "mid-run" not in kept
    [only] = nbformat.read(notebook.path, 4).cells[1].outputs
    assert "After it." in only.data["text/plain"]

    notebook.run_cell(2)
    expect(notebook.output(2)).to_contain_text("Half of an")
    notebook.restart(clear=False)
    expect(notebook.output(2).get_by_role("status")).to_have_text("Cut off")
    expect(notebook.output(2).get_by_role("button")).to_have_count(0)
    assert "Half of an" in (kept := saved(notebook, 2))
    assert "Cut off" in kept
    page.reload()
    expect(notebook.output(2).get_by_role("status")).to_have_text("Cut off")
    expect(notebook.output(2)).to_contain_text("own")
    expect(output).to_contain_text("After it.")
    never.set()


def test_a_conversation_is_saved_after_a_reload_and_a_shutdown(open_notebook, page, model, gate):
    model.script("First answer.", "Second answer.", text("Third answer, unfinished").held(gate, at=13))
    notebook = open_notebook("from agent_notebook import *\nAgentWidget(Agent())")
    notebook.run_all()
    output = notebook.output(1)

    def ask(prompt, answer):
        output.get_by_label("Prompt").fill(prompt)
        page.keyboard.press("Enter")
        expect(output).to_contain_text(answer)

    ask("one", "First answer.")
    assert saved(notebook, 1).count("First answer.") == 1
    page.reload()
    ask("two", "Second answer.")
    assert "Second answer." in saved(notebook, 1)
    # The tab within JupyterLab, whose page lives on.
    notebook.close_and_reopen()
    ask("three", "Third")
    output.get_by_label("Prompt").fill("a draft")
    notebook.kill_kernel()
    expect(output).to_contain_text("Cut off")
    expect(output).to_contain_text("The kernel has stopped")
    expect(output.get_by_role("button")).to_have_count(0)
    expect(output.get_by_label("Prompt")).to_have_value("a draft")
    kept = saved(notebook, 1)
    assert all(part in kept for part in ("First answer.", "Second answer.", "Third", "Cut off"))
    shutil.copy(notebook.path, "copy.ipynb")
    notebook.open("copy.ipynb")
    expect(output.locator(".anb").get_by_text("Second answer.")).to_be_visible()
    expect(output).not_to_contain_text("widget")


def test_a_reopened_page_fills_only_the_cells_that_lack_their_run(open_notebook, page, model):
    model.respond = lambda request: f"Answer to {request.prompt.split()[-1]}."
    start = "from agent_notebook import *\nAgent().run('{}', cache='off');".format
    cells = [start("cleared"), start("rerun"), start("beside"), start("old"), start("twice")]
    notebook = open_notebook(*cells)
    notebook.run_cell(0)
    notebook.run_cell(5)
    expect(notebook.output(5).get_by_role("status")).to_have_text("Done")
    notebook.save()
    before = nbformat.read(notebook.path, 4)
    foreign = {"text/html": "<img src=x onerror='window.hacked = 1'>Somebody else's"}
    before.cells[3].outputs = [nbformat.v4.new_output("display_data", foreign)]

    model.respond = lambda request: f"Reply to {request.prompt.split()[-1]}."
    notebook.set_source(4, start("edited"))
    notebook.select(5)
    notebook.command("notebook:insert-cell-below")
    notebook.set_source(6, start("added"))
    notebook.run_all()
    expect(notebook.output(6).get_by_role("status")).to_have_text("Done")
    notebook.select(1)
    notebook.command("notebook:clear-cell-output")
    notebook.set_source(2, "6 * 7")
    notebook.run_cell(2)
    expect(notebook.output(2)).to_contain_text("42")
    leave(notebook)
    nbformat.write(before, notebook.path)
    notebook.open(notebook.path)

    for index, answer in {3: "beside", 5: "edited", 6: "twice", 7: "added"}.items():
        expect(notebook.output(index)).to_contain_text(f"Reply to {answer}.")
    assert "Answer to" not in saved(notebook, 6)
    after = nbformat.read(notebook.path, 4).cells
    assert [cell.source for cell in after[1:]] == [*cells[:4], start("edited"), cells[4], start("added")]
    assert [len(cell.outputs) for cell in after[1:]] == [0, 0, 2, 0, 1, 1, 1]
    assert after[3].outputs[0].data == foreign
    page.reload()
    expect(notebook.output(3)).to_contain_text("Somebody else's")
    expect(notebook.output(3)).to_contain_text("Reply to beside.")
    assert page.evaluate("window.hacked") is None


def test_cells_that_are_moved_revised_or_off_screen(open_notebook, page, model, gate):
    never = threading.Event()
    model.script(tool("Glob", pattern="*.none"), text("Select these words. The end").held(gate, at=20), "Second.")
    mapping = "%%agent --map rows --concurrency 1 -o out\nSay {value}"
    padding = ["pass" + "\n" * 40] * 8
    notebook = open_notebook("%%agent\none", "%%agent\ntwo", "rows = ['a', 'b']", *padding, mapping, windowing="full")
    first = page.locator(".jp-Notebook .jp-Cell", has_text="Select these")
    notebook.run_cell(0)
    notebook.run_cell(1)
    expect(first).to_be_visible()
    notebook.command("notebook:move-cell-up")
    expect(button(first, "Stop")).to_be_visible()
    first.locator("summary", has_text="Listing").click()
    first.get_by_text("Select these").evaluate(
        "p => getSelection().setBaseAndExtent(p.firstChild, 7, p.firstChild, 12)"
    )
    gate.set()
    expect(first.get_by_role("status")).to_have_text("Done")
    assert page.evaluate("getSelection().toString()") == "these"
    expect(first.get_by_text("No files found")).to_be_visible()
    assert "The end" in saved(notebook, 0)
    assert "<details open><summary><span class=anb-icon" in notebook.path.read_text()

    # A revision reaches both a live view and, after a reload, static output.
    notebook.run_cell(2)
    second = page.locator(".jp-Notebook .jp-Cell", has_text="Second.")
    expect(second.get_by_role("status")).to_have_text("Done")
    notebook.set_source(3, "rows = ['a', 'b']\n%agent_undo")
    notebook.run_cell(3)
    expect(second.get_by_role("status")).to_have_text("Set aside")
    assert "Set aside" in saved(notebook, 2)
    page.reload()
    notebook.wait_for_kernel()
    notebook.run_cell(3)
    expect(first.get_by_role("status")).to_have_text("Set aside")
    assert "Set aside" in saved(notebook, 0)

    model.script("Row one.", text("Row two.").held(never, at=3))
    notebook.run_cell(12)
    expect(page.get_by_text("1 of 2 rows done")).to_be_visible()
    notebook.select(0)
    page.reload()
    notebook.wait_for_document()
    until(lambda: "Row one." in saved(notebook, 12))
    assert "Saved in mid-run" in saved(notebook, 12)
    notebook.kill_kernel()
    until(lambda: "Cut off" in saved(notebook, 12))
    assert "1 of 2 rows done" in saved(notebook, 12)
    never.set()
