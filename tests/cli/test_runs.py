"""The Python API, on the SDK's real CLI."""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

import pydantic
import pytest
from support.waiting import descendants, until

from agent_notebook import Agent, AgentError, StoppedError, Table
from agent_notebook.testing import structured, text, thinking, tool


def test_text_answer_and_tool_calls(agent, model):
    Path("a.csv").touch()
    model.script([thinking("hm"), text("Let me look."), tool("Glob", pattern="*.csv")], "One file.")
    run = agent.run("Any files?")
    assert (run.status, run.text, run.answer) == ("done", "Let me look.\n\nOne file.", "One file.")
    [call] = run.tool_calls
    assert (call.name, call.input, call.status, call.result) == ("Glob", {"pattern": "*.csv"}, "done", "a.csv")
    assert call.duration > 0
    assert run.usage["output_tokens"] == 100
    assert run.session_id


@pytest.mark.parametrize("prompt", ['explain {"a": 1}, $HOME and >>> 1+1', "/clear", "read @note.txt", "!ls"])
def test_the_prompt_goes_as_typed(agent, model, prompt):
    Path("note.txt").write_text("MARKER")
    agent.run(prompt)
    assert model.requests[0].prompt == prompt
    assert "MARKER" not in model.requests[0].text


def test_text_shows_while_the_model_waits(agent, model, gate):
    model.script(text("one two").held(gate, at=3))
    run = agent.start("count")
    until(lambda: run.text == "one")
    gate.set()
    assert run.wait().text == "one two"


def test_runs_share_a_process_and_a_change_of_options_keeps_the_conversation(agent, model):
    model.script("first answer", "second answer", structured([{"n": 1}]), "fourth answer")
    agent.run("first")
    processes = descendants(name="claude")
    agent.run("second")
    assert descendants(name="claude") == processes
    agent.run("third", schema="n: int", system_prompt="Be curt.", model="claude-sonnet-4-6")
    assert "Be curt." in model.requests[-1].text
    assert model.requests[-1].body["model"] == "claude-sonnet-4-6"
    agent.run("fourth")
    assert all(word in model.requests[-1].text for word in ("first answer", "second answer", "third"))
    assert "Be curt." not in model.requests[-1].text
    agent.reset()
    agent.run("fifth")
    assert "first answer" not in model.requests[-1].text


def test_each_run_has_its_own_cost_although_totals_are_cumulative(agent, model):
    look = tool("Glob", pattern="*")
    model.script("one request", look, "two requests", look, structured([]))
    costs = [agent.run("a").cost_usd, agent.run("b").cost_usd, agent.run("c", schema="n: int").cost_usd]
    assert costs[0] > 0
    assert costs == pytest.approx([costs[0], 2 * costs[0], 2 * costs[0]])
    assert agent.cost_usd == pytest.approx(sum(costs))


def test_stop_keeps_the_partial_text_and_the_conversation(agent, model, gate):
    model.script(text("A" * 40).held(gate), "BBB")
    run = agent.start("long")
    until(lambda: run.text == "A" * 20)
    run.stop()
    assert (run.status, run.text) == ("stopped", "A" * 20)
    with pytest.raises(StoppedError):
        run.wait()
    assert agent.run("next").text == "BBB"
    assert "A" * 20 in model.requests[-1].text


@pytest.mark.parametrize("warm", [False, True])
def test_stop_straight_after_start(agent, model, gate, warm):
    model.respond = lambda request: text("slow").held(gate) if request.prompt == "slow" else "quick"
    if warm:
        agent.run("warm up")
    run = agent.start("slow")
    run.stop()
    assert run.status == "stopped"
    assert agent.run("next").text == "quick"


def test_runs_of_one_agent_take_turns_and_agents_run_side_by_side(make_agent, model, gate):
    model.respond = lambda request: text(request.prompt.upper()).held(gate) if request.prompt == "held" else "free"
    one, other = make_agent(), make_agent()
    held, queued = one.start("held"), one.start("queued")
    assert other.run("beside").text == "free"
    assert (held.status, queued.status) == ("running", "running")
    gate.set()

    async def both():
        return [run.text for run in await asyncio.gather(held, queued)]

    assert asyncio.run(both()) == ["HELD", "free"]


def test_ten_thousand_rows_arrive_whole(agent, model):
    rows = [{"n": n, "name": f"a name that takes some room, number {n:060}"} for n in range(10_000)]
    model.script(structured(rows).paced(chunk=2000))
    run = agent.run("many", schema="n: int, name: str")
    assert isinstance(run.structured_output, Table)
    assert run.structured_output == rows
    assert run.tool_calls == []


def test_a_rejected_attempt_never_reaches_the_result(agent, model):
    model.script(structured([{"day": "soon"}]), structured([{"day": "2024-05-06"}]))
    assert agent.run("when", schema="day: date").to_polars()["day"].cast(str).to_list() == ["2024-05-06"]


