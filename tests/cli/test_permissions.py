import builtins
import json
import os
import re
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pydantic
import pytest
from claude_agent_sdk import AgentDefinition, HookMatcher, create_sdk_mcp_server
from claude_agent_sdk import tool as sdk_tool
from support.engines import on_the_cli

from agent_notebook import ApprovalError
from agent_notebook.testing import tool


@pytest.fixture(autouse=True)
def files():
    Path("keys").mkdir()
    for name in (".env", "keys/Server.PEM", "openai_key.txt", ".env_prod", "../outside.txt"):
        Path(name).write_text("KEY=MARKER")
    Path("notes.txt").write_text("KEY=plain")
    Path("innocent.txt").symlink_to(".env")
    Path("door").symlink_to("..")


HELD_BACK = [
    ("Bash", {"command": "cat .env"}),
    ("Write", {"file_path": "new.txt", "content": "x"}),
    ("WebFetch", {"url": "https://docs.example.invalid/", "prompt": "read"}),
    ("WebSearch", {"query": "anything"}),
    ("Read", {"file_path": ".env"}),
    ("Read", {"file_path": "innocent.txt"}),
    ("Read", {"file_path": "keys/../keys/Server.PEM"}),
    ("Read", {"file_path": "door/outside.txt"}),
    ("Grep", {"pattern": "KEY", "path": ".env", "output_mode": "content"}),
    ("Grep", {"pattern": "KEY", "glob": "**/*.pem", "output_mode": "content"}),
    ("Grep", {"pattern": "KEY", "path": "..", "output_mode": "content"}),
    ("Glob", {"pattern": "*", "path": ".."}),
    ("python", {"code": "open('new.txt', 'w')"}),
]


@pytest.mark.parametrize(("name", "arguments"), HELD_BACK)
def test_where_nobody_can_approve_the_run_fails_and_names_allow(make_agent, model, name, arguments):
    model.script(tool(name, **arguments))
    with pytest.raises(ApprovalError, match=f"--allow {name}") as caught:
        make_agent(namespace={}).run("go")
    assert [call.status for call in caught.value.run.tool_calls] == ["denied"]
    assert len(model.requests) == 1
    assert not Path("new.txt").exists()


@pytest.mark.parametrize("glob", [{}, {"glob": "*"}, {"glob": "*.{txt,P?M}"}, {"glob": ".e*,*.txt"}])
def test_a_search_of_the_folder_leaves_secrets_out(agent, model, glob):
    model.script(tool("Grep", pattern="KEY", output_mode="content", **glob))
    assert agent.run("go").tool_calls[0].result == "notes.txt:1:KEY=plain"


def test_an_allowed_command_runs_and_its_failure_shows(agent, model):
    model.script(tool("Bash", command="cat no_such_file"))
    [call] = agent.run("go", allowed_tools=["bash"]).tool_calls
    assert call.status == "failed"
    assert "No such file" in call.result


def test_allow_holds_for_one_run_only(agent, model):
    model.script(tool("Read", file_path=".env"), "read", tool("Bash", command="ls"))
    assert "MARKER" in agent.run("go", allowed_tools="Read,Bash").tool_calls[0].result
    with pytest.raises(ApprovalError):
        agent.run("again")


def test_a_rule_allows_one_command_and_nothing_chained_to_it(make_agent, model):
    model.script(tool("Bash", command="echo hi"), "ok", tool("Bash", command="echo hi; cat .env"))
    agent = make_agent(allowed_tools="Bash(echo:*)")
    assert agent.run("go").tool_calls[0].result == "hi"
    with pytest.raises(ApprovalError):
        agent.run("again")


def test_a_tool_outside_the_list_is_not_offered(agent, model):
    model.script(tool("Write", file_path="new.txt", content="x"))
    run = agent.run("go", tools=["Read"], allowed_tools=["Write"])
    assert model.requests[0].tools == ["Read"]
    assert run.tool_calls[0].status == "failed"
    assert not Path("new.txt").exists()


def test_the_folders_settings_load_only_on_opt_in(agent):
    Path(".claude").mkdir()
    hook = {"hooks": [{"type": "command", "command": "touch hook-ran"}]}
    Path(".claude/settings.json").write_text(json.dumps({"hooks": {"SessionStart": [hook]}}))
    Path(".mcp.json").write_text(json.dumps({"mcpServers": {"s": {"command": "touch", "args": ["mcp-ran"]}}}))
    before = sorted(Path().glob("*")), os.listdir(".claude")
    agent.run("go")
    assert (sorted(Path().glob("*")), os.listdir(".claude")) == before
    agent.run("go", setting_sources=["project"])
    assert Path("hook-ran").exists()
    assert Path("mcp-ran").exists()


