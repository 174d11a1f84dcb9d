import json
import multiprocessing
import os
import pickle
import re
import shutil
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from datetime import date, datetime
from pathlib import Path

import claude_agent_sdk
import numpy as np
import pandas as pd
import polars as pl
import psutil
import pyarrow as pa
import pydantic
import pytest
from distributed import Client, LocalCluster
from support.engines import on_both_engines, on_the_cli
from support.waiting import descendants, until

from agent_notebook import AgentError, CredentialsError, LimitError, ReplayError
from agent_notebook.testing import HttpError, structured, tool

TEN = pd.DataFrame({"n": range(10)})


def doubled(request):
    return structured({"twice": 2 * int(request.prompt)})


def asked(model):
    return sorted({request.prompt for request in model.requests})


@pytest.fixture(autouse=True)
def echo(model):
    model.respond = lambda request: f"<{request.prompt}>"


@on_both_engines
def test_each_result_lands_on_its_own_row(agent, model):
    finished = {n: threading.Event() for n in (1, 2, 3, 4)}
    finished[4].set()

    def in_reverse(request):
        finished[int(request.prompt) + 1].wait(30)
        finished[int(request.prompt)].set()
        return doubled(request)

    model.respond = in_reverse
    frame = pd.DataFrame({0: [1, 2, 3], "x": [0.5, 1.5, 2.5]}, index=[7, 2, 2])
    before = frame.copy()
    result = agent.map(frame, "{0}", schema="twice: int")
    pd.testing.assert_frame_equal(frame, before)
    pd.testing.assert_frame_equal(result[[0, "x"]], before)
    assert (result["twice"].tolist(), str(result["twice"].dtype)) == ([2, 4, 6], "Int64")
    assert result["agent_error"].isna().all()
    assert (agent.cost_usd > 0, agent.runs) == (True, [])
    until(lambda: not descendants())


@pytest.mark.parametrize("make", [pl.DataFrame, pa.table])
@on_both_engines
def test_the_result_is_of_the_inputs_kind(agent, model, make):
    answer = {"mood": "sad", "day": "2024-01-02", "tags": ["a"]}
    model.respond = lambda request: structured(answer) if request.prompt == "1" else "Prose."
    frame = make({"n": [1, None]})
    result = agent.map(frame, "{n}", schema="mood: happy|sad, day: date, tags: list[str]")
    assert type(result) is type(frame)
    first, second = pl.DataFrame(result).to_dicts()
    assert first == {"n": 1, "mood": "sad", "day": date(2024, 1, 2), "tags": ["a"], "agent_error": None}
    assert (second["mood"], second["agent_error"][:28]) == (None, "The model gave no structured")


@pytest.mark.parametrize(
    ("given", "prompt", "expected"),
    [
        (pd.Series([1, None], name="s", dtype="Int64"), "{s}", ["<1>", "<null>"]),
        (pl.Series([1.5]), "{value}", ["<1.5>"]),
        ([1, None, "a"], "{value}", ["<1>", "<null>", "<a>"]),
        (
            [{"a": 1}, {"b": "é"}],
            "Go",
            [f"<Go\n\nThe row, as JSON:\n{r}>" for r in ('{"a": 1, "b": null}', '{"a": null, "b": "é"}')],
        ),
        (TEN[:0], "{n}", []),
    ],
)
def test_other_inputs(agent, given, prompt, expected):
    assert list(agent.map(given, prompt)["answer"]) == expected


@on_both_engines
def test_values_and_other_braces_stay_text(agent, model):
    Path("file").write_text("MARKER")
    values = ["{other}", f"@{Path('file').resolve()}", "/clear", r"\1 $0"]
    agent.map(pd.DataFrame({"text": values, "other": "no"}), '{text} {"text": 1} {x: 2 for x in y} {}')
    assert asked(model) == sorted(value + ' {"text": 1} {x: 2 for x in y} {}' for value in values)
    assert not any("MARKER" in request.text for request in model.requests)


@on_both_engines
def test_rows_are_independent_without_tools_and_asked_once(make_agent, model):
    def helper() -> int:
        return 1

    agent = make_agent(namespace={"in_the_notebook": 1}, functions=[helper])
    agent.run("row-of-the-conversation")
    result = agent.map([f"row-{n % 6}" for n in range(12)], "{value}", concurrency=2)
    assert list(result["answer"]) == [f"<row-{n % 6}>" for n in range(12)]
    assert len(model.requests) == 1 + 6
    for request in model.requests[1:]:
        assert (re.findall(r"row-\w+", request.text), request.tools) == ([request.prompt], [])
        assert "in_the_notebook" not in request.text


def test_rows_use_the_tools_that_are_granted(agent, model):
    model.respond = lambda request: request.results[0] if request.results else tool("Bash", command=request.prompt)
    result = agent.map(["echo a", "touch b"], "{value}", tools="Bash", allowed_tools="Bash(echo *)", cache="off")
    assert result["answer"][0] == "a"
    assert "--allow Bash" in result["agent_error"][1]
    assert os.listdir() == []


