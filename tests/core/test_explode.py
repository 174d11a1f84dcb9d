"""A map that gives a row of the result for each item."""

import asyncio
import re
from dataclasses import dataclass

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support.canned import CannedEngine, map_job, run_map, shown_map

from agent_notebook import AgentError
from agent_notebook._core.errors import Failure
from agent_notebook._output.render.map_table import MapTable
from agent_notebook._output.render.page import Page

TEXTS = ["a b", "none", "broken", "c", "a b"]
WORDS = ["a", "b", None, None, "c", "a", "b"]
ITEM = {"type": "object", "properties": {"word": {"$ref": "#/$defs/w"}}, "required": ["word"]}
DEFS = {"$defs": {"w": {"type": "string"}}}


@dataclass
class Item:
    word: str


def words(prompt):
    if prompt == "broken":
        raise Failure("output", "It broke.")
    return {"rows": [{"word": word} for word in prompt.split() if word != "none"]}


def values(frame, name):
    column = frame[name]
    return column.to_pylist() if isinstance(frame, pa.Table) else [None if pd.isna(it) else it for it in column]


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize(
    "schema", ["word: str", Item, list[Item], ITEM | DEFS, {"type": "array", "items": ITEM} | DEFS]
)
def test_each_item_has_a_row_and_no_input_row_is_lost(library, schema):
    frame = library({"answer": TEXTS})
    result, shown = shown_map(CannedEngine(words), frame, "{answer}", schema, explode=True)
    assert type(result) is type(frame)
    assert values(result, "answer") == ["a b", "a b", "none", "broken", "c", "a b", "a b"]
    assert values(result, "word") == WORDS
    assert values(result, "agent_error") == [None, None, None, "It broke.", None, None, None]
    assert "4 of 5 rows done | 1 failed | exploded to 7 rows" in shown
    assert "just one item" not in shown


def test_index_labels_repeat_and_a_replay_gives_the_same(tmp_path):
    frame = pd.DataFrame({"value": TEXTS}, index=list("vwxyv"))
    options = {"schema": Item, "explode": True, "cache": "auto", "cache_dir": tmp_path}
    result = run_map(CannedEngine(words), frame, **options)
    assert list(result.index) == list("vvwxyvv")
    assert run_map(engine := CannedEngine(words), frame, **options).equals(result)
    assert engine.prompts == ["broken"]


@pytest.mark.parametrize("schema", [None, str, list[str]])
def test_plain_items_go_in_answer(schema):
    result = run_map(CannedEngine(lambda prompt: {"rows": prompt.split()}), ["a b"], schema=schema, explode=True)
    assert result["answer"].tolist() == ["a", "b"]


def test_an_empty_input_and_a_stopped_job_have_the_items_columns():
    assert list(run_map(CannedEngine(words), [], schema=Item, explode=True)) == ["value", "word", "agent_error"]
    with pytest.raises(AgentError) as caught:
        run_map(CannedEngine(words, 1), TEXTS, schema=Item, concurrency=1, explode=True, max_budget_usd=0.5)
    assert values(caught.value.frame, "word") == ["a", "b", None, None, None, "a", "b"]
    assert values(caught.value.frame, "agent_error").count("not run") == 3


def test_times_that_cannot_share_a_column_fail_their_row():
    engine = CannedEngine(lambda prompt: {"rows": [{"at": f"2024-01-01T10:00{prompt.strip('-')}"}] * 2})
    result, shown = shown_map(engine, ["-", "Z"], schema="at: datetime", explode=True)
    assert result["agent_error"].notna().tolist() == [False, False, True]
    assert "1 of 2 rows done | 1 failed | exploded to 3 rows" in shown


@pytest.mark.parametrize("schema", [list[Item], {"type": "array", "items": ITEM} | DEFS])
def test_a_list_without_explode_still_gives_one_item_and_says_so(schema):
    with pytest.warns(UserWarning, match="--explode"):
        result, shown = shown_map(CannedEngine(lambda prompt: {"word": "a"}), ["a b"], schema=schema)
    assert (result["word"].tolist(), "just one item" in shown) == (["a"], True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"schema": "value: str"}, "two columns named 'value'"),
        ({"schema": pd.DataFrame}, "cannot hand over"),
        ({"schema": {"type": "object", "properties": {"next": {"$ref": "#"}}}}, "refers to itself"),
        ({"explode": "word"}, "Give True"),
    ],
)
def test_bad_arguments_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        map_job(TEXTS, **{"explode": True} | options)


def test_the_live_table_has_the_items_in_order_whichever_row_ends_first():
    job = map_job(TEXTS, schema=Item, explode=True)
    progress, table = job.transcript.progress, MapTable(page := Page(), "t", "")

    async def respond(prompt):
        while prompt == "a b" and progress.asked < 3:
            await asyncio.sleep(0)
        table.show(progress)
        return words(prompt)

    job.run(CannedEngine(respond))
    table.show(progress)
    rows = [re.sub("(<.*?>)+", " ", row).split() for row in re.findall(r"<tr data-n=\d+>(.*?)</tr>", page.html())]
    assert [(row[0], row[-2]) for row in rows if row[1] != "broken"] == [
        *zip("001344", ["a", "b", "null", "c", "a", "b"], strict=True)
    ]
    assert "7 rows × 4 columns" in page.html()
