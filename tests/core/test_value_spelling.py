"""A value reads the same in a prompt whatever its dtype and its neighbours."""

import io
import random
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pytest
from support.canned import CannedEngine, run_map

from agent_notebook._rows import source, template
from agent_notebook.testing import structured

DAY, NOON, GAP = date(2024, 1, 2), datetime(2024, 1, 2, 12, 30), timedelta(days=1, hours=2)
MIDNIGHT = datetime(2024, 1, 2)


def sent(given, prompt="{value}", **options):
    return list(map(str, run_map(CannedEngine(str), given, prompt, **options)["answer"]))


def held_as(value, pandas_types, arrow_types):
    """`value` and a blank, in each of these types and each library."""
    arrays = [pa.array([value, None]).cast(kind) for kind in arrow_types]
    series = [pd.Series([value, None], dtype=kind) for kind in pandas_types]
    series += [it.astype("category") for it in series[:2]]
    return [*series, *arrays, *map(pl.Series, arrays), *(it.to_pandas(types_mapper=pd.ArrowDtype) for it in arrays)]


@pytest.mark.parametrize(
    ("text", "in_json", "columns"),
    [
        (
            "2019",
            "2019",
            [
                *held_as(2019, [float, "Int64", "Float32", object], [pa.int16(), pa.float64(), pa.decimal128(24, 2)]),
                [Decimal("2.019E+3"), Decimal("NaN")],
                [np.float32(2019), pd.NA],
            ],
        ),
        (
            "4.3",
            "4.3",
            [
                *held_as(4.3, [float, "float32", "Float32", "Sparse[float]"], [pa.float32(), pa.decimal128(9, 3)]),
                [Decimal("4.30"), float("nan")],
            ],
        ),
        ("True", "true", held_as(True, [object, "boolean"], [pa.bool_()])),
        ("2024-01-02", '"2024-01-02"', held_as(DAY, [object, "M8[ns]", "M8[s]"], [pa.date32(), pa.timestamp("ms")])),
        ("2024-01-02 12:30:00", '"2024-01-02 12:30:00"', held_as(NOON, [object, "M8[ns]"], [pa.timestamp("ns")])),
        ("1 day, 2:00:00", '"1 day, 2:00:00"', held_as(GAP, [object, "m8[ns]"], [pa.duration("ns")])),
    ],
    ids=["whole", "fraction", "bool", "date", "time", "duration"],
)
def test_every_dtype_reads_alike(text, in_json, columns):
    for column in columns:
        assert sent(column) == [text, "null"], column
        assert [it.splitlines()[-1] for it in sent(column, "Go")] == [f'{{"value": {it}}}' for it in (in_json, "null")]


def test_nested_values_read_alike():
    kind = pa.struct({"n": pa.list_(pa.int64()), "x": pa.list_(pa.float32()), "at": pa.list_(pa.timestamp("ns"))})
    array = pa.array([{"n": [1, None], "x": [4.3], "at": [MIDNIGHT, NOON, None]}], kind)
    plain = [{"value": {"n": (1.0, np.nan), "x": [Decimal("4.30")], "at": [DAY, pd.Timestamp(NOON), pd.NaT]}}]
    for column in (array, pl.Series(array), array.to_pandas(), plain):
        assert sent(column) == ['{"n": [1, null], "x": [4.3], "at": ["2024-01-02", "2024-01-02 12:30:00", null]}']


def test_no_digit_or_zone_is_lost_or_made_up():
    texts = {
        1e22: "1e+22",
        2**60 + 1: "1152921504606846977",
        Decimal("0.12345678901234567890100"): "0.123456789012345678901",
        "4.0": "4.0",
        float("inf"): "inf",
        MIDNIGHT.replace(tzinfo=timezone.utc): "2024-01-02 00:00:00+00:00",
        pd.Timestamp("2024-01-02 00:00:00.000000001"): "2024-01-02 00:00:00.000000001",
        timedelta(hours=-1): "-1:00:00",
    }
    assert sent(list(texts)) == list(texts.values())


@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv, pyarrow.csv.read_csv])
def test_a_blank_row_in_the_file_changes_no_other_row(read):
    prompt = "Order {id} of {year}"
    assert sent(pd.read_csv(io.StringIO("id,year\n10452,2019\n")), prompt, cache="auto") == ["Order 10452 of 2019"]
    frame = run_map(engine := CannedEngine(str), read(io.BytesIO(b"id,year\n10452,2019\n,\n")), prompt, cache="auto")
    assert str(frame["answer"][0]) == "Order 10452 of 2019"
    assert engine.prompts == ["Order null of null"]


def test_a_row_does_not_depend_on_its_neighbours_or_its_chunk(monkeypatch):
    monkeypatch.setattr(source, "CHUNK_ROWS", 3)
    rng = random.Random(0)
    choices = {"n": [1, 20, 2.5, None], "at": [MIDNIGHT, NOON, None], "ok": [True, False, None]}
    for _ in range(8):
        rows = [{name: rng.choice(values) for name, values in choices.items()} for _ in range(7)]
        prompt = rng.choice(["Go", "{n} {at} {ok}"])
        alone = [sent([row], prompt)[0] for row in rows]
        assert sent(pd.DataFrame(rows), prompt) == sent(pl.DataFrame(rows), prompt) == alone


def test_a_date_header_reads_as_in_a_csv():
    assert sent(pd.DataFrame({MIDNIGHT: [1]}), "Go") == sent(pd.DataFrame({"2024-01-02": [1]}), "Go")


@pytest.fixture
def as_formerly(monkeypatch):
    """Calls a function while values are written by their dtype, as earlier releases recorded them."""

    def call(function):
        with monkeypatch.context() as patch:
            patch.setattr(template, "spelled", lambda values: values)
            patch.setattr(template, "header_text", str)
            return function()

    return call


@pytest.mark.parametrize(
    ("given", "prompt", "recorded", "asked"),
    [
        ([4.0, 4.5, None], "{value}", ["4.0", "4.5", "null"], []),
        ([4.0, 5.0], "{value}", ["4.0", "5.0"], []),
        ([MIDNIGHT, GAP, Decimal("4.50")], "{value}", ["2024-01-02 00:00:00", "1 day, 2:00:00", "4.50"], []),
        (pd.DataFrame({MIDNIGHT: [1]}), "Go", ['Go\n\nThe row, as JSON:\n{"2024-01-02 00:00:00": 1}'], []),
        (pd.Series([10452, None]), "{value}", ["10452.0", "null"], ["10452"]),
        ([4.0, "4.0"], "{value}", ["4.0", "4.0"], ["4"]),
    ],
)
def test_an_earlier_record_replays_unless_a_blank_had_spoiled_its_request(as_formerly, given, prompt, recorded, asked):
    assert as_formerly(lambda: sent(given, prompt, cache="auto")) == recorded
    frame = run_map(engine := CannedEngine(str), given, prompt, cache="auto")
    assert engine.prompts == asked
    assert frame["answer"].tolist() == [*asked, *recorded[len(asked) :]]


def test_an_earlier_comparison_replays_with_its_judge(as_formerly, agent, model):
    model.respond = lambda it: structured({"reason": "", "score": 1}) if "to judge" in it.prompt else "a"
    as_formerly(lambda: agent.compare([4.0, 4.5], "Rate {value}", judge="1 if it fits"))
    agent.compare([4.0, 4.5], "Rate {value}", judge="1 if it fits")
    assert sorted("4.0" in request.prompt for request in model.requests) == [False, False, True, True]