@pytest.mark.parametrize(
    ("schema", "raw", "message"),
    [
        ("v: int", '{"rows": [{"v": 9007199254740993}]}', "too large to arrive exactly"),
        ({"type": "object"}, '{"v": 1e999}', "too large for a float"),
    ],
)
def test_numbers_that_javascript_would_change_are_errors(agent, model, schema, raw, message):
    model.script(structured(raw))
    with pytest.raises(AgentError, match=message) as caught:
        agent.run("big", schema=schema)
    assert caught.value.run.structured_output is None


class Tree(pydantic.BaseModel):
    code: str = pydantic.Field(pattern=r"(?P<letter>[a-z])", json_schema_extra={"x-unit": "none"})
    pair: tuple[int, str] = (0, "")
    link: pydantic.HttpUrl | None = None
    children: list["Tree"] = []


@pytest.mark.parametrize(
    ("schema", "answer", "expected"),
    [
        (Tree, {"code": "a", "children": [{"code": "b"}]}, Tree(code="a", children=[Tree(code="b")])),
        (list[int], [1, 2], [1, 2]),
        ({"$schema": "https://json-schema.org/draft/2020-12/schema", "enum": ["a", "b"]}, {"value": "b"}, "b"),
        ("'2': int, '1': int", [{"1": 1, "2": 2}], [{"2": 2, "1": 1}]),
    ],
)
def test_schemas_that_the_cli_would_refuse_as_they_stand(agent, model, schema, answer, expected):
    model.script(structured(answer))
    assert repr(agent.run("go", schema=schema).structured_output) == repr(expected)


def test_a_subagents_calls_nest_under_their_parent(agent, model):
    spawn = tool("Agent", description="Look", prompt="Find files", subagent_type="general-purpose")
    model.script(spawn, [text("Inner words."), tool("Glob", pattern="*")], "Found none.", "Nothing there.")
    run = agent.run("delegate", tools="agent, glob")
    [parent] = run.tool_calls
    assert [(child.name, child.status) for child in parent.children] == [("Glob", "done")]
    assert (parent.status, run.text) == ("done", "Nothing there.")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"modle": "x"}, "no option 'modle'. Did you mean 'model'?"),
        ({"tools": ["Raed"]}, "unknown tool 'Raed'. Did you mean 'Read'?"),
        ({"max_turns": 0}, "max_turns cannot be 0"),
        ({"cwd": "nowhere"}, "does not exist"),
        ({"system_prompt": "x" * 200_000}, "over 100,000 bytes"),
        ({"tools": "python"}, "namespace=globals()"),
        ({"inputs": ["gone"]}, "no variable 'gone'"),
        ({"prompt": " \n"}, "prompt is empty"),
        ({"prompt": "x" * 2_000_001}, "the limit is 2,000,000"),
    ],
)
def test_bad_input_is_refused_before_anything_is_spent(agent, model, options, message):
    with pytest.raises(ValueError) as caught:
        agent.run(**{"prompt": "go"} | options)
    assert message in str(caught.value)
    assert (model.requests, agent.runs) == ([], [])


def test_closing_or_dropping_an_agent_ends_its_process():
    with Agent() as agent:
        agent.run("go")
        assert descendants()
    assert descendants() == []
    Agent().run("go")
    until(lambda: not descendants())


def test_a_script_gets_streamed_plain_text(model, gate):
    model.script([text("one two\x1b[2J").held(gate, at=3), tool("Glob", pattern="*.x")], "End.")
    code = "from agent_notebook import Agent; Agent().run('go')"
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as script:
        assert script.stdout.read(3) == b"one"
        gate.set()
        out, errors = script.communicate()
    assert out.decode().startswith(" two\n[Listing] *.x (done)\nEnd.\n[Done | scripted model, not Claude")
    assert errors == b""


def test_terminal_ipython_streams_and_binds(model):
    model.script([text("Adding."), tool("python", code="x + 1")], structured([{"n": 3}]))
    Path("cells.ipy").write_text(
        "%load_ext agent_notebook\nx = 2\n%agent -o t --allow python --schema n:int go\nt.n[0]"
    )
    out = subprocess.run(
        [sys.executable, "-m", "IPython", "cells.ipy"], capture_output=True, text=True, check=True
    ).stdout
    assert "Adding.\n[python] x + 1 (done)\nn\n3\n(1 row; written by the model)" in out
    assert model.requests[-1].results == ["3"]


STREAMS = sorted(Path(os.environ["RECORDED_STREAMS"]).glob("*.sse")) if os.environ.get("RECORDED_STREAMS") else []

if STREAMS:

    @pytest.mark.parametrize("path", STREAMS, ids=lambda path: path.stem)
    def test_recorded_streams(agent, model, path):
        events = [json.loads(line[5:]) for line in path.read_text().splitlines() if line.startswith("data:")]
        said = "".join(event.get("delta", {}).get("text", "") for event in events)
        called = [event["content_block"]["name"] for event in events if "name" in event.get("content_block", ())]
        model.script(path.read_bytes())
        run = agent.run("go")
        assert "".join(said.split()) in "".join(run.text.split())
        assert [call.name for call in run.tool_calls] == called
        assert {call.status for call in run.tool_calls} <= {"done", "failed", "incomplete"}
