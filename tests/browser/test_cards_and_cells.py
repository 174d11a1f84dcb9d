"""Cards, queued prompts and proposed cells, with real clicks."""

import json

from playwright.sync_api import expect
from support.browser import button

from agent_notebook.testing import text, tool

CODES = ["x = 1", "%%time\nslow()"]


def sources(page):
    return page.evaluate("window.jupyterapp.shell.currentWidget.model.sharedModel.cells.map(c => c.getSource())")


def test_proposals_a_note_and_a_queued_prompt(open_notebook, page, model, gate):
    chat = "from agent_notebook import Agent, AgentWidget\nAgentWidget(Agent())"
    notebook = open_notebook("%%agent\nSuggest.", chat)
    notebook.run_cell(0)
    for reply in ("Proposed.", "Proposed again."):
        model.script(*(tool("propose_cell", code=code) for code in CODES), reply)
        notebook.run_cell(1)
        expect(notebook.output(1).locator(".anb-is-done")).to_be_visible()
        expect(notebook.output(1)).to_contain_text(reply)
        assert sources(page)[2:] == [*CODES, chat]
    assert json.dumps(model.requests[-1].body["messages"]).count("already holds this code") == 2
    notebook.restart()
    notebook.run_cell(0)
    notebook.run_cell(1)
    expect(notebook.output(1)).to_contain_text("Replayed")
    assert sources(page)[2:] == [*CODES, chat]

    model.script(tool("python", code="1"), text("First answer.").held(gate, at=5), "Third answer.")
    notebook.run_cell(4)
    widget = notebook.output(4)
    for prompt in ("one", "two", "three"):
        widget.get_by_label("Prompt").fill(prompt)
        widget.get_by_label("Prompt").press("Enter")
    widget.get_by_label("Note for the agent").fill("in metres")
    button(widget, "Allow").click()
    expect(widget).to_contain_text("First")
    assert "wrote: in metres" in json.dumps(model.requests[-1].body["messages"])
    expect(button(widget, "Stop")).to_have_count(3)
    button(widget, "Stop").nth(1).click()
    expect(button(widget, "Stop")).to_have_count(2)
    gate.set()
    expect(widget).to_contain_text("Third answer.")
    expect(widget).to_contain_text("First answer.")
