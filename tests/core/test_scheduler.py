"""A whole map, with no CLI process."""

import asyncio
import json
import re
import shutil
import time
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
from support.canned import CannedEngine, run_map, shown_map

from agent_notebook import AgentError, CredentialsError, LimitError
from agent_notebook._core.errors import Failure


def failing(cause, when=lambda prompt: True):
    def respond(prompt):
        if when(prompt):
            raise Failure(cause, "It broke.")
        return f"<{prompt}>"

    return respond


def test_results_keep_their_rows_across_chunks_and_copies():
    values = [n % 1100 for n in range(2500)]
    result = run_map(engine := CannedEngine(lambda prompt: f"<{prompt}>"), values)
    assert result["answer"].tolist() == [f"<{value}>" for value in values]
    assert (engine.prompts, engine.closed) == ([str(n) for n in range(1100)], True)


def test_as_many_rows_are_in_flight_as_asked_for_and_no_more():
    full = asyncio.Event()

    async def respond(prompt):
        if engine.in_flight == 7:
            full.set()
        await full.wait()
        return prompt

    run_map(engine := CannedEngine(respond), range(50), concurrency=7)
    assert engine.most_in_flight == 7


def test_a_failed_row_fails_with_its_copies_and_no_others():
    result = run_map(CannedEngine(failing("api", lambda prompt: prompt == "b")), list("abcb"))
    assert result["agent_error"].fillna("").tolist() == ["", "It broke.", "", "It broke."]


def test_a_row_whose_process_dies_is_tried_once_more():
    run_map(engine := CannedEngine(failing("process", lambda prompt: prompt == "1")), range(3))
    assert Counter(engine.prompts) == {"0": 1, "1": 2, "2": 1}


def test_a_cause_that_would_fail_every_row_stops_at_once():
    with pytest.raises(CredentialsError) as caught:
        run_map(engine := CannedEngine(failing("credentials")), range(100), concurrency=2)
    assert (len(engine.prompts), set(caught.value.frame["agent_error"]), engine.closed) == (2, {"not run"}, True)


def test_a_hopeless_job_stops():
    with pytest.raises(AgentError, match="25 rows in a row failed"):
        run_map(engine := CannedEngine(failing("output")), range(100), concurrency=1)
    assert (engine.prompts[:21], len(engine.prompts)) == ([*map(str, range(20)), "99"], 25)


@pytest.mark.parametrize(
    ("cause", "most"), [("service", 10), ("quota", 1), ("api", 25), ("refusal", 25), ("output", 25)]
)
@pytest.mark.parametrize("resumed", [False, True])
def test_lasting_failures_stop_a_job_whatever_succeeded_before(cause, most, resumed):
    if resumed:
        run_map(CannedEngine(str), range(5), cache="auto")
    engine = CannedEngine(failing(cause, lambda prompt: int(prompt) >= 5))
    with pytest.raises(AgentError, match=r"It broke\. .* run it again to resume") as caught:
        run_map(engine, range(3000), concurrency=1, cache="auto")
    assert (caught.value.frame["answer"].count(), len(engine.prompts)) == (5, most + (0 if resumed else 5))


def test_a_stretch_of_bad_rows_or_of_empty_ones_does_not_bar_the_rest():
    rows = [*map(str, range(1500)), *(" " * n for n in range(1, 90)), *map(str, range(1500, 1600))]
    engine = CannedEngine(failing("output", lambda prompt: 10 <= int(prompt) < 80))
    assert run_map(engine, rows)["answer"].count() == 1600 - 70
    assert len(engine.prompts) == 1600


def test_a_job_that_ran_out_of_budget_resumes_where_it_was():
    with pytest.raises(LimitError) as caught:
        run_map(CannedEngine(str, cost_usd=1.0), range(9), concurrency=1, max_budget_usd=3, cache="auto")
    assert caught.value.frame["answer"].count() == 3
    result = run_map(engine := CannedEngine(str), range(9), cache="auto")
    assert (engine.prompts, result["answer"].tolist()) == (list("345678"), list("012345678"))


