"""Each way in which the service ends a reply is reported as what it is."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pydantic
import pytest
from support.engines import on_both_engines, on_the_cli
from support.waiting import descendants, until

from agent_notebook import AgentError, CredentialsError, LimitError
from agent_notebook.testing import HttpError, spend_limit, structured, text, thinking, tool

REFUSED = text("The gene is ").ending("refusal", category="bio", explanation="x")
QUICK = {"env": {"CLAUDE_CODE_MAX_RETRIES": "1"}}


def stored():
    return "".join(path.read_text() for path in Path(".agent_notebook").rglob("*.json*"))


@pytest.mark.parametrize("refusals", [1, 2])
def test_retracted_words_are_nowhere_and_the_next_turn_asks_the_chosen_model(make_agent, model, capsys, refusals):
    model.script([text("Looking."), tool("Glob", pattern="*")], *[[thinking("Hm."), REFUSED]] * refusals)
    model.script([thinking("Well."), text("ANSWER")])
    agent = make_agent(cache="auto")
    run = agent.run("go")
    chosen, last = (request.body["model"] for request in (model.requests[0], model.requests[-1]))
    assert (run.answer, run.text, last != chosen) == ("ANSWER", "Looking.\n\nANSWER", refusals == 2)
    assert (f"{chosen} refused, so {last} was asked instead" in capsys.readouterr().out) == (refusals == 2)
    assert ("ANSWER" in stored(), "gene" in stored()) == (True, False)
    agent.run("next")
    request = model.requests[-1]
    assert (request.body["model"], "ANSWER" in request.text, "The gene" in request.text) == (chosen, True, False)


def test_a_refusal_to_the_end_leaves_no_words(agent, model):
    model.respond = lambda request: REFUSED
    with pytest.raises(AgentError, match="refused this prompt") as caught:
        agent.run("go")
    assert caught.value.run.text == ""


@on_the_cli
def test_a_row_that_another_model_answered_is_named_and_the_next_is_not_affected(make_agent, model, capsys):
    model.script(REFUSED, REFUSED, "ANSWER", "second")
    result = make_agent(cache="auto").map(["a", "b"], "{value}", concurrency=1)
    chosen, _, substitute, following = (request.body["model"] for request in model.requests)
    assert (result["answer"].tolist(), following) == (["ANSWER", "second"], chosen)
    assert f"{substitute} answered 1 prompt in place of the chosen model (row 0)" in capsys.readouterr().out
    assert ("second" in stored(), "ANSWER" in stored()) == (True, False)


def cut(request):
    if request.body.get("stream"):
        return text("Some words").broken()
    raise ConnectionAbortedError


ENDINGS = {
    "empty": ([], AgentError, "its reply was empty"),
    "blank": (text(" \n"), AgentError, "its reply was empty"),
    "only thinking": (thinking("Hm."), AgentError, "its reply was empty"),
    "paused": (text("So far").ending("pause_turn"), AgentError, "paused the reply before it was finished"),
    "context": (
        text("x").ending("model_context_window_exceeded"),
        LimitError,
        "context window. Start again with --new",
    ),
    "monthly cap": (spend_limit("monthly", "2031-02-01"), LimitError, "Access returns on 2031-02-01 at 00:00 UTC;"),
    "own limit": (spend_limit("user", "2031-02-01"), LimitError, "Access returns on 2031-02-01 at 00:00 UTC;"),
    "billing": (HttpError(402), CredentialsError, "billing problem"),
    "too large": (HttpError(413), AgentError, "too large (413). Attach less"),
    "long wait": (HttpError(429, retry_after=61), LimitError, "a wait of more than a minute"),
    "short wait": (HttpError(429, retry_after=1), AgentError, "Wait a little"),
    "503": (HttpError(503, "Down"), AgentError, "had an error on every try (503 Down). Wait a little and run again."),
    "cut": (cut, AgentError, "broke off on every try (Connection dropped (ECONNRESET)). Run again."),
}


@pytest.mark.parametrize("name", ENDINGS)
def test_an_ending_is_named_and_not_recorded_and_the_next_turn_works(make_agent, model, name):
    reply, kind, words = ENDINGS[name]
    model.respond = reply if callable(reply) else lambda request: reply
    agent = make_agent(cache="auto", **QUICK)
    with pytest.raises(kind) as caught:
        agent.run("go")
    assert words in str(caught.value)
    assert stored() == ""
    model.respond = lambda request: "Still here."
    assert agent.run("next").answer == "Still here."
    assert model.requests[-1].body["model"] == model.requests[0].body["model"]


@pytest.mark.parametrize("failure", [HttpError(500), spend_limit("monthly"), spend_limit("user")], ids=range(3))
@on_both_engines
def test_a_map_stops_soon_after_the_service_does(make_agent, model, failure):
    model.respond = lambda request: "Fine." if int(request.prompt) < 5 else failure
    with pytest.raises(AgentError, match="run it again to resume") as caught:
        make_agent(cache="auto", **QUICK).map(range(150), "{value}", concurrency=2)
    assert caught.value.frame["answer"].count() == 5
    assert len({request.prompt for request in model.requests}) <= (18 if failure.status == 500 else 12)  # 5 are probes


def test_the_tokens_and_the_cost_of_a_stopped_run_agree(agent, model, gate):
    model.script("Fine.", text("A" * 400).held(gate))
    whole, run = agent.run("go"), agent.start("go")
    until(lambda: len(run.text) == 200)
    run.stop()
    assert run.cost_usd > 0
    assert run.usage["input_tokens"] == whole.usage["input_tokens"] > 0


DAYS = [{"day": "2026-02-01"}, {"day": "2026-02-30"}, {"day": "2026-02-03"}]


def test_the_model_is_told_what_python_refused(make_agent, model):
    model.script(structured(DAYS), structured(DAYS[::2]))
    agent = make_agent(cache="auto")
    run = agent.run("go", schema="day: date")
    assert "row 2, 'day': '2026-02-30' is not a valid date" in model.requests[1].text
    assert (len(run.to_pandas()), run.usage["output_tokens"]) == (2, 100)
    assert run.cost_usd == pytest.approx(2 * agent.run("next").cost_usd)
    assert "2026-02-03" in model.requests[-1].text
    assert len(make_agent(cache="only").run("go", schema="day: date").to_pandas()) == 2


@pytest.mark.parametrize(
    ("bad", "options", "requests"), [("2026-02-30", {}, 3), ("2026-02-30", {"max_turns": 2}, 2), (7, {}, 5)]
)
def test_after_the_last_try_the_error_has_the_valid_rows(agent, model, bad, options, requests):
    model.respond = lambda request: structured([DAYS[0], {"day": bad}, DAYS[2]])
    with pytest.raises(AgentError, match="the 2 valid rows") as caught:
        agent.run("go", schema="day: date", **options)
    assert (caught.value.frame["day"].dt.day.tolist(), len(model.requests)) == ([1, 3], requests)
    assert caught.value.run.structured_output is None


class Word(pydantic.BaseModel):
    word: str

    @pydantic.field_validator("word")
    @classmethod
    def is_short(cls, word):
        if len(word) > 3:
            raise ValueError("use three letters")
        return word


@pytest.mark.parametrize("in_workers", [False, True])
@on_both_engines
def test_a_row_is_told_too(agent, model, in_workers):
    def mend_when_told(request):
        told = "use three letters" in request.text and "kettle" in request.text
        return structured({"word": "pot" if told else "kettle"})

    model.respond = mend_when_told
    with ThreadPoolExecutor(1) as executor:
        result = agent.map(["a"], "{value}", schema=Word, executor=executor if in_workers else None)
    assert (result["word"].tolist(), len(model.requests)) == (["pot"], 2)
    spent = agent.cost_usd
    assert spent == pytest.approx(2 * agent.run("use three letters, not kettle", schema=Word).cost_usd)
    agent.close()
    until(lambda: not descendants(name="claude"))


@pytest.mark.parametrize("chosen_by", [None, "environment", "settings"])
def test_a_model_for_one_turn_does_not_stay(make_agent, model, chosen_by):
    Path(".claude").mkdir()
    Path(".claude/settings.json").write_text('{"model": "claude-opus-4-6"}')
    options = {
        "environment": {"env": {"ANTHROPIC_MODEL": "claude-opus-4-6"}},
        "settings": {"setting_sources": "project"},
    }
    agent = make_agent(**options.get(chosen_by, {}))
    for override in (None, "claude-sonnet-4-6", None):
        agent.run("go", model=override)
    first, other, last = (request.body["model"] for request in model.requests)
    assert (other, last, first == "claude-opus-4-6") == ("claude-sonnet-4-6", first, bool(chosen_by))
    assert "/model" not in model.requests[-1].text
