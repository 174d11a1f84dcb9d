"""The model has each variable's present outline, and is sent none twice."""

import pytest

from agent_notebook import AgentError
from agent_notebook.testing import HttpError, tool


def times(model, line):
    return model.requests[-1].text.count(f"\\n{line}\\n")


def test_through_changes_undo_no_context_and_reset(make_agent, model):
    namespace = {"a": 1, "b": 1}
    agent = make_agent(namespace=namespace)
    agent.run("one")
    agent.run("two")
    assert times(model, "a: int") == 1
    namespace["a"] = 1.5
    del namespace["b"]
    agent.run("three", context=False)
    assert (times(model, "a: float"), times(model, "Deleted variables: b")) == (0, 0)
    agent.run("four")
    agent.undo()
    agent.run("five")
    assert (times(model, "a: float"), times(model, "Deleted variables: b")) == (1, 1)
    agent.reset()
    agent.run("six")
    assert (times(model, "a: float"), times(model, "Deleted variables: b")) == (1, 0)


def test_after_a_prompt_that_got_nowhere_and_after_compaction(make_agent, model):
    agent = make_agent(namespace={"a": 1})
    echo, model.respond = model.respond, lambda request: HttpError(400, "No.")
    with pytest.raises(AgentError):
        agent.run("lost")
    model.respond = echo
    agent.run("one")
    assert times(model, "a: int") == 1
    model.respond = lambda request: "the-summary"
    agent.run("/compact", verbatim_prompts=False)
    model.respond = echo
    for prompt in ("two", "three"):
        agent.run(prompt)
        assert "the-summary" in model.requests[-1].text
        assert times(model, "a: int") == 1


def test_after_a_replayed_turn(make_agent, model):
    make_agent(namespace={"a": 1, "b": 1, "c": 1}, cache="auto").run("one")
    agent = make_agent(namespace={"a": 1, "b": 1.5}, cache="auto")
    agent.run("one")
    agent.run("two")
    assert len(model.requests) == 2
    assert [times(model, line) for line in ("a: int", "b: float", "Deleted variables: c")] == [1, 1, 1]


def test_what_the_agent_changed_and_the_user_put_back_is_news(make_agent, model):
    namespace = {"a": 1, "b": 1}
    agent = make_agent(namespace=namespace, allowed_tools=["python"])
    model.script(tool("python", code="a = str(b); made = 1"))
    agent.run("one")
    namespace["a"] = 1
    del namespace["made"]
    agent.run("two")
    assert [times(model, line) for line in ("a: int", "b: int", "Deleted variables: made")] == [2, 1, 1]


def test_after_the_clis_own_clear(make_agent, model):
    agent = make_agent(namespace={"a": 1}, verbatim_prompts=False)
    for prompt in ("first-prompt", "/clear", "two"):
        agent.run(prompt)
    assert "first-prompt" not in model.requests[-1].text
    assert times(model, "a: int") == 1


def test_in_the_turn_where_the_cli_compacts_by_itself(make_agent, model):
    model.count_tokens, model.respond = True, lambda request: "Yes."
    agent = make_agent(namespace={"a": 1}, env={"CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": "3"})
    for prompt in ("first-prompt", "word " * 50_000, "three"):
        agent.run(prompt)
    assert "first-prompt" not in model.requests[-1].text
    assert times(model, "a: int") == 1
