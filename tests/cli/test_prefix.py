"""The start of a request stays the same where it can, and thinking is sent back exactly where it is still valid."""

import os
import shutil
from pathlib import Path

import pytest
from support.waiting import until

from agent_notebook.testing import note, structured, text, thinking, tool


@pytest.fixture(autouse=True)
def thinks_about_each_prompt(model):
    def respond(request):
        answer = structured([{"n": 1}]) if "StructuredOutput" in request.tools else text("Yes.")
        return [note(request.prompt), answer]

    model.respond = respond


def thoughts(request):
    """Reasoning comes with no text, and a note with its own."""
    replies = [message["content"] for message in request.body["messages"] if message["role"] == "assistant"]
    return [block["thinking"] for reply in replies for block in reply if block["type"] == "thinking"]


def reads_all_of(later, earlier):
    return later.usage["cache_read_input_tokens"] == sum(earlier.usage.values())


def test_plain_and_schema_turns_each_keep_their_own_cache_and_thinking(agent, model):
    for prompt, schema in [("a", None), ("b", "n: int"), ("c", None), ("d", "n: int"), ("e", None)]:
        agent.run(prompt, schema=schema)
    a, b, c, d, e = model.requests
    assert [thoughts(request) for request in (b, c, d, e)] == [[], ["a"], ["b"], ["a", "c"]]
    assert reads_all_of(c, a) and reads_all_of(d, b) and reads_all_of(e, c)
    assert b.usage["cache_read_input_tokens"] == 0


@pytest.mark.parametrize("change", [{"max_budget_usd": 5}, {"effort": "low"}, {"allowed_tools": "Bash"}], ids=str)
def test_a_new_process_carries_on_with_the_same_start(agent, model, change):
    Path("a.txt").write_text("words")
    model.script([thinking("look"), text("Looking."), tool("Read", file_path="a.txt"), tool("Glob", pattern="*")])
    agent.run("a"), agent.run("b", **change)
    assert thoughts(model.requests[-1]) == ["", "a"]
    assert reads_all_of(model.requests[-1], model.requests[-2])


@pytest.mark.parametrize("change", [{"system_prompt": "Be brief."}, {"tools": ["Read"]}, {"model": "sonnet"}], ids=str)
def test_thinking_from_another_start_is_left_out(agent, model, change):
    agent.run("a"), agent.run("b", **change), agent.run("c")
    assert [thoughts(request) for request in model.requests] == [[], [], ["a"]]
    first, _, last = (request.body for request in model.requests)
    assert all(first[part] == last[part] for part in ("model", "tools", "system"))


def test_a_named_model_keeps_its_thinking_in_a_new_process(make_agent, model):
    agent = make_agent(model="sonnet")
    agent.run("a"), agent.run("b", max_turns=9)
    assert thoughts(model.requests[-1]) == ["a"]


def test_a_new_process_after_a_fallback_to_another_model(agent, model):
    agent.run("a")
    usual, respond = model.requests[0].body["model"], model.respond
    refusal = [thinking("no"), text("Half").ending("refusal", category="bio")]
    model.respond = lambda request: refusal if request.body["model"] == usual else respond(request)
    agent.run("b")
    assert model.requests[-1].body["model"] != usual
    model.respond = respond
    agent.run("c"), agent.run("d", max_turns=9), agent.run("e", max_turns=8)
    assert thoughts(model.requests[-1])[-1] == "d"


def test_a_stopped_turn(agent, model, gate):
    agent.run("a")
    model.script([thinking("b"), text("Half of this is sent.").held(gate)])
    run = agent.start("b")
    until(lambda: "Half" in run.text)
    run.stop()
    agent.run("c"), agent.run("d", max_turns=9)
    assert thoughts(model.requests[-1]) == [*thoughts(model.requests[-2]), "c"]
    assert reads_all_of(model.requests[-1], model.requests[-2])


def test_a_rewind(kernel, model):
    for cell, prompt in [("1", "a"), ("2", "b"), ("2", "c")]:
        kernel.ok(f"%%agent --no-context\n{prompt}", cell_id=cell)
    assert thoughts(model.requests[-1]) == ["a"]
    assert reads_all_of(model.requests[-1], model.requests[0])


def test_a_live_turn_after_a_replay(make_agent, model, monkeypatch):
    def replay_and_ask(prompt):
        with make_agent(cache="auto") as agent:
            assert agent.run("a").replayed and agent.run("b").replayed
            agent.run(prompt)
        return model.requests[-1]

    Path("a.txt").write_text("words")
    model.script([thinking("look"), tool("Read", file_path="a.txt")])
    with make_agent(cache="auto") as agent:
        agent.run("a"), agent.run("b")
    original, here = model.requests[-1], replay_and_ask("here")
    assert thoughts(here) == ["", "a", "b"]
    assert reads_all_of(here, original)

    for log in Path(os.environ["JUPYTER_DATA_DIR"], "agent_notebook", "logs").iterdir():
        log.write_text("[1]")
    damaged = replay_and_ask("with a damaged log")
    monkeypatch.chdir(shutil.move(Path.cwd(), Path.cwd().with_name("moved")))
    for request in (damaged, replay_and_ask("elsewhere")):
        assert (thoughts(request), request.text.count('"Yes."')) == ([], 2)
        assert request.usage["cache_read_input_tokens"] > 0  # the tools and the system prompt