@pytest.mark.parametrize(
    ("frame", "prompt", "options", "message"),
    [
        *(
            (pd.DataFrame({"text": ["a"]}), f"Label {typo}", {}, "Did you mean {text}?")
            for typo in ("{Text}", "{ text }", "{txt}", "{'text'}", "{row.text}", "{text!r}", "{text} and {texts}")
        ),
        (TEN, "{n}", {"schema": "n: int"}, "two columns named 'n'"),
        (TEN.assign(agent_error=1), "{n}", {}, "two columns named 'agent_error'"),
        (pd.DataFrame({1: [1], "1": [2]}), "{1}", {}, "two columns named '1'"),
        (pl.LazyFrame({"n": [1]}), "{n}", {}, "collect a lazy frame"),
        (TEN, "{n}", {"concurrency": 0}, "concurrency cannot be 0"),
        (TEN, "{n}", {"executor": "dask"}, "get_executor()"),
    ],
)
def test_mistakes_are_refused_before_anything_is_spent(agent, model, frame, prompt, options, message):
    with pytest.raises(ValueError) as caught:
        agent.map(frame, prompt, **options)
    assert message in str(caught.value)
    assert model.requests == []


@on_both_engines
def test_a_rerun_sends_only_the_failed_and_changed_rows(make_agent, model):
    model.respond = lambda request: HttpError(400, "Bad row") if request.prompt == "4" else doubled(request)
    first = make_agent(cache="auto").map(TEN, "{n}", schema="twice: int")
    assert (first["twice"].count(), first["agent_error"].count()) == (9, 1)
    assert "Bad row" in first["agent_error"][4]
    with pytest.raises(ReplayError, match="no record for 1 row") as caught:
        make_agent(cache="only").map(TEN, "{n}", schema="twice: int")
    assert caught.value.frame["twice"].count() == 9
    [log] = Path(".agent_notebook/rows").iterdir()
    log.write_bytes(log.read_bytes() + b'{"format": 1, "ro')
    model.respond, model.requests = doubled, []
    second = make_agent(cache="auto").map(TEN.replace(9, 50), "{n}", schema="twice: int")
    assert asked(model) == ["4", "50"]
    assert second["twice"].tolist() == [*range(0, 18, 2), 100]


def test_rows_of_format_1_still_open(make_agent, model):
    shutil.copytree(Path(__file__).parents[1] / "fixtures" / "format-1", ".agent_notebook")
    result = make_agent(cache="only").map([1, 2], "{value}", schema="twice: int")
    assert (result["twice"].tolist(), model.requests) == ([2, 4], [])


@on_both_engines
def test_a_cause_that_would_fail_every_row_stops_the_job(agent, model):
    model.respond = lambda request: HttpError(401)
    with pytest.raises(CredentialsError) as caught:
        agent.map(range(100), "{value}", concurrency=2)
    assert asked(model) == ["0", "1"]
    assert set(caught.value.frame["agent_error"]) == {"not run"}
    model.respond = lambda request: "Only prose."
    with pytest.raises(AgentError, match=r"\d\d rows in a row failed"):
        agent.map(range(100), "{value}", schema="n: int")


@on_both_engines
def test_rate_limits_lose_and_double_no_row(agent, model):
    refusals, answered = dict.fromkeys("12", 3), []

    def limited(request):
        if refusals.get(request.prompt):
            refusals[request.prompt] -= 1
            return HttpError(429)
        answered.append(request.prompt)
        return doubled(request)

    model.respond = limited
    result = agent.map(TEN, "{n}", schema="twice: int", env={"CLAUDE_CODE_MAX_RETRIES": "1"})
    assert result["twice"].tolist() == list(range(0, 20, 2))
    assert sorted(answered) == list("0123456789")


@on_both_engines
def test_the_budget_caps_the_job(agent, model):
    row_cost = agent.run("one").cost_usd
    with pytest.raises(LimitError) as caught:
        agent.map(range(50), "{value}", concurrency=2, max_budget_usd=4.5 * row_cost)
    frame = caught.value.frame
    assert frame["answer"].count() == len(model.requests) - 1 in (5, 6)
    assert (frame["agent_error"] == "not run").sum() == 50 - frame["answer"].count()


@on_both_engines
def test_limit_takes_the_first_rows(agent, capsys):
    assert agent.map(TEN, "{n}", limit=2)["answer"].tolist() == ["<0>", "<1>"]
    assert "about $0.0140 for all rows" in capsys.readouterr().out


def test_the_result_does_not_wait_for_a_process_that_is_slow_to_exit(agent):
    cli, lingering = Path(claude_agent_sdk.__file__).with_name("_bundled") / "claude", Path("lingering").resolve()
    lingering.write_text(f'#!/bin/sh\n"{cli}" "$@"\n[ "$1" = -v ] || until [ -e exit ]; do sleep 0.05; done\n')
    lingering.chmod(0o700)
    assert agent.map([1], "{value}", cli_path=lingering)["answer"].tolist() == ["<1>"]
    assert descendants(name="lingering")
    Path("exit").touch()
    until(lambda: not descendants())


