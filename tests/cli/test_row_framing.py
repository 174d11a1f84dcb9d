"""What a row that goes through the CLI is told, besides its prompt."""

import json
import os
import re
from pathlib import Path

import pytest
from support.waiting import descendants

from agent_notebook.testing import HttpError, tool

ROWS = ["row-1", "row-2", "row-3"]


def look_up() -> int:
    return 1


def texts(content):
    return [content] if isinstance(content, str) else [block["text"] for block in content if block["type"] == "text"]


def told(request):
    return [text for message in request.body["messages"] for text in texts(message["content"])]


def system(request):
    """Less the CLI's header for the service, which has a hash of the prompt."""
    return [text for text in texts(request.body["system"]) if not text.startswith("x-anthropic-billing-header")]


@pytest.mark.parametrize("name", [None, "claude-sonnet-4-6"])  # the CLI words its framing by the model
def test_rows_on_one_process_are_told_only_their_prompts(make_agent, model, name):
    processes = set()

    def respond(request):
        processes.update(process.pid for process in descendants(name="claude"))
        return request.results[0] if request.results else tool(request.tools[0])

    model.respond = respond
    others = {process.pid for process in descendants(name="claude")}
    agent = make_agent(functions=[look_up], model=name)
    result = agent.map(ROWS, "{value}", tools="look_up", allowed_tools="look_up", concurrency=1)
    assert result["answer"].tolist() == ["1"] * 3
    assert [told(request) for request in model.requests[::2]] == [[row] for row in ROWS]
    assert all(system(request) == system(model.requests[0]) for request in model.requests)
    assert not any(os.getcwd() in request.text for request in model.requests)
    assert len(processes - others) == 1


def test_a_row_after_a_failed_one_is_told_nothing_of_it(make_agent, model):
    model.respond = lambda request: HttpError(400, "prompt is too long") if request.prompt == "row-1" else "fine"
    result = make_agent(functions=[look_up]).map(ROWS[:2], "{value}", tools="look_up", concurrency=1)
    assert result["agent_error"].notna().tolist() == [True, False]
    assert told(model.requests[-1]) == ["row-2"]


def test_a_row_with_file_tools_is_told_the_folder(agent, model):
    def respond(request):
        folder = re.search("working directory is (.+)", "\n".join(system(request)))[1]
        return request.results[0] if request.results else tool("Read", file_path=f"{folder}/notes.txt")

    Path("notes.txt").write_text("quince")
    model.respond = respond
    result = agent.map(ROWS[:2], "{value}", tools="Read", concurrency=1, append_system="Be kind.")
    assert result["answer"].str.endswith("quince").all()
    assert [told(request) for request in model.requests[::2]] == [["row-1"], ["row-2"]]
    assert system(model.requests[-1])[-1].endswith("Be kind.")


def test_a_row_does_not_inherit_the_shells_folder(agent, model):
    Path("below").mkdir()
    model.respond = lambda request: request.results[0] if request.results else tool("Bash", command="pwd; cd below")
    result = agent.map(ROWS[:2], "{value}", tools="Bash", allowed_tools="Bash", concurrency=1)
    assert result["answer"].tolist() == [os.getcwd()] * 2


def test_what_the_projects_settings_add_reaches_every_row_alike(agent, model):
    hook = {"hooks": [{"type": "command", "command": "echo from-the-hook"}]}
    Path(".claude").mkdir()
    Path(".claude/settings.json").write_text(json.dumps({"hooks": {"SessionStart": [hook]}}))
    Path("CLAUDE.md").write_text("from-the-notes")
    agent.map(ROWS[:2], "{value}", tools="Read", setting_sources=["project"], concurrency=1)
    for request in model.requests:
        assert [request.text.count(word) for word in ("from-the-hook", "from-the-notes", "/clear")] == [1, 1, 0]
