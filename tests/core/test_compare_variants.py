"""A variant with its own model, effort, system prompt, schema or agent."""

import os
from collections import Counter

import pandas as pd
import pytest
from support.contest import MOOD, labeller, number_in, reviews, truth

from agent_notebook import LimitError, ReplayError
from agent_notebook._ui.magics.name_lines import split_prompts
from agent_notebook.testing import ScriptedModel, _server, structured

PROMPT = "Label: {text}"
LOCAL_KEY = "key-of-the-local-server"


@pytest.fixture
def agent(make_agent, model):
    model.respond = labeller
    os.environ["CLAUDE_CODE_MAX_RETRIES"] = "0"
    return make_agent(cache="auto")


@pytest.fixture
def compare(agent):
    def run(prompts, frame=None, **options):
        return agent.compare(
            reviews(10) if frame is None else frame, prompts, **{"schema": MOOD, "truth": "label"} | options
        )

    return run


@pytest.fixture
def server():
    """A second one, which is always right. Only the first is marked as scripted."""
    server = ScriptedModel(lambda it: [structured({"mood": truth(number_in(it))})])
    yield server
    server.close()
    assert not server.refused


@pytest.fixture
def make_local(make_agent, server):
    return lambda **options: make_agent(
        env={"ANTHROPIC_BASE_URL": server.url, "ANTHROPIC_API_KEY": LOCAL_KEY}, **options
    )


def against(other):
    return {"first": PROMPT, "local": {"agent": other}}


def test_own_settings_reach_the_request_and_the_map(compare, agent, model):
    model.respond = lambda it: [structured({"mood": truth(number_in(it) + ("Be exact" not in str(it.body["system"])))})]
    prompts = {
        "plain": PROMPT,
        "low": {"effort": "low", "model": "opus"},
        "exact": {"prompt": PROMPT, "system": "Be exact.", "model": "sonnet", "effort": "high"},
    }
    trial = compare(prompts, models=["sonnet", "opus"], effort="medium")
    sent = Counter((it.body["model"].split("-")[1], it.body["output_config"]["effort"]) for it in model.requests)
    assert sent == dict.fromkeys([("sonnet", "medium"), ("opus", "medium"), ("opus", "low"), ("sonnet", "high")], 10)
    own = {"model": "sonnet", "effort": "high", "system_prompt": "Be exact."}
    assert trial.best == {"prompt": PROMPT, "schema": MOOD, **own}
    assert list(trial.disagreements)[2:] == ["plain on sonnet", "plain on opus", "low", "exact"]
    labelled = agent.map(reviews(12), **trial.best)
    assert (labelled.mood == labelled.label).all() and len(model.requests) == 42


def test_answers_of_other_schemas_are_matched_by_field(compare, agent, model):
    def respond(request):
        mood = truth(number_in(request))
        if "Why" in request.prompt:
            return [structured({"reason": "because", "mood": mood})]
        return (
            [structured({"mood": f"{mood.title()}." if number_in(request) else "meh"})]
            if "Free" in request.prompt
            else labeller(request)
        )

    model.respond = respond
    reasoned = {"prompt": "Why? {text}", "schema": f"reason: str, {MOOD}"}
    trial = compare({"free": {"prompt": "Free: {text}", "schema": "mood: str"}, "short": PROMPT, "reasoned": reasoned})
    assert trial.summary[["prompt", "score"]].values.tolist() == [["reasoned", 1], ["free", 0.9], ["short", 0.8]]
    assert trial.rows.answer[3:6].tolist() == ["Angry.", "angry", {"reason": "because", "mood": "angry"}]
    assert trial.disagreements.index.tolist() == [0, 5]
    assert list(agent.map(reviews(10), **trial.best))[2:4] == ["reason", "mood"] and len(model.requests) == 30


