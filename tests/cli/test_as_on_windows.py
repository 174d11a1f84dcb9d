"""Our own choices for Windows. Only the name of the system is feigned: the CLI is the one for this machine."""

import platform
from pathlib import Path

import pytest
from support.status import status

from agent_notebook import AgentError
from agent_notebook._core.tools.catalog import tool_named
from agent_notebook._core.tools.tool import ASK, LEAVE_TO_CLI, Scope


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Windows")


def test_elsewhere_there_is_no_powershell():
    assert "PowerShell" not in status()["Tools"]


@pytest.mark.parametrize(
    ("options", "offered"),
    [
        ({}, True),
        ({"tools": "bash"}, True),
        ({"tools": "Read"}, False),
        ({"disallowed_tools": "bash"}, False),
        ({"disallowed_tools": "Bash(rm *)"}, False),
    ],
)
def test_powershell_goes_with_bash(windows, options, offered):
    assert ("PowerShell" in status(**options)["Tools"]) == offered


@pytest.mark.parametrize(
    ("command", "screening"),
    [
        (r"get-childitem .\data", LEAVE_TO_CLI),
        ("Get-Content .env", ASK),
        *((f"Get-ChildItem a{rest}", ASK) for rest in ("; cat b", " | cat", " $(cat b)", " (cat b)", " @b", "\u2028b")),
    ],
)
def test_a_rule_allows_a_single_command(command, screening):
    scope = Scope(Path.cwd(), allowed=("PowerShell(Get-ChildItem *)",))
    assert tool_named("PowerShell").screen({"command": command}, scope) == screening


def test_a_secret_is_seen_in_a_windows_path():
    assert tool_named("PowerShell").touches_secrets({"command": r"type keys\ID_RSA"}, Scope(Path.cwd()))


@pytest.mark.parametrize("system_prompt", ["x" * 33_000, '"' * 17_000, "😀" * 17_000], ids=["plain", "quotes", "emoji"])
def test_what_cannot_fit_is_refused(windows, model, make_agent, system_prompt):
    with pytest.raises(AgentError, match=r"Windows has room for .* shorten the system prompt"):
        make_agent(system_prompt=system_prompt).run("go")
    assert not model.requests


def test_the_schema_counts_and_the_next_run_works(windows, model, make_agent):
    agent = make_agent(system_prompt="x" * 15_000)
    schema = {"type": "object", "properties": {"a": {"type": "string", "description": "y" * 20_000}}}
    with pytest.raises(AgentError, match="shorten the json schema"):
        agent.run("go", schema=schema)
    model.script("fits")
    assert agent.run("go").text == "fits"
