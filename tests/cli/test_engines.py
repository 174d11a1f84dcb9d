"""A map's two engines ask alike, end alike and cost the same. The real CLI is the measure."""

import re
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from support.engines import FOR_THE_CLI, MODELS, USAGE, footer, on_both_engines, using
from support.waiting import descendants, until

from agent_notebook import AgentError, CredentialsError, LimitError
from agent_notebook.testing import HttpError, spend_limit, structured, text, thinking

ONE_RETRY = {"CLAUDE_CODE_MAX_RETRIES": "1"}


def settings_of(request):
    """Less how thinking is shown, which a row does not show."""
    body = request.body
    thought = {name: value for name, value in body.get("thinking", {}).items() if name != "display"}
    return body["model"], body["max_tokens"], thought, body.get("output_config"), body.get("temperature", 1)


@pytest.fixture
def ask_both(make_agent, model, capsys):
    """Compares the two requests, and gives the model that they name and the cost on each engine."""

    def ask(env=None, **options):
        model.respond, costs = using(USAGE), []
        for name, chooser in (("direct API", {}), ("CLI, for", FOR_THE_CLI)):
            agent = make_agent(env=(env or {}) | chooser, cache="off", **options)
            agent.map(["a"], "Say {value}")
            assert footer(capsys)[3].startswith(name)
            costs.append(agent.cost_usd)
        direct, cli = model.requests
        assert settings_of(direct) == settings_of(cli)
        assert (direct.prompt, direct.body["system"]) == (cli.prompt, cli.body["system"][-1]["text"])
        return direct.body["model"], costs

    return ask


@pytest.mark.parametrize("name", MODELS)
def test_a_name_means_the_same_model_at_the_same_price(ask_both, name):
    sent, cost = MODELS[name]
    assert ask_both(model=name) == (sent, pytest.approx([cost, cost]))


@pytest.mark.parametrize(
    "options",
    [
        {"model": "default", "effort": "max", "env": {"ANTHROPIC_MODEL": "haiku"}},
        {"env": {"ANTHROPIC_MODEL": "sonnet", "ANTHROPIC_DEFAULT_SONNET_MODEL": "claude-sonnet-4-5"}},
        {"env": {"ANTHROPIC_DEFAULT_OPUS_MODEL": "claude-opus-4-6"}, "effort": "xhigh"},
        {"model": "claude-opus-4-5", "effort": "max", "env": {"CLAUDE_CODE_MAX_OUTPUT_TOKENS": "999999"}},
        {"model": "claude-sonnet-4-6", "thinking": {"type": "disabled"}},
        {"model": "claude-sonnet-5", "env": {"CLAUDE_CODE_MAX_OUTPUT_TOKENS": "2,000"}, "system_prompt": "Be brief."},
    ],
)
def test_options_mean_the_same(ask_both, options):
    _, (direct, cli) = ask_both(**options)
    assert direct == pytest.approx(cli)


def broken(fault):
    def respond(request):
        if request.body.get("stream"):
            return text("Some words").broken(fault)
        raise ConnectionAbortedError

    return respond


# Answers lie between the failures, so that the job goes on.
ROWS = {
    "parts": ([text("A"), text("B"), thinking("Hm."), text("C")], "AB\n\nC", None),
    "refusal": (text("The gene").ending("refusal"), None, "The model refused this prompt. Reword it, .*"),
    "output limit": (text("abcd").broken("max_tokens"), None, "The reply passed the model's output limit. .*"),
    "context": (text("x").ending("model_context_window_exceeded"), None, "This row fills .*"),
    "paused": (text("So").ending("pause_turn"), None, "The service paused the reply .*"),
    "empty": ([], None, "The model gave no answer: its reply was empty. .*"),
    "only thinking": (thinking("Hm."), None, "The model gave no answer: its reply was empty. .*"),
    "half a character": (" a\ud83d\n", " a\ufffd\n", None),
    "400": (HttpError(400, "Bad row"), None, r"The request failed \(400 Bad row\). .*"),
    "too long": (HttpError(400, "prompt is too long"), None, r"The model cannot take this much .*\. Send less\."),
    "413": (HttpError(413), None, r"The request is too large \(413\). Attach less\."),
    "503": (HttpError(503, "Down"), None, r"\S+ had an error on every try \(503 Down\). .*"),
    "cut": (broken("cut"), None, r"The reply from \S+ broke off on every try .*"),
    "eof": (broken("eof"), None, r"The reply from \S+ broke off on every try .*"),
}