def test_null_is_an_answer_if_any_variant_may_give_it(compare, model):
    frame = pd.DataFrame({"text": [f"review {n}" for n in range(4)], "label": ["555", None, None, None]})
    model.respond = lambda it: [structured({"phone": None if number_in(it) and "any" in it.prompt else "555"})]
    prompts = {"must": "Phone: {text}", "may": {"prompt": "Phone, if any: {text}", "schema": "phone: str?"}}
    summary = compare(prompts, frame, schema="phone: str").summary
    assert summary[["prompt", "n", "score"]].values.tolist() == [["may", 4, 1], ["must", 4, 0.25]]


def test_each_agent_gets_its_own_requests_key_and_records(
    compare, agent, make_local, model, server, monkeypatch, capsys
):
    keys, answer = set(), _server._Handler.do_POST

    def note_key(handler):
        keys.add((handler.server.model.url, handler.headers["x-api-key"]))
        answer(handler)

    monkeypatch.setattr(_server._Handler, "do_POST", note_key)
    local = make_local(model="qwen3", system_prompt="Be local.")
    trial = compare(against(local), models=["haiku", "sonnet"])
    assert keys == {(model.url, "scripted-dummy-key"), (server.url, LOCAL_KEY)}
    assert [(it.body["model"], "Be local." in str(it.body)) for it in server.requests] == [("qwen3", True)] * 10
    assert len(model.requests) == 20 and not any(
        "qwen3" in str(it.body) or "local" in str(it.body["system"]) for it in model.requests
    )
    assert trial.summary[["prompt", "model", "score"]].values.tolist()[0] == ["local", "qwen3", 1]
    assert trial.summary.cost_usd.isna().tolist() == [True, False, False]
    shown = capsys.readouterr().out
    assert "Answered by a scripted model, not Claude: first on haiku, first on sonnet." in shown
    assert shown.count("scripted") == 1 and "$0.0000" not in shown
    assert LOCAL_KEY not in repr(trial.best) + shown
    for rows, runs_it in ((11, agent), (12, local)):
        labelled = runs_it.map(reviews(rows), **trial.best)
        assert (labelled.mood == labelled.label).all() and (len(server.requests), len(model.requests)) == (rows, 20)


@pytest.mark.parametrize("is_scripted", [True, False])
def test_one_model_on_two_servers_never_shares_records(
    compare, agent, make_agent, make_local, model, server, is_scripted
):
    local = make_agent(env=server.environ({})) if is_scripted else make_local()
    compare(PROMPT)
    with pytest.raises(ReplayError, match="no record for 10"):
        compare(against(local), cache="only")
    for cache in ("auto", "auto", "only"):
        trial = compare(against(local), cache=cache)
        assert trial.summary.score.tolist() == [1, 0.8] and len(model.requests) == len(server.requests) == 10
    assert agent.map(reviews(10), **trial.best).eval("mood == label").all() and len(server.requests) == 10


def test_a_leader_on_the_first_agent_runs_there_from_the_other(compare, make_local, model, server):
    server.respond = lambda it: [structured({"mood": "happy"})]
    local = make_local(model="qwen3", effort="low")
    local.map(reviews(11), **compare(against(local)).best)
    assert (len(model.requests), len(server.requests)) == (11, 10)
    assert model.requests[0].body["model"] == model.requests[-1].body["model"]


def test_the_lowest_budget_of_any_agent_covers_all(compare, agent, make_agent, make_local, model, server):
    each = compare(PROMPT, reviews(1), cache="off").summary.cost_usd[0]
    with pytest.raises(LimitError):
        compare(against(make_local(max_budget_usd=each * 5.5)), concurrency=1)
    assert (len(model.requests), len(server.requests)) == (1 + 3, 3) and agent.cost_usd == pytest.approx(7 * each)
    best = compare(against(make_local())).best
    with pytest.raises(LimitError):
        make_agent(max_budget_usd=each * 1.5).map(reviews(20), **best, concurrency=1)
    with pytest.raises(ReplayError):
        make_agent(cache="only").map(reviews(20), **best)
    assert len(server.requests) == 12


