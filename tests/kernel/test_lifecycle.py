"""Stopping, resetting and re-running cells leave the agent as the notebook shows it."""

import os
from pathlib import Path

import ipykernel
import pytest
from support.conversation import remembered

from agent_notebook.testing import text, tool

TOOLS = """
import pathlib, time
from agent_notebook import Agent

def nap() -> None:
    pathlib.Path("began").touch()
    time.sleep(100)

def product() -> int:
    return 6 * 7

helper = Agent(functions=[nap, product], allowed_tools="python")
"""


@pytest.fixture(autouse=True)
def echo(model):
    model.respond = lambda request: f"answer-{request.prompt}"


@pytest.fixture
def kernel(start_kernel):
    return start_kernel(page=True)


# After a run that was cut short


@pytest.mark.parametrize("how", ["stop", "interrupt"])
@pytest.mark.parametrize("kind", ["python", "function"])
def test_calls_work_after_one_was_cut_short(kernel, model, kind, how):
    calls = {
        "python": (tool("python", code="nap()"), tool("python", code="print(6 * 7)")),
        "function": (tool("mcp__functions__nap"), tool("mcp__functions__product")),
    }
    model.script(*calls[kind])
    kernel.ok(TOOLS)
    cell = kernel.submit("%agent --using helper nap")
    kernel.until(lambda: cell.widget and Path("began").exists())
    if how == "stop" and ipykernel.version_info >= (7,):
        kernel.click(cell, action="stop")
    else:
        kernel.manager.interrupt_kernel()
    assert "Stopped" in kernel.finish(cell).words
    kernel.ok("%agent --using helper multiply")
    assert model.requests[-1].results == ["42"]


def test_code_runs_after_nobody_could_approve(start_kernel, model):
    kernel = start_kernel()
    model.script(tool("python", code="1"), tool("python", code="print(6 * 7)"))
    assert kernel.run("%agent first").error.startswith("ApprovalError")
    kernel.ok("%agent --allow python second")
    assert model.requests[-1].results == ["42"]


# reset()


@pytest.mark.parametrize("ask", ["%agent {}", "_agent.run('{}')"], ids=["magic", "python"])
def test_a_rerun_after_a_reset_does_not_bring_back_earlier_turns(kernel, model, ask):
    kernel.ok("%agent before", "before")
    kernel.ok("_agent.reset()", "reset")
    prompts = ["draft", "edited", "final"]
    for prompt in prompts:
        kernel.ok(ask.format(prompt), "after")
        assert remembered(model, "before", *prompts) == [prompt]


def test_a_reset_outlasts_a_cell_that_becomes_a_map(kernel, model):
    kernel.ok("%agent before", "before")
    kernel.ok("_agent.reset()\nrows = [1]", "reset")
    kernel.ok("%agent one-example", "cell")
    kernel.ok("%agent --map rows {value}", "cell")
    kernel.ok("%agent later", "later")
    assert remembered(model, "before", "one-example", "later") == ["later"]


@pytest.mark.parametrize("attempts", [1, 2])
def test_cells_run_again_after_a_reset_see_each_other(kernel, model, attempts):
    for name in ("before", "a", "b"):
        kernel.ok(f"%agent old-{name}", name)
    kernel.ok("_agent.reset()", "reset")
    for name in ["a"] * attempts + ["b"]:
        kernel.ok(f"%agent new-{name}", name)
    assert remembered(model, "old-before", "old-a", "old-b", "new-a", "new-b") == ["new-a", "new-b"]


# A background run whose cell is run again


def start_in_background(kernel, shown):
    cell = kernel.ok("%agent --bg old", "ask")
    kernel.click(cell, action="hello")
    kernel.see(cell, shown)
    kernel.ok("old = _run", "keep")
    return cell


def old_runs_ending(kernel):
    kernel.until(lambda: kernel.value("old.status") != "running", 30)
    return kernel.value("old.status")


