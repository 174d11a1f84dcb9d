"""What the file holds, and what the page shows, after saves, reloads and restarts."""

import json
import shutil
import threading

import nbformat
import pytest
from playwright.sync_api import expect
from support.mirror import words

from agent_notebook.testing import text, tool


def button(where, name):
    return where.get_by_role("button", name=name, exact=True)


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
    expect(output.get_by_text("Second answer.")).to_be_visible()
    expect(output).not_to_contain_text("widget")
