"""What a map or a comparison makes of its arguments, and what it does by default."""

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from agent_notebook import Agent, LimitError, ReplayError
from agent_notebook.testing import HttpError, spend_limit, structured, tool

FRAMES = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "arrow": lambda data: pa.table(pl.DataFrame(data))}


@pytest.fixture(autouse=True)
def shouting(model):
    model.respond = lambda request: request.prompt.upper()


def listed(frame, name):
    column = frame[name]
    return [None if pd.isna(it) else it for it in (column.to_pylist() if hasattr(column, "to_pylist") else column)]


def test_a_map_that_ended_early_resumes(model):
    model.respond = lambda request: spend_limit() if request.prompt == "c" else "Done."
    with pytest.raises(LimitError):
        Agent().map(list("abc"), "{value}", concurrency=1)
    model.respond, model.requests = lambda request: "Later.", []
    assert Agent().map(list("abc"), "{value}").answer.tolist() == ["Done.", "Done.", "Later."]
    assert [request.prompt for request in model.requests] == ["c"]


@pytest.mark.parametrize(
    ("own", "given", "asked"),
    [({}, {}, 1), ({}, {"cache": None}, 1), ({"cache": "off"}, {}, 2), ({}, {"cache": "off"}, 2)],
)
@pytest.mark.parametrize("method", ["map", "compare"])
def test_rows_are_recorded_unless_the_cache_is_off(model, method, own, given, asked):
    for _ in range(2):
        getattr(Agent(**own), method)(["a"], "{value}", **given)
    assert len(model.requests) == asked


def test_rows_follow_the_cache_mode_of_the_environment(model, monkeypatch):
    monkeypatch.setenv("AGENT_NOTEBOOK_CACHE", "only")
    with pytest.raises(ReplayError):
        Agent().map(["a"], "{value}")
    assert not model.requests


@pytest.mark.parametrize("prompt", ["Say {value}", "Say it"])
def test_blank_lines_at_the_end_make_no_new_prompt(agent, model, prompt):
    for ending in ("\n", "", "\n\n", " \r\n"):
        agent.map(["a"], prompt + ending)
        agent.compare(["a"], prompt + ending)
    assert len(model.requests) == 1


@pytest.mark.parametrize("kind", FRAMES)
@pytest.mark.parametrize("explode", [False, True])
def test_maps_can_be_chained_and_keep_earlier_errors(agent, model, kind, explode):
    model.respond = lambda request: HttpError(400, message="First.") if request.prompt in "bd" else "Fine."
    first = agent.map(FRAMES[kind]({"text": list("abcd")}), "{text}")
    reply = structured([{"n": 1}] if explode else {"n": 1})
    model.respond = lambda r: HttpError(400, message="Second.") if '"c"' in r.prompt or '"d"' in r.prompt else reply
    second = agent.map(first, "Count", schema="n: int", explode=explode)
    assert list(getattr(second, "column_names", None) or second.columns) == ["text", "answer", "n", "agent_error"]
    errors = [it and ("First" in it, "Second" in it) for it in listed(second, "agent_error")]
    assert errors == [None, (True, False), (False, True), (True, True)]
    assert listed(second, "n") == [1, 1, None, None]
    assert not any("agent_error" in request.prompt for request in model.requests)
    with pytest.raises(ValueError, match="earlier result"):
        agent.map(first, "{text}")


@pytest.mark.parametrize(
    "frame", [pd.DataFrame([["a", 1, 2]], columns=["text", "x", "x"]), pa.table([["a"], [1], [2]], ["text", "x", "x"])]
)
def test_duplicate_headers_matter_only_where_they_are_used(agent, model, frame):
    for prompt in ("{x}", "The whole row"):
        with pytest.raises(ValueError, match="two columns named 'x'"):
            agent.map(frame, prompt)
    assert not model.requests
    result = agent.map(frame, "{text}")
    assert (result.shape, listed(result, "answer")) == ((1, 5), ["A"])
    trial = agent.compare(frame, "{text}", score=lambda row, answer: row.text.upper() == answer)
    assert trial.rows.score.tolist() == [1]


def test_arrow_text_from_polars_can_be_exploded_and_sampled(agent, model):
    table = pa.table(pl.DataFrame({"text": ["a", "b"], "tags": [["x"], None]}))
    model.respond = lambda request: structured([{"n": 1}, {"n": 2}])
    result = agent.map(table, "{text}", schema="n: int", explode=True, sample=2)
    assert result.select(["text", "tags"]).schema == table.schema
    assert (listed(result, "text"), result["tags"].to_pylist()) == (list("aabb"), [["x"], ["x"], None, None])


@pytest.mark.parametrize("lower", ["", "first"])
def test_a_name_in_the_first_level_of_headers_is_taken(agent, model, lower):
    frame = pd.DataFrame({("region", lower): ["north"], ("sales", "sum"): [1]})
    with pytest.raises(ValueError, match="two columns named 'region'"):
        agent.map(frame, "Where?", schema="region: str")
    assert not model.requests
    model.respond = lambda request: structured({"n": 1})
    chained = agent.map(agent.map(frame, "Count", schema="n: int"), "Again", schema="m: int?, n2: int?")
    assert chained.columns.get_level_values(0).tolist() == ["region", "sales", "n", "m", "n2", "agent_error"]


def test_a_function_that_is_passed_to_a_map_is_offered(agent, model):
    asked = []

    def lookup(code: str) -> str:
        """The name for a code."""
        asked.append(code)
        return "Norway"

    model.respond = lambda request: request.results[0] if request.results else tool(request.tools[0], code="no")
    assert agent.map(["no"], "{value}", functions=[lookup]).answer.tolist() == ["Norway"]
    assert asked == ["no"]


@pytest.mark.parametrize("given", [{"judge": "x" * 2_000_001}, {"repeats": 10**6}], ids=["rubric", "repeats"])
def test_a_comparison_past_a_limit_is_refused_at_once(agent, model, given):
    with pytest.raises(ValueError, match="the limit is"):
        agent.compare(["a"], "{value}", **given)
    assert not model.requests


@pytest.mark.parametrize("kind", FRAMES)
def test_a_chained_map_does_not_pay_for_inputs_that_the_first_left_empty(agent, model, kind):
    model.respond = lambda request: HttpError(400, message="First.") if request.prompt == "b" else "Fine."
    first = agent.map(FRAMES[kind]({"text": list("ab")}), "{text}")
    model.respond = lambda request: structured({"n": 1})
    second = agent.map(first, "Count {answer} {text}", schema="n: int")
    assert [request.prompt for request in model.requests[2:]] == ["Count Fine. a"]
    assert all(part in listed(second, "agent_error")[1] for part in ("First", "earlier map"))