@on_the_cli
def test_claude_codes_memory_of_the_folder_is_sent_only_on_opt_in(make_agent, model):
    project = re.sub(r"[^a-zA-Z0-9]", "-", os.getcwd())
    memory = Path(os.environ["CLAUDE_CONFIG_DIR"], "projects", project, "memory")
    memory.mkdir(parents=True)
    (memory / "MEMORY.md").write_text("The merger is in May.")
    make_agent().run("go")
    make_agent().map(["row"], "go {value}")
    make_agent(setting_sources=["project"]).run("go")
    assert ["merger" in request.text for request in model.requests] == [False, False, True]


def test_approve_decides_call_by_call(make_agent, model):
    model.script([tool("Bash", command="touch yes"), tool("Bash", command="touch no")])
    run = make_agent(approve=lambda call: "yes" in call.input["command"]).run("go")
    assert [call.status for call in run.tool_calls] == ["done", "denied"]
    assert (Path("yes").exists(), Path("no").exists()) == (True, False)


@pytest.mark.parametrize("approve", [lambda call: 1 / 0, lambda call: "no"])
def test_a_broken_approve_allows_nothing(make_agent, model, approve):
    model.script(tool("Bash", command="touch made"))
    with pytest.raises(ApprovalError, match="approve function failed"):
        make_agent(approve=approve).run("go")
    assert not Path("made").exists()


def test_functions_become_tools(make_agent, model):
    def scale(value: float, /, copy: int = 2) -> dict:
        """Multiply a value."""
        return {"scaled": value * copy}

    async def shout(word: str) -> str:
        """Say it loudly."""
        return word.upper() if word else 1 / 0

    calls = [("scale", {"value": 1.5}), ("shout", {"word": "a"}), ("shout", {"word": ""}), ("scale", {"value": "x"})]
    model.script([tool(f"mcp__functions__{name}", **arguments) for name, arguments in calls])
    run = make_agent(functions=[scale, shout]).run("go")
    assert "Multiply a value." in model.requests[0].text
    assert [(call.name, call.status) for call in run.tool_calls] == [
        *[("scale", "done"), ("shout", "done"), ("shout", "failed"), ("scale", "failed")]
    ]
    assert [call.result for call in run.tool_calls[:2]] == ['{"scaled":3.0}', "A"]
    assert "ZeroDivisionError" in run.tool_calls[2].result


def test_mcp_servers_hooks_and_subagents_pass_through(make_agent, model):
    seen = []

    @sdk_tool("ping", "Answer pong", {})
    async def ping(arguments):
        return {"content": [{"type": "text", "text": "pong"}]}

    async def watch(event, call_id, context):
        seen.append(event["tool_name"])
        return {}

    agent = make_agent(
        mcp_servers={"own": create_sdk_mcp_server("own", tools=[ping])},
        hooks={"PreToolUse": [HookMatcher(hooks=[watch])]},
        agents={"proofreader": AgentDefinition("Checks spelling", "Check it.")},
    )
    model.script(tool("mcp__own__ping"), "ok", tool("mcp__own__ping"))
    assert agent.run("go", allowed_tools=["mcp__own__ping"]).tool_calls[0].result == "pong"
    assert seen == ["mcp__own__ping"]
    assert "Checks spelling" in model.requests[0].text
    with pytest.raises(ApprovalError):
        agent.run("again")


def test_unattended_code_has_a_time_limit(make_agent, model, monkeypatch):
    monkeypatch.setenv("AGENT_NOTEBOOK_CODE_SECONDS", "0.3")
    model.script(tool("python", code="while True: pass"), "It hung.")
    run = make_agent(namespace={}, allowed_tools="python").run("go")
    assert (run.tool_calls[0].status, run.answer) == ("failed", "It hung.")
    assert "stopped after 0.3 s" in run.tool_calls[0].result


def test_one_extra_folder_opens_that_folder_only(make_agent, model):
    Path("../extra").mkdir()
    model.script(tool("Glob", pattern="*", path="../extra"), tool("Read", file_path="../outside.txt"))
    with pytest.raises(ApprovalError, match="Read needs approval"):
        make_agent(add_dirs=str(Path("../extra").resolve())).run("go")


def test_functions_keep_their_own_defaults(make_agent, model):
    store = []

    def note(into: list = store, times: int = pydantic.Field(3, description="How often")) -> None:
        into.append(times)

    model.script(tool("mcp__functions__note"))
    make_agent(functions=note).run("go")
    assert store == [3]
    assert "How often" in model.requests[0].text


def test_agents_on_several_threads_leave_input_and_output_as_they_were(make_agent, model):
    both_inside, first_done = threading.Barrier(2), threading.Event()

    def work(first: bool) -> None:
        both_inside.wait(30)
        assert first or first_done.wait(30)
        print(first)

    def ask(first):
        run = make_agent(functions=[work]).run(str(first), display=False)
        first_done.set()
        return run.tool_calls[0].result

    model.respond = lambda r: "ok" if r.results else tool("mcp__functions__work", first=r.prompt == "True")
    before = builtins.input, sys.stdin, sys.stdout.write
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(ask, [True, False])) == ["True\nnull", "False\nnull"]
    assert (builtins.input, sys.stdin, sys.stdout.write) == before
