"""Real clicks, in real JupyterLab and Notebook 7."""

import shutil
import threading

import nbformat
import pytest
from playwright.sync_api import expect
from support.browser import button

from agent_notebook.testing import structured, text, tool

TRICKY = (
    "From $5 to $12; area $r^2$; List<int>\n\n"
    "<script>window.hacked = 1</script> [link](javascript:alert(1)) ![picture](http://127.0.0.1:9/remote.png)\n\n"
)


def assert_reads_as_written(output, *, trusted=True):
    expect(output).to_contain_text("From $5 to $12; area")
    expect(output).to_contain_text("List<int>")
    expect(output).to_contain_text("<script>window.hacked = 1</script> [link](javascript:alert(1)) picture")
    expect(output.locator("mjx-container")).to_have_count(0 if trusted else 1)
    expect(output.locator(".anb-mathml:visible")).to_have_count(1 if trusted else 0)
    expect(output.locator(".anb-tex:visible")).to_have_count(0 if trusted else 1)
    expect(output.get_by_role("link", name="picture")).to_have_count(1)


def test_live_saved_and_reopened_without_trust(open_notebook, page, model, gate):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    rows = structured([{"name": f"row{n}"} for n in range(4)]).held(gate)
    model.script([text(TRICKY), tool("Bash", command="cat no_such_file")], rows)
    notebook = open_notebook('%%agent -o t --allow Bash --schema "name: str"\ngo', "len(t) * 111")
    notebook.run_all()
    output = notebook.output(1)
    expect(output.locator(".anb-live")).to_contain_text("provisional")
    assert_reads_as_written(output)
    gate.set()
    expect(notebook.output(2)).to_contain_text("444")
    assert_reads_as_written(output)
    notebook.save()
    saved = nbformat.read(notebook.path, 4)
    saved.cells[0].source += "  # changed, so that the copy is not trusted"
    nbformat.write(saved, "copy.ipynb")
    notebook.open("copy.ipynb")
    expect(output.locator("style")).to_have_count(0)
    assert_reads_as_written(output, trusted=False)
    expect(output.get_by_role("cell", name="row3")).to_be_visible()
    output.locator("summary", has_text="failed").last.click()
    expect(output.get_by_text("No such file")).to_be_visible()
    assert page.evaluate("window.hacked") is None
    assert not [url for url in requests if not url.startswith((notebook.server.url, "blob:", "data:"))]


def test_open_rows_and_selected_text_survive_the_stream(open_notebook, page, model, gate):
    last = threading.Event()
    words = text("Select these words, " + "and more " * 30 + "\n\nNext **part**. ").held(gate, at=24).paced(0.005)
    model.script(tool("Glob", pattern="*.none"), [words, text("The end").held(last, at=3)])
    notebook = open_notebook("%%agent\ngo")
    notebook.run_all()
    output = notebook.output(1)
    output.locator("summary", has_text="Listing").focus()
    page.keyboard.press("Enter")
    expect(output.get_by_text("No files found")).to_be_visible()
    output.get_by_text("Select these").evaluate(
        "p => getSelection().setBaseAndExtent(p.firstChild, 7, p.firstChild, 18)"
    )
    gate.set()
    expect(output).to_contain_text("Next part. The")
    assert page.evaluate("getSelection().toString()") == "these words"
    expect(output.get_by_text("No files found")).to_be_visible()
    notebook.select(1)
    notebook.command("notebook:create-output-view")
    expect(page.locator(".jp-LinkedOutputView")).to_contain_text("Next part. The")
    last.set()
    expect(output.get_by_role("status")).to_have_text("Done")
    expect(output.get_by_text("No files found")).to_be_visible()