@on_the_cli
def test_a_killed_process_costs_no_row(agent, model):
    def kill_once(request):
        if len(model.requests) == 3:
            descendants(name="claude")[0].kill()
        return doubled(request)

    model.respond = kill_once
    assert agent.map(TEN, "{n}", schema="twice: int", concurrency=1)["twice"].tolist() == list(range(0, 20, 2))


@pytest.mark.parametrize(
    "make", [ThreadPoolExecutor, lambda n: ProcessPoolExecutor(n, multiprocessing.get_context("spawn"))]
)
@on_both_engines
def test_an_executor_gives_the_same_results_and_resumes(make_agent, model, make):
    model.respond = doubled
    agent = make_agent(cache="auto")
    with make(2) as executor:
        result = agent.map(TEN, "{n}", schema="twice: int", executor=executor)
    pd.testing.assert_frame_equal(result, agent.map(TEN, "{n}", schema="twice: int"))
    assert (result["twice"].sum(), len(model.requests)) == (90, 10)
    until(lambda: not descendants(name="claude"))


@pytest.mark.parametrize("name", ["ANTHROPIC_API_KEY", "AWS_BEARER_TOKEN_BEDROCK", "ANTHROPIC_FOUNDRY_AUTH_TOKEN"])
def test_credentials_are_not_sent_to_workers(agent, name):
    class Inspecting(ThreadPoolExecutor):
        def submit(self, *task):
            sent.append(pickle.dumps(task))
            return super().submit(*task)

    sent = []
    with Inspecting(1) as executor:
        agent.map([1], "{value}", executor=executor, env={name: "MARKER", "HARMLESS": "kept"})
    assert (b"MARKER" in sent[0], b"dummy-key" in sent[0], b"kept" in sent[0]) == (False, False, True)
    until(lambda: not descendants(name="claude"))


@on_both_engines
def test_a_dask_cluster_with_a_worker_killed_mid_job(make_agent, model):
    cluster = LocalCluster(n_workers=2, threads_per_worker=2, processes=True, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster) as client:
        victim = [psutil.Process(next(iter(client.run(os.getpid).values())))]

        def kill_a_worker(request):
            if int(request.prompt) >= 12 and victim:
                victim.pop().kill()
            return doubled(request)

        model.respond = kill_a_worker
        agent = make_agent(cache="auto")
        result = agent.map(range(30), "{value}", schema="twice: int", executor=client.get_executor())
        assert (result["twice"].tolist(), victim) == (list(range(0, 60, 2)), [])
        model.requests.clear()
        agent.map(range(31), "{value}", schema="twice: int", executor=client.get_executor())
        assert asked(model) == ["30"]
    until(lambda: not descendants(name="claude"))


@pytest.mark.parametrize(
    ("given", "prompt", "expected"),
    [
        (pd.DataFrame({"n": [1, 1]}, pd.Index(["Peru", "Mali"], name="land")), "{land}", ["Mali", "Peru"]),
        (np.array(["2024-01-02"], "datetime64[ns]"), "{value}", ["2024-01-02"]),
        (pd.Series([4.3], dtype="float32"), "{value}", ["4.3"]),
        (pl.Series([4.3, None], dtype=pl.Float32), "{value}", ["4.3", "null"]),
        ([pd.Series({"text": "x" * 99})], "{text}", ["x" * 99]),
        (pd.Series([{np.int64(1): np.arange(2000)}]), "{value}", [json.dumps({"1": list(range(2000))})]),
    ],
)
def test_values_reach_the_model_whole(agent, model, given, prompt, expected):
    agent.map(given, prompt)
    assert asked(model) == expected


class Checked(pydantic.BaseModel):
    word: str
    at: datetime

    @pydantic.field_validator("word")
    @classmethod
    def known(cls, word):
        return {"fine": word}[word]


@on_both_engines
def test_an_odd_answer_fails_its_own_row_only(agent, model):
    noon = "2024-01-01T12:00Z"
    answers = [("fine", noon), ("fine", "9999-12-31T23:59:59-05:00"), ("other", noon), ("cut \ud83d", noon)]
    model.respond = lambda request: structured(dict(zip(("word", "at"), answers[int(request.prompt)], strict=True)))
    result = agent.map(range(4), "{value}", schema=Checked)
    assert result["agent_error"].isna().tolist() == [True, False, False, False]


@on_both_engines
def test_an_early_end_takes_back_the_rows_queued_in_an_executor(agent, model):
    model.respond = lambda request: HttpError(401)
    with ThreadPoolExecutor(1) as executor, pytest.raises(CredentialsError):
        agent.map(TEN, "{n}", concurrency=8, executor=executor)
    assert len(asked(model)) <= 2
    until(lambda: not descendants(name="claude"))
