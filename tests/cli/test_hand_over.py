"""Answers that the model computes and hands over, and how fully it sees the frames that it prints."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from agent_notebook import AgentError
from agent_notebook._hosts.current import current_host
from agent_notebook._hosts.execution import Execution
from agent_notebook._output.render.plain import run_text
from agent_notebook._turns.run import lifecycle_of
from agent_notebook.testing import structured, tool

WIDE = "pd.DataFrame({f'c{i}_': [i, 1] for i in range(30)})"


@pytest.fixture
def agent_with(make_agent):
    return lambda **names: make_agent(namespace={"pd": pd, **names}, allowed_tools=["python"], cache="auto")


def test_a_computed_table_has_every_row_and_replays_only_while_its_code_makes_it(agent_with, model):
    code = "if go:\n    tidy = pd.DataFrame({'variable': range(342)}, dtype=float)"
    model.script(tool("python", code=code), structured({"variable": "tidy"}))
    for replayed in (False, True):
        run = agent_with(go=True).run("count", schema="variable: int")
        assert (run.replayed, run.to_pandas().dtypes.tolist()) == (replayed, ["int64"])
        assert run.structured_output == [{"variable": n} for n in range(342)]
        assert "342 rows, first 10 shown; computed in Python as tidy" in run_text(lifecycle_of(run).transcript)
    [record] = Path(".agent_notebook/turns").glob("*.json")
    assert json.loads(record.read_text())["structured"] == {"variable": "tidy"}
    with pytest.raises(AgentError, match="no longer makes its answer"):
        agent_with(go=False, tidy=pd.DataFrame({"variable": [1]})).run("count", schema="variable: int")


def test_a_stale_name_and_a_wrong_type_are_sent_back(agent_with, model):
    old = pd.DataFrame({"a": [1]})
    model.script(
        structured({"variable": "old"}),
        tool("python", code="x = old.a"),
        structured({"variable": "x"}),
        tool("python", code="x = old"),
        structured({"variable": "x"}),
    )
    assert agent_with(old=old).run("frame", schema=pd.DataFrame).structured_output is old
    sent = json.dumps(model.requests[-1].body["messages"])
    assert "did not assign it" in sent
    assert "it is a pandas.Series, not a pandas.DataFrame" in sent


def test_a_class_needs_python_and_a_turn(agent, agent_with, model):
    with pytest.raises(ValueError, match="namespace="):
        agent.run("frame", schema=pd.DataFrame)
    with pytest.raises(ValueError, match="rows cannot hand over"):
        agent_with().map(["a"], "{value}", schema=pl.DataFrame)
    assert not model.requests


def test_describe_is_whole_with_and_without_records_and_replays(agent_with, model):
    model.respond = lambda request: "Done." if request.results else tool("python", code=f"{WIDE}.describe()")
    for cache in ("off", "auto"):
        agent_with().run("describe", cache=cache)
        assert all(f"c{i}_" in model.requests[-1].results[0] for i in range(30))
    assert agent_with().run("describe").replayed


@pytest.mark.parametrize(
    ("code", "seen"),
    [
        (f"print('wide:', {WIDE})", "c15_"),
        (f"pl.DataFrame({WIDE}.to_dict('list'))", "c15_"),
        ("pd.Series(['x' * 200 + 'end'])", "end"),
        ("print(pl.Series(['x' * 200 + 'end']))", "end"),
        ("np.arange(1500)", " 750"),
    ],
)
def test_a_value_prints_to_fit_and_only_meanwhile(code, seen):
    for fits in (True, False):
        execution = Execution(current_host(), prints_to_fit=fits)
        execution.run_code(code, {"pd": pd, "pl": pl, "np": np}, lambda source: None)
        assert not execution.capture.failed
        assert (seen in execution.capture.outputs()[0].text) == fits