def test_an_agent_keeps_its_cache_mode(compare, agent, make_local, model, server):
    with pytest.raises(ReplayError, match="no record for 10"):
        compare(against(make_local(cache="only")))
    for _ in range(2):
        trial = compare(against(make_local(cache="off")))
    agent.map(reviews(10), **trial.best)
    assert (len(model.requests), len(server.requests)) == (10, 20)


def test_a_bad_variant_is_refused_before_anything_is_spent(compare, make_agent, model):
    for own, message in [
        ({"efort": "low"}, "'b' cannot have its own 'efort'. Did you mean 'effort'"),
        ({"effort": "lowest"}, "effort cannot be 'lowest'"),
        ({"effort": "High"}, "'a' and 'b' are the same prompt"),
        ({"agent": make_agent()}, "'a' and 'b' are the same prompt"),
        ({"system": "x", "system_prompt": "y"}, "twice"),
        ({"model": ["haiku", "opus"]}, "only one model"),
        ({"using": "local"}, "must be an Agent"),
        ({}, "'b' is empty"),
        ({"schema": "feeling: happy|angry"}, "truth is for mood, a field that 'b' lacks"),
        ({"schema": "mood: bool"}, "Give it one type"),
        ({"schema": "mood: happy|sad"}, "For 'b'.*angry"),
        ({"prompt": "{text} {label}", "effort": "low"}, "which is the truth"),
        ({"agent": make_agent(tools=["python"], namespace={})}, "could read the truth"),
    ]:
        with pytest.raises(ValueError, match=message):
            compare({"a": PROMPT, "b": own}, effort="high")
    with pytest.raises(ValueError, match="none above it"):
        compare({"a": {"effort": "low"}, "b": PROMPT})
    with pytest.raises(ValueError, match="Give it a name"):
        compare({"prompt": PROMPT, "effort": "low"})
    with pytest.raises(ValueError, match="none would run on opus"):
        compare([{"prompt": PROMPT, "model": "haiku"}], models=["opus"])
    assert not model.requests


@pytest.mark.parametrize(
    "cell",
    [
        '--- a --effort low\nP\n--- b c --system "Say {x} | y --" --schema "m: p|q"\n',
        "—- a: —effort Low\r\nP\r\n--- 'b c' –system “Say {x} | y --” --schema=‘m: p|q’",
        "P\n\n— a —effort=low\n--- b c  --schema \"m: p|q\" --system 'Say {x} | y --'  ",
    ],
)
def test_a_name_line_takes_flags_as_people_type_them(cell):
    own = {"system_prompt": "Say {x} | y --", "schema": "m: p|q"}
    assert split_prompts(cell) == {"a": {"effort": "low", "prompt": "P"}, "b c": own}


def test_dashes_in_a_prompt_are_no_flags():
    prompt = "—Hola amigo —dijo\n--- {text} --model x\n--- | --- | -x"
    assert split_prompts(f"--- gpt-like\n{prompt}") == {"gpt-like": prompt}


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("--- a --efort low\nP", "In --- a: There is no flag --efort here. Did you mean '--effort'"),
        ("--- a -model haiku\nP", "no flag -model"),
        ("--- a --truth label\nP", "Move it to the first line"),
        ("--- a --system Be brief\nP", "'brief' is not a flag"),
        ('--- a --system "Be brief\nP', "unclosed quote"),
        ("--- a --model haiku --model opus\nP", "given twice"),
        ("--- --effort low\nP", "has no name"),
        ("--- a\n--effort low\nP", "go on its name line"),
        ("P\n--- a --effort low", "text above"),
    ],
)
def test_a_bad_name_line_says_what_to_do(cell, message):
    with pytest.raises(ValueError, match=message):
        split_prompts(cell)
