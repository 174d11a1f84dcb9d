"""No run waits where the user cannot see it, and nothing that was typed is lost."""

import pytest
from playwright.sync_api import expect
from support.browser import button

from agent_notebook.testing import text, tool


def sign(page):
    return page.get_by_role("button", name="The agent is waiting for you")


@pytest.mark.parametrize("windowing", ["full", "contentVisibility"])
def test_a_card_that_is_off_screen_gets_a_sign_that_leads_to_it(open_notebook, page, model, windowing):
    model.script(tool("python", code="x = 1"), "First.", "Second.")
    notebook = open_notebook("%agent --bg one", *["pass" + "\n" * 40] * 6, "%agent two", windowing=windowing)
    notebook.run_all()
    expect(page.get_by_text("Waiting for the run before")).to_be_in_viewport()
    sign(page).click()
    expect(button(page, "Allow")).to_be_in_viewport()
    expect(sign(page)).to_have_count(0)
    button(page, "Allow").click()
    notebook.wait_for_kernel()
    assert "two" in model.requests[-1].prompt


def test_a_run_whose_card_is_cleared_or_deleted_stops_but_one_that_moves_goes_on(open_notebook, page, model):
    model.respond = lambda request: (
        tool("python", code="1") if "ask" in request.prompt and not request.results else "Said."
    )
    notebook = open_notebook("%agent --bg --cache off ask\nrun = _run", "%agent --cache off say", "print(run.status)")
    notebook.run_cell(0)
    for removal in ("notebook:clear-cell-output", "notebook:delete-cell"):
        notebook.run_cell(1)
        notebook.output(1).get_by_role("textbox").fill("a note")
        for move in ("down", "up"):
            notebook.command(f"notebook:move-cell-{move}")
        expect(notebook.output(1).get_by_role("textbox")).to_have_value("a note")
        notebook.command(removal)
        at = 1 if "delete" in removal else 2
        notebook.run_cell(at)
        notebook.run_cell(at + 1)
        expect(notebook.output(at + 1)).to_contain_text("stopped")
        expect(notebook.output(at)).to_contain_text("Said.")
        notebook.command("notebook:clear-cell-output")


def test_a_draft_moves_with_its_cell(open_notebook, page):
    notebook = open_notebook("from agent_notebook import Agent, AgentWidget\nAgentWidget(Agent())")
    notebook.run_all()
    notebook.output(1).get_by_label("Prompt").fill("half a thought")
    notebook.command("notebook:move-cell-up")
    expect(notebook.output(0).get_by_label("Prompt")).to_have_value("half a thought")


def test_a_run_comes_back_to_a_page_that_asks_for_its_widgets_one_by_one(open_notebook, page, model, gate):
    """JupyterLab does so when its request for all of them has had no answer for four seconds."""
    model.script(text("Half of an answer, and the rest").held(gate, at=17))
    notebook = open_notebook("%agent go")
    notebook.run_all()
    expect(notebook.output(1)).to_contain_text("Half of an")
    page.add_init_script("""const send = WebSocket.prototype.send;
        WebSocket.prototype.send = function (data) {
          const isLate = (typeof data === 'string' ? data : new TextDecoder().decode(data)).includes('request_states');
          isLate ? setTimeout(() => (window.wasLate = true) && send.call(this, data), 5000) : send.call(this, data);
        }""")
    page.reload()
    expect(button(notebook.output(1), "Stop")).to_be_visible()
    page.wait_for_function("window.wasLate")
    notebook.restart(clear=False)
    expect(notebook.output(1).get_by_role("status")).to_have_text("Cut off")
    expect(notebook.output(1)).to_contain_text("Half of an")