@pytest.mark.parametrize("flags", ["--bg", "", "--bg --continue"])
def test_a_rerun_stops_a_background_run_that_waits_for_approval(kernel, model, flags):
    model.script([text("old-words"), tool("python", code="made = 1")])
    start_in_background(kernel, "Run this Python")
    cell = kernel.submit(f"%agent {flags} new", "ask")
    kernel.until(lambda: "answer-new" in cell.words, 30)
    assert kernel.value("old.status, _run.wait().status, 'made' in globals()") == ["stopped", "done", False]
    assert ("old-words" in model.requests[-1].text) == ("--continue" in flags)


@pytest.mark.parametrize("asks", ["before", "after"])
def test_a_question_in_a_cell_that_became_plain_python_stops_its_run(kernel, model, gate, asks):
    model.script([text("Working on it.").held(gate), tool("python", code="made = 1")])
    if asks == "before":
        gate.set()
    start_in_background(kernel, "Run this Python" if asks == "before" else "Working")
    kernel.ok("x = 1", "ask")
    gate.set()
    assert old_runs_ending(kernel) == "stopped"
    assert "answer-next" in kernel.ok("%agent next", "next").words
    assert kernel.value("'made' in globals()") is False


def test_other_cells_leave_a_background_question_open(kernel, model):
    model.script(tool("python", code="made = 1"))
    cell = start_in_background(kernel, "Run this Python")
    for cell_id in ("other", "other", None):
        kernel.ok("x = 1", cell_id)
    kernel.answer(cell, "allow")
    assert (old_runs_ending(kernel), kernel.value("made")) == ("done", 1)


# Settings and folders


def test_a_bad_time_limit_is_a_usage_error(kernel, model):
    for seconds in ("10m", "-1", "nan"):
        kernel.ok(f"%env AGENT_NOTEBOOK_CODE_SECONDS={seconds}")
        refusal = kernel.run("%agent --allow python go").stderr
        assert refusal.startswith("UsageError") and "AGENT_NOTEBOOK_CODE_SECONDS" in refusal
    assert model.requests == []
    model.script(tool("python", code="6 * 7"))
    kernel.ok("import os\nos.environ['AGENT_NOTEBOOK_CODE_SECONDS'] = ' 5 '")
    kernel.ok("%agent --allow python go")
    assert model.requests[-1].results == ["42"]


def test_a_rerun_remembers_earlier_cells_although_the_cli_cannot_write_its_log(start_kernel, model):
    # A file in the folder's place, because permissions do not hold for root.
    Path(os.environ["CLAUDE_CONFIG_DIR"], "projects").touch()
    kernel = start_kernel()
    for prompt, cell_id in [("first", "a"), ("draft", "b"), ("edited", "b")]:
        kernel.ok(f"%agent {prompt}", cell_id)
    assert remembered(model, "answer-first", "draft", "edited") == ["answer-first", "edited"]


# Proposed cells


def proposed(cell):
    assert {(payload["source"], payload["replace"]) for payload in cell.payload} == {("set_next_input", False)}
    return [payload["text"] for payload in reversed(cell.payload)]


@pytest.mark.parametrize(
    "source",
    ["%agent one\n%agent two", "from agent_notebook import Agent\nfor _ in range(2): Agent().run('go')"],
    ids=["one agent", "two agents"],
)
def test_the_proposals_of_two_runs_in_one_cell_both_arrive(start_kernel, model, source):
    kernel = start_kernel(page="vscode")
    model.script(tool("propose_cell", code="first()"), "One.", tool("propose_cell", code="second()"), "Two.")
    assert proposed(kernel.ok(source, "vscode-notebook-cell:/a.ipynb#W1")) == ["first()", "second()"]


def test_a_proposal_arrives_only_once(kernel, model):
    for cell_id, code in [("a", "first()"), ("a", "second()"), ("b", "third()")]:
        model.script(tool("propose_cell", code=code))
        assert proposed(kernel.ok("%agent --cache off go", cell_id)) == [code]