@pytest.mark.parametrize("app", ["lab", "notebook"])
def test_approvals_stop_and_reload(open_notebook, page, model, gate, app):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    model.script([tool("python", code="no = 0"), tool("python", code="yes = 111")], "Made it.")
    model.script(tool("python", code="print(6 * 7)\nwhile True: pass"))
    model.script([text("Before the reload."), tool("Bash", command="echo hi")], text("After it.").held(gate))
    notebook = open_notebook("%%agent\none", "yes * 2", "%%agent\ntwo", "%%agent\nthree", "_run", app=app)
    notebook.run_all()
    notebook.output(1).get_by_label("Note for the agent").press_sequentially("a bad idea")
    page.keyboard.press("Enter")
    expect(notebook.output(1).locator(".anb-question")).to_contain_text("yes = 111")
    button(notebook.output(1), "Always allow python").click()
    expect(notebook.output(2)).to_contain_text("222")
    assert "a bad idea" in model.requests[1].results[0]
    button(notebook.output(1), "Copy code").click()
    expect(button(notebook.output(1), "Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == "yes = 111"
    page.evaluate("delete Navigator.prototype.clipboard")  # as over plain HTTP
    button(notebook.output(1), "Copied").click()
    expect(button(notebook.output(1), "No clipboard. Copy this:").locator("+ code")).to_be_visible()

    expect(notebook.output(3)).to_contain_text("42")
    button(notebook.output(3), "Stop").click()
    expect(notebook.output(3)).to_contain_text("StoppedError")

    notebook.run_cell(4)
    expect(button(notebook.output(4), "Allow")).to_be_visible()
    notebook.save()
    page.reload()
    expect(notebook.output(4)).to_contain_text("Before the reload.")
    button(notebook.output(4), "Allow").click()
    gate.set()
    expect(notebook.output(4)).to_contain_text("After it.")
    expect(notebook.output(4).get_by_role("status")).to_have_text("Done")
    notebook.run_cell(5)
    expect(notebook.output(5)).to_contain_text("After it.")


def test_restart_and_run_all_replays(open_notebook, model):
    model.script(tool("python", code="made = 111"), "Made it.")
    notebook = open_notebook("%%agent\ngo", "made * 2")
    notebook.run_all()
    button(notebook.output(1), "Allow").click()
    expect(notebook.output(2)).to_contain_text("222")
    notebook.restart()
    notebook.run_all()
    expect(notebook.output(1).get_by_role("status")).to_have_text("Replayed")
    expect(notebook.output(2)).to_contain_text("222")
    assert len(model.requests) == 2


def test_a_conversation_in_one_cell_and_its_saved_copy(open_notebook, page, model):
    model.script(tool("python", code="1"), "First try.", "Second try.")
    notebook = open_notebook("from agent_notebook import *\nAgentWidget(Agent())")
    notebook.run_all()
    live = notebook.output(1).locator(".anb-live")
    live.get_by_label("Prompt").press_sequentially("add a cell dd")
    page.keyboard.press("Enter")
    button(live, "Allow").click()
    expect(live).to_contain_text("First try.")
    button(live, "Retry the last turn").click()
    expect(notebook.output(1).locator(".anb").get_by_text("Second try.")).to_be_visible()
    expect(notebook.output(1)).not_to_contain_text("First try.")
    assert model.requests[-1].prompt == "add a cell dd"
    notebook.save()
    shutil.copy(notebook.path, "copy.ipynb")
    notebook.open("copy.ipynb")
    expect(notebook.output(1).locator(".anb").get_by_text("Second try.")).to_be_visible()


def test_the_view_recovers_from_messages_that_the_server_drops(open_notebook, model, gate):
    answer = " ".join(f"word{n}" for n in range(400))
    model.script([text(answer).paced(0.01), text(" The end").held(gate)])
    limit = ["--ZMQChannelsWebsocketConnection.iopub_msg_rate_limit=12"]
    notebook = open_notebook("%%agent\ngo", options=limit)
    notebook.run_all()
    expect(notebook.output(1)).to_contain_text("IOPub message rate exceeded")
    expect(notebook.output(1).locator(".anb-live")).to_contain_text(answer + " The")


def test_without_anywidget_in_the_server_there_is_an_answer_and_a_hint(open_notebook, page, model):
    model.script(tool("python", code="6 * 7"), "The answer.")
    notebook = open_notebook("%%agent\ngo", disabled=["anywidget"])
    notebook.run_all()
    page.locator(".jp-Stdin-input").fill("yes")
    page.keyboard.press("Enter")
    expect(notebook.output(1)).to_contain_text("The answer.")
    expect(notebook.output(1)).to_contain_text("pip install anywidget")
    assert model.requests[-1].results == ["42"]