@on_both_engines
def test_each_ending_of_a_row_has_its_answer_or_its_error(make_agent, model):
    def respond(request):
        first = request.body["messages"][0]["content"]
        reply = ROWS[first if isinstance(first, str) else first[0]["text"].strip()][0]
        return reply(request) if callable(reply) else reply

    model.respond = respond
    result = make_agent(env=ONE_RETRY).map(list(ROWS), "{value}", concurrency=2)
    assert list(result) == ["value", "answer", "agent_error"]
    for name, answer, error in result.astype(object).where(result.notna(), None).itertuples(index=False):
        assert answer == ROWS[name][1], name
        assert re.fullmatch(ROWS[name][2] or "", error or ""), name


@on_both_engines
def test_a_passing_fault_costs_no_row(make_agent, model):
    faults = [[], HttpError(408), HttpError(409), HttpError(500), HttpError(529), text("Wrong").broken("error")]
    model.script(*(reply for fault in faults for reply in (fault, "Right")))
    result = make_agent(env=ONE_RETRY).map(range(len(faults)), "{value}", concurrency=1)
    assert result["answer"].tolist() == ["Right"] * len(faults)


@pytest.mark.parametrize(
    ("reply", "kind", "words"),
    [
        (HttpError(401), CredentialsError, "rejected ANTHROPIC_API_KEY"),
        (HttpError(402), CredentialsError, "billing problem"),
        (HttpError(403, "No"), CredentialsError, "refused this request (403 No)"),
        (HttpError(404), AgentError, "does not offer the default model"),
        (HttpError(429, retry_after=61), LimitError, "a wait of more than a minute"),
        (spend_limit("monthly"), LimitError, "Access returns on 2030-01-01"),
        (spend_limit("user"), LimitError, "Access returns on 2030-01-01"),
    ],
    ids=["401", "402", "403", "404", "long wait", "monthly cap", "own limit"],
)
def test_what_stops_a_job_is_the_same_error_with_the_same_frame(make_agent, model, reply, kind, words):
    model.respond, errors = lambda request: reply, []
    for chooser in ({}, FOR_THE_CLI):
        with pytest.raises(kind, match=re.escape(words)) as caught:
            make_agent(env=ONE_RETRY | chooser).map(range(3), "{value}", schema="n: int", concurrency=1)
        errors.append(caught.value)
    direct, cli = errors
    assert (type(direct), str(direct)) == (type(cli), str(cli))
    pd.testing.assert_frame_equal(direct.frame, cli.frame)


def test_each_engine_replays_the_rows_of_the_other(make_agent, model, monkeypatch, capsys):
    def doubled(count):
        frame = make_agent(cache="auto").map(range(count), "{value}", schema="twice: int")
        return frame["twice"].tolist(), len(model.requests), footer(capsys)

    model.respond = lambda request: structured({"twice": 2 * int(request.prompt)})
    assert "direct API" in doubled(1)[2]
    with monkeypatch.context() as patched:
        patched.setenv(*next(iter(FOR_THE_CLI.items())))
        answers, requests, facts = doubled(2)
    assert (answers, requests, "CLI, for CLAUDE_CODE_DISABLE_FEEDBACK_SURVEY" in facts) == ([0, 2], 2, True)
    assert doubled(3)[:2] == ([0, 2, 4], 3)


@pytest.mark.parametrize("in_workers", [False, True])
def test_a_budget_holds_for_a_model_with_no_known_price(agent, model, capsys, in_workers):
    with ThreadPoolExecutor(1) as executor, pytest.raises(LimitError, match="budget"):
        options = {"model": "my-llama", "max_budget_usd": 0.002, "executor": executor if in_workers else None}
        agent.map(range(20), "{value}", concurrency=1, **options)
    assert len(model.requests) == 2
    assert "CLI, for a budget on a model with no known price" in capsys.readouterr().out
    until(lambda: not descendants(name="claude"))


@pytest.mark.parametrize(
    ("message", "is_refused", "directly", "named"),
    [
        ("adaptive thinking is not supported on this model", lambda request: '"adaptive"' in request.text, "a", ""),
        ("This model does not support the effort parameter.", lambda request: '"effort"' in request.text, "a", ""),
        (
            "input length and `max_tokens` exceed context limit: 190000 + 128000 > 200000, decrease input length",
            lambda request: request.prompt == "b" and request.body["max_tokens"] > 10_000,
            "abc",
            "direct API, and ",
        ),
    ],
    ids=["thinking", "effort", "one long row"],
)
def test_a_refused_parameter_is_left_to_the_cli(agent, model, capsys, message, is_refused, directly, named):
    model.respond = lambda request: HttpError(400, message) if is_refused(request) else request.prompt.upper()
    assert agent.map(list("abc"), "{value}", concurrency=1)["answer"].tolist() == list("ABC")
    assert "".join(request.prompt for request in model.requests if "metadata" not in request.body) == directly
    assert f"{named}CLI, for a parameter that the endpoint refused" in footer(capsys)
    until(lambda: not descendants(name="claude"))
