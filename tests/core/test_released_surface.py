"""What programs and notebooks may rely on. A later release may add to it, and may take nothing away."""

import dataclasses
import inspect
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import agent_notebook
from agent_notebook import Agent, AgentError, AgentWidget, Comparison, Run, Table, ToolCall, testing
from agent_notebook._ui.export.target import read_line
from agent_notebook._ui.magics.export import ExportMagics
from agent_notebook._ui.magics.flags import parse_compare_line, parse_line, parse_undo_line
from agent_notebook._ui.magics.magics import AgentMagics
from agent_notebook.testing import HttpError, ScriptedModel, spend_limit, structured, text, tool

ERRORS = ["ApprovalError", "CredentialsError", "LimitError", "ReplayError", "StoppedError"]
CLASSES = ["Agent", "AgentError", "AgentWidget", "Comparison", "Run", "Table", "ToolCall"]


def new_agent(
    *, functions=(), approve=None, namespace=None, context=True, cache=None, cache_dir=None, undo=True, **sdk
): ...
def run(self, prompt, *, inputs=None, schema=None, cells=None, display=True, **overrides): ...
def map_rows(
    self, frame, prompt, *, schema=None, concurrency=None, executor=None, inputs=None,  # was 4: see CHANGELOG.md
    sample=None, seed=0, explode=False, batch=False, display=True, **overrides,
): ...  # fmt: skip
def compare(
    self, frame, prompts, *, schema=None, truth=None, score=None, judge=None, models=None,
    repeats=1, sample=None, seed=0, **as_for_map,
): ...  # fmt: skip


SIGNATURES = {
    Agent: new_agent,
    Agent.run: run,
    Agent.start: run,
    Agent.map: map_rows,
    Agent.compare: compare,
    Agent.undo: lambda self, turns=1: 0,
    Run.add_done_callback: lambda self, fn: 0,
    AgentWidget.__init__: lambda self, subject, **traits: 0,
    AgentWidget.ask: lambda self, prompt, *, inputs=None, schema=None, cells=None, display=False, **overrides: 0,
    Table: lambda rows=(): 0,
    agent_notebook.load_ipython_extension: lambda shell: 0,
    agent_notebook.unload_ipython_extension: lambda shell: 0,
    **dict.fromkeys([Agent.reset, Agent.close, Agent.__enter__], lambda self: 0),
    **dict.fromkeys([Run.wait, Run.stop, Run.to_pandas, Run.to_polars, Run.__await__], lambda self: 0),
    **dict.fromkeys([AgentWidget.retry, AgentWidget.stop, Table.to_pandas, Table.to_polars], lambda self: 0),
}
PROPERTIES = {
    Agent: "runs cost_usd",
    Run: "status text answer tool_calls structured_output changes code usage cost_usd session_id replayed error",
}
FLAGS_OF_BOTH = [
    *("-o x", "--out x", "--schema n:int", "-i x", "--input x", "-i x:all", "--model m"),
    *("--system s", "--append-system s"),
    *(f"--effort {level}" for level in ("low", "medium", "high", "xhigh", "max")),
    *(f"--cache {mode}" for mode in ("auto", "update", "refresh", "only", "off")),
    *("--max-turns 1", "--max-budget-usd 1", "--tools Read,Glob", "--tools none", "--allow Read", "--using x"),
    *("--no-raise-error", "--concurrency 1", "--limit 1", "--sample 1", "--seed 1"),
]
AGENT_FLAGS = [
    *("--cells 1", "--cells all", "--no-context", "--new", "--continue"),
    *("--bg", "--map x", "--batch", "--explode"),
]
COMPARE_FLAGS = ["--truth c", "--truth f=c --truth g=d", "--score x", "--judge t", "--model a --model b", "--repeats 2"]
CONFIG = {
    **dict.fromkeys(["model", "effort", "system", "max_turns", "max_budget_usd", "tools", "allow", "cache"]),
    **{"backend": "pandas", "confirm_usd": 5.0, "options": {}},
}
COMPARISON_COLUMNS = {
    "summary": "prompt model n score low high failed cost_usd seconds consistency diff diff_low diff_high p",
    "rows": "row prompt model repeat answer truth score error cost_usd seconds",
    "disagreements": "text label first second",
}


def test_names():
    assert {*CLASSES, *ERRORS} <= set(agent_notebook.__all__)
    assert all(issubclass(getattr(agent_notebook, name), AgentError) for name in ERRORS)
    assert (AgentError().run, AgentError().frame, AgentError().comparison) == (None, None, None)
    assert issubclass(Table, list)
    fields = [field.name for field in dataclasses.fields(ToolCall)]
    assert fields[:7] == ["id", "name", "input", "result", "status", "duration", "children"]
    for owner, names in PROPERTIES.items():
        assert all(isinstance(getattr(owner, name), property) for name in names.split())


@pytest.mark.parametrize("function", SIGNATURES, ids=lambda function: function.__qualname__)
def test_signatures(function):
    def parameters(of):
        listed = inspect.signature(of).parameters.values()
        return {"**" if p.kind is p.VAR_KEYWORD else p.name: (p.kind, p.default) for p in listed}

    released, now = parameters(SIGNATURES[function]), parameters(function)
    assert released.items() <= now.items()
    positional = [name for name, (kind, _) in released.items() if kind is inspect.Parameter.POSITIONAL_OR_KEYWORD]
    assert list(now)[: len(positional)] == positional
    assert all(name == "**" or now[name][1] is not inspect.Parameter.empty for name in now.keys() - released.keys())