@pytest.mark.parametrize(
    ("column", "prompts"),
    [
        (pd.Series([1, True, 1.0, "1 ", -0.0, 0.0], dtype=object), ["1", "True", "1 ", "0"]),
        (pd.Series([4.3, None], dtype="float32").astype("category"), ["4.3", "null"]),
        (pd.Series([4.3, None], dtype="Float32"), ["4.3", "null"]),
        (pd.Series([2, None], dtype="Int64").astype("category"), ["2", "null"]),
        (pd.Series(pd.to_datetime(["2024-01-02", None], utc=True)), ["2024-01-02 00:00:00+00:00", "null"]),
        (pd.Series(pd.to_timedelta(["1h"])), ["1:00:00"]),
    ],
)
def test_only_values_that_read_alike_share_a_prompt(column, prompts):
    run_map(engine := CannedEngine(str), column)
    assert engine.prompts == prompts


def stopped_refresh(rows, after):
    with pytest.raises(LimitError, match="--cache update"):
        engine = CannedEngine(lambda prompt: "new", cost_usd=1.0)
        run_map(engine, rows, concurrency=1, max_budget_usd=after, cache="refresh")


def test_a_stopped_refresh_is_called_mixed_until_it_is_finished():
    run_map(CannedEngine(lambda prompt: "old"), range(60), cache="auto")
    stopped_refresh(range(60), after=7)
    mixed, said = shown_map(engine := CannedEngine(str), range(60), cache="auto")
    assert (mixed["answer"].tolist(), engine.prompts) == (["new"] * 7 + ["old"] * 53, [])
    assert "mixed" in said and "in 53 rows" in said and "may be out of date" in said
    run_map(engine := CannedEngine(lambda prompt: "new"), range(60), cache="update")
    assert engine.prompts == [str(n) for n in range(7, 60)]
    whole, said = shown_map(CannedEngine(str), range(60), cache="only")
    assert (set(whole["answer"]), "mixed" in said) == ({"new"}, False)


def test_a_finished_refresh_of_some_rows_and_another_prompts_stopped_one_mix_nothing():
    run_map(CannedEngine(str), range(9), cache="auto")
    run_map(CannedEngine(str), range(3), cache="refresh")
    stopped_refresh(list("abcd"), after=2)
    _, said = shown_map(engine := CannedEngine(str), range(9), cache="update")
    assert (engine.prompts, "refresh" in said) == ([], False)


def test_a_rows_cost_time_and_model_are_recorded():
    run_map(CannedEngine(str, cost_usd=0.25), ["a"], cache="auto")
    [line] = [json.loads(path.read_text()) for path in Path(".agent_notebook/rows").glob("*.jsonl")]
    assert (line["cost_usd"], line["model"], line["seconds"] >= 0) == (0.25, "canned", True)


def test_after_two_refusals_nothing_is_sent_before_retry_after_and_the_rate_is_shown():
    times = []

    def respond(prompt):
        times.append(time.monotonic())
        if len(times) in (29, 30):
            raise Failure("rate_limit", "Slow down.", retry_after=0.3)
        return prompt

    result, said = shown_map(CannedEngine(respond), range(33), concurrency=1)
    assert (result["answer"].count(), times[30] - times[29] >= 0.3) == (33, True)
    assert re.search(r"rate limit about \d+ requests/", said)


def test_stored_rows_with_costs_and_a_stopped_refresh_still_replay():
    shutil.copytree(Path(__file__).parents[1] / "fixtures/format-2-row-facts", ".agent_notebook")
    result, said = shown_map(CannedEngine(str), range(3), cache="only")
    assert (result["answer"].tolist(), "older answer in 2 rows" in said) == (["new", "old", "old"], True)
