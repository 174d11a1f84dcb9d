"""What programs and notebooks may rely on. A later release may add to it, and may take nothing away."""

import dataclasses
import inspect
import os
import subprocess
import sys

import pytest

import agent_notebook
from agent_notebook import Agent, AgentError, AgentWidget, Run, Table, ToolCall
from agent_notebook._magic.flags import parse_line
from agent_notebook._magic.magics import AgentMagics

ERRORS = ["ApprovalError", "CredentialsError", "LimitError", "ReplayError", "StoppedError"]
SIGNATURES = {
    Agent: lambda *, functions=(), approve=None, namespace=None, context=True, cache="off", cache_dir=None, **sdk: 0,
    Agent.run: lambda self, prompt, *, inputs=None, schema=None, display=True, **overrides: 0,
    Agent.start: lambda self, prompt, *, inputs=None, schema=None, display=True, **overrides: 0,
    Agent.map: lambda self, frame, prompt, *, schema=None, concurrency=4, executor=None, display=True, **overrides: 0,
    AgentWidget.__init__: lambda self, subject, **traits: 0,
    AgentWidget.ask: lambda self, prompt: 0,
    Table: lambda rows=(): 0,
    agent_notebook.load_ipython_extension: lambda shell: 0,
    agent_notebook.unload_ipython_extension: lambda shell: 0,
    **dict.fromkeys([Agent.reset, Agent.close, Agent.__enter__], lambda self: 0),
    **dict.fromkeys([Run.wait, Run.stop, Run.to_pandas, Run.to_polars, Run.__await__], lambda self: 0),
    **dict.fromkeys([AgentWidget.retry, AgentWidget.stop, Table.to_pandas, Table.to_polars], lambda self: 0),
}
PROPERTIES = {
    Agent: "runs cost_usd",
    Run: "status text answer tool_calls structured_output code usage cost_usd session_id replayed error",
}
FLAGS = [
    *("-o x", "--out x", "--schema n:int", "-i x", "--input x", "--no-context", "--model m", "--system s"),
    *(f"--effort {level}" for level in ("low", "medium", "high", "xhigh", "max")),
    *(f"--cache {mode}" for mode in ("auto", "refresh", "only", "off")),
    *("--max-turns 1", "--max-budget-usd 1", "--tools Read", "--allow Read", "--new", "--continue", "--using x"),
    *("--bg", "--no-raise-error", "--map x", "--concurrency 1", "--limit 1"),
]
CONFIG = {
    **dict.fromkeys(["model", "effort", "system", "max_turns", "max_budget_usd", "tools", "allow", "cache"]),
    **{"backend": "pandas", "confirm_usd": 5.0, "options": {}},
}


def test_names():
    assert {"Agent", "AgentError", "AgentWidget", "Run", "Table", "ToolCall", *ERRORS} <= set(agent_notebook.__all__)
    assert all(issubclass(getattr(agent_notebook, name), AgentError) for name in ERRORS)
    assert (AgentError().run, AgentError().frame, issubclass(Table, list)) == (None, None, True)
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


def test_overrides_that_no_signature_names(agent):
    assert agent.map([], "{value}", limit=1, confirm_usd=None, rewind=False, display=False).empty


@pytest.mark.parametrize("typed", FLAGS)
def test_flags(typed):
    flags, prompt = parse_line(f"{typed} the prompt")
    assert (len(flags), prompt) == (1, "the prompt")


def test_magics_and_config_names():
    defaults = {name: trait.default() for name, trait in AgentMagics.class_own_traits(config=True).items()}
    assert {name: defaults[name] for name in CONFIG} == CONFIG
    assert {"agent", "agent_status"} <= AgentMagics.magics["line"].keys()
    assert "agent" in AgentMagics.magics["cell"]


def test_environment_variables():
    """tests/cli/test_permissions.py holds AGENT_NOTEBOOK_CODE_SECONDS to its meaning."""
    environ = os.environ | {"AGENT_NOTEBOOK_ALLOW": "bash", "AGENT_NOTEBOOK_CACHE": "only"}
    command = [sys.executable, "-m", "IPython", "--ext", "agent_notebook", "-c", "%agent_status"]
    status = " ".join(subprocess.check_output(command, env=environ, text=True).split())
    assert "Allowed Bash Cache only" in status
