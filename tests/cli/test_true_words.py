"""Notes between tool calls are text, and what went wrong is said once, in our own words."""

import pytest
from support.engines import on_both_engines

from agent_notebook import AgentError, LimitError
from agent_notebook.testing import HttpError, note, structured, text, thinking, tool

NOTE = "There is no file here. That is odd. I will look for other kinds."
LOOK = tool("Glob", pattern="*")
ROWS = [{"n": n} for n in range(20)]


def test_a_note_is_text_live_and_replayed_and_goes_back_as_thinking(make_agent, model, capsys):
    model.script([text("First."), LOOK], [thinking("SECRET"), note(NOTE), LOOK], [note("Stray."), text("None.")])
    run = make_agent(cache="auto").run("go")
    assert model.requests[0].body["thinking"] == {"type": "adaptive", "display": "updates"}
    assert (run.text, run.answer) == (f"First.\n\n{NOTE}\n\nNone.", "None.")
    assert capsys.readouterr().out.count(NOTE) == 1
    assert f'"thinking": "{NOTE}"' in model.requests[-1].text
    assert make_agent(cache="only").run("go").text == run.text


@pytest.mark.parametrize(
    "options",
    [
        {"thinking": {"type": "adaptive", "display": "summarized"}},
        {"settings": '{"showThinkingSummaries": true}'},
        {"model": "local"},
    ],
    ids=["summaries", "settings", "local"],
)
def test_reasoning_is_never_taken_for_a_note(make_agent, model, options):
    model.script([thinking("Reasoning."), LOOK], "None.")
    assert make_agent(**options).run("go").text == "None."


def test_a_table_past_the_output_limit_fails_at_once_for_that_reason(agent, model, gate, capsys):
    model.script(structured(ROWS).broken("max_tokens"))
    model.respond = lambda request: structured(ROWS).held(gate, at=0)
    with pytest.raises(LimitError, match=r"^The reply passed the model's output limit") as caught:
        agent.run("go", schema="n: int")
    assert len(model.requests) <= 2  # the CLI may have begun another, which is stopped before it writes
    assert caught.value.run.cost_usd > 0
    assert "sent back" not in capsys.readouterr().out
    model.respond = lambda request: structured(ROWS[:2])
    assert len(agent.run("fewer", schema="n: int").to_pandas()) == 2


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ('{"rows": [{"n": }', r"were not valid JSON\. Run again"),
        ([{"n": "x"}], r"did not fit the schema \(/rows/0/n: must be integer"),
    ],
    ids=["json", "schema"],
)
def test_answers_that_never_pass_are_blamed_on_what_they_lack(agent, model, answer, words):
    model.respond = lambda request: structured(answer)
    with pytest.raises(AgentError, match=f"^The model's answers {words}"):
        agent.run("go", schema="n: int")


def test_a_failed_subagent_is_one_line(make_agent, model):
    model.script(tool("Agent", description="Count", prompt="Count them"), HttpError(500, "Boom"), "It failed.")
    run = make_agent(tools=["Agent"], env={"CLAUDE_CODE_MAX_RETRIES": "0"}).run("go")
    [call] = run.tool_calls
    assert (call.status, call.result) == ("failed", "The subagent's request to the model failed (500 Boom).")


@on_both_engines
def test_a_malformed_reply_is_one_line(make_agent, model):
    model.respond = lambda request: "Fine." if request.prompt == "a" else b"event: message_start\ndata: {oops\n\n"
    result = make_agent(env={"CLAUDE_CODE_MAX_RETRIES": "0"}).map(["a", "b"], "{value}", concurrency=1)
    assert result["agent_error"][1] == (
        f"What {model.url} sent is not a reply of the Messages API. "
        "Check ANTHROPIC_BASE_URL and any proxy, and run again."
    )


def test_retries_are_one_line_that_promises_no_number(agent, model, capsys):
    model.respond = lambda request: HttpError(529)
    with pytest.raises(AgentError, match="is overloaded"):
        agent.run("go")
    first, failure, _footer = capsys.readouterr().out.splitlines()
    assert (first, failure[:7]) == ("[The API is overloaded, so the request is sent again.]", "Failed.")
    assert len(model.requests) > 2