def test_arguments_that_no_signature_names(make_agent):
    make_agent(system_prompt="s", effort="low", max_turns=1, fallback_model="haiku", permission_mode="default", env={})
    make_agent(mcp_servers={}, hooks={}, agents={}, disallowed_tools=["Bash"], setting_sources=["project"])
    make_agent(sandbox={"enabled": True}, settings='{"skipWebFetchPreflight": true}')
    agent = make_agent(append_system="Be brief.", model="sonnet", max_budget_usd=0.5, tools=[], allowed_tools=[])
    overrides = {"limit": 1, "confirm_usd": None, "rewind": False, "append_system": "In French.", "cache": "update"}
    assert agent.map([], "{value}", display=False, **overrides).empty


def test_the_columns_of_a_map(agent, model):
    model.script("Fine.", structured({"n": 1}))
    assert list(agent.map(["a"], "{value}", display=False)) == ["value", "answer", "agent_error"]
    assert list(agent.map(["a"], "{value}", schema="n: int", display=False)) == ["value", "n", "agent_error"]


def test_a_comparison(agent, model):
    frame, prompts = pd.DataFrame({"text": ["a"], "label": ["yes"]}), {"first": "1 {text}", "second": "2 {text}"}
    model.respond = lambda request: "yes" if request.prompt.startswith("1") else "no"
    as_for_map = {"concurrency": 2, "executor": None, "inputs": None, "limit": 1, "confirm_usd": None, "display": False}
    trial = agent.compare(frame, prompts, truth="label", **as_for_map)
    assert isinstance(trial, Comparison)
    for name, columns in COMPARISON_COLUMNS.items():
        assert set(columns.split()) <= set(getattr(trial, name))
    assert list(agent.map(frame, display=False, **trial.best)["answer"]) == ["yes"]
    model.respond = lambda request: structured({"reason": "It is.", "score": 1})  # the variants replay
    judged = agent.compare(frame, prompts, judge="Is it yes?", **as_for_map)
    assert "judge_cost_usd" in judged.summary
    assert {"judge_reason", "judge_cost_usd"} <= set(judged.rows)


def test_a_change_and_its_undo(make_agent, model):
    model.script(tool("python", code="x = 2"), "Done.")
    agent = make_agent(namespace=(namespace := {"x": 1}), allowed_tools=["python"])
    [change] = agent.run("go", display=False).changes
    assert (change.name, type(change.summary), change.undoable) == ("x", str, True)
    agent.undo(turns=1)
    assert namespace["x"] == 1


@pytest.mark.parametrize("typed", FLAGS_OF_BOTH + AGENT_FLAGS)
def test_flags(typed):
    flags, prompt = parse_line(f"{typed} the prompt")
    assert (len(flags), prompt) == (1, "the prompt")


def test_the_lines_of_the_other_magics():
    for typed in FLAGS_OF_BOTH + COMPARE_FLAGS:
        flags, frame = parse_compare_line(f"reviews {typed}")
        assert (len(flags), frame) == (1, "reviews"), typed
    assert [parse_undo_line(line) for line in ("", "3 --using x")] == [({}, 1), ({"using": "x"}, 3)]
    for line, overwrite in {"plain.ipynb": False, "'plain' --overwrite": True}.items():
        path, overwrites = read_line(line)
        assert (path.resolve(), overwrites) == (Path("plain.ipynb").resolve(), overwrite)


def test_magics_and_config_names():
    defaults = {name: trait.default() for name, trait in AgentMagics.class_own_traits(config=True).items()}
    assert {name: defaults[name] for name in CONFIG} == CONFIG
    assert {"agent", "agent_status", "agent_undo"} <= AgentMagics.magics["line"].keys()
    assert {"agent", "agent_compare"} <= AgentMagics.magics["cell"].keys()
    assert "agent_export" in ExportMagics.magics["line"]


def test_the_scripted_model():
    """The docs call it provisional, so a change here needs only a line in the changelog."""
    replies = [text("a").ending("max_tokens"), text("a").ending("refusal", category="bio"), tool("Glob", pattern="*")]
    with ScriptedModel(count_tokens=True) as model:
        model.script(replies, [], HttpError(429, "Slow down", retry_after=2), spend_limit(), spend_limit("user"))
        assert (model.requests, model.refused) == ([], [])
    assert "usage" in inspect.signature(testing.Request).parameters
    with pytest.raises(HttpError):
        testing.check_request(body={"model": "claude-sonnet-4-6", "max_tokens": 1, "messages": []})
    with pytest.raises(HttpError):
        testing.check_tools(tools=[{"name": "t", "input_schema": {"type": "object", "properties": {"unit price": {}}}}])


@pytest.mark.parametrize("name", ["AGENT_NOTEBOOK_CODE_SECONDS", "AGENT_NOTEBOOK_UNDO_MB"])
def test_numbers_from_the_environment_are_read(monkeypatch, make_agent, name):
    """tests/cli/test_permissions.py and test_undo.py hold them to their meanings."""
    monkeypatch.setenv(name, "plenty")
    with pytest.raises(ValueError, match=name):
        make_agent(namespace={}).run("go")


def test_environment_variables():
    environ = os.environ | {"AGENT_NOTEBOOK_ALLOW": "bash", "AGENT_NOTEBOOK_CACHE": "only"}
    command = [sys.executable, "-m", "IPython", "--ext", "agent_notebook", "-c", "_agent.runs\n%agent_status"]
    status = " ".join(subprocess.check_output(command, env=environ, text=True).split())
    assert "Allowed Bash Cache only" in status
