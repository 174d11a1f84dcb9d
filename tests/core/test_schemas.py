import dataclasses
import json
from datetime import date, datetime, timezone
from enum import Enum
from pathlib import Path
from typing import Literal, TypedDict

import pandas as pd
import polars as pl
import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_notebook._errors import BadInput, Failure
from agent_notebook._tables.schema import parse_schema

CLEAN = "name: str, age: int?, tags: list[str], mood: happy|sad (how they feel)"


def table(spec, rows, raw=""):
    return parse_schema(spec).read({"rows": rows}, raw)[0]


@pytest.mark.parametrize(
    "typed",
    [
        "name:str,age:int?,tags:list[str],mood:happy|sad(how they feel)",
        "  name : STR ,\tage : Int ? , tags : List [ Str ] , mood : happy | sad  ( how  they feel ) , ",
        "name: str\r\nage: int?\r\n\r\ntags: list[str]\rmood: happy|sad (how they\r\nfeel)\r\n",
        '\ufeff\'name\': str; "age": int?; `tags`: list[str]; “mood”: ‘happy’|"sad" (how they feel)',
        "name:\u00a0str, age?: int, tags: list[str], mood: happy|sad (how they feel)",
        "name: str, age: int | None, tags: list[str], mood: happy|sad (how they feel)",
    ],
)
def test_shorthand_as_people_type_it(typed):
    assert parse_schema(typed).request == parse_schema(CLEAN).request


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_schema_files_as_editors_save_them(encoding, newline):
    source = {"type": "array", "items": {"type": "object", "properties": {"größe": {"type": "integer"}}}}
    Path("My Schema.JSON").write_text(json.dumps(source, indent=2, ensure_ascii=False), encoding, newline=newline)
    assert table("My Schema.JSON", [{"größe": 3}]) == table(source, [{"größe": 3}]) == [{"größe": 3}]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("n: integer", "unknown type 'integer'. Did you mean 'int'?"),
        ("n: list[flaot]", "unknown type 'flaot'. Did you mean 'float'?"),
        ("a: int, b", "'b' has no type"),
        ("a: int b: str", "Put a comma"),
        ("a: int, a: str", "'a' twice"),
        ("a: int|str", "mixes types"),
        ("a: x||y", "empty choice"),
        ("'a: int", "unclosed quote"),
        ("a: int (oops", "no closing )"),
        (" ", "is empty"),
        ("missing.json", "missing.json cannot be read"),
        ('{"type": ', "not valid JSON"),
        ({"type": "intger"}, "not a valid JSON Schema"),
        ({"name": "str"}, 'no "type"'),
        ({"name": str}, "not JSON"),
        ({"properties": {"a": {"$ref": "#/$defs/gone"}}}, "points at nothing"),
        ({"properties": {"a": {"$ref": "https://example.invalid/a"}}}, "outside it"),
        (3, "cannot be a int"),
        pytest.param("a: str (" + "x" * 200_000 + ")", "the limit is 100,000", id="huge"),
    ],
)
def test_a_bad_schema_is_named(spec, message):
    with pytest.raises(BadInput) as caught:
        parse_schema(spec)
    assert message in str(caught.value)


@given(st.text(alphabet="ab :,|?()[]'\"\nintlst"))
def test_any_shorthand_is_read_or_refused(text):
    try:
        assert parse_schema(text).columns
    except BadInput as error:
        assert "schema" in str(error)


EVERY_TYPE = "n: int?, ok: bool?, day: date?, x: float, at: datetime, mood: up|down|flat, tags: list[int], 's t': str?"
ROWS = [
    {"n": 1, "ok": True, "day": "1500-02-28", "x": 1, "at": "2024-01-02T03:00+02:00", "mood": "down", "tags": [1]},
    {"n": None, "ok": None, "day": None, "x": 2, "at": "2024-01-02T03:00:00.5Z", "mood": "up", "tags": []},
]


@pytest.mark.parametrize("rows", [ROWS, []])
def test_dtypes_come_from_the_schema(rows):
    typed = table(EVERY_TYPE, rows)
    zone = "UTC" if rows else None
    assert typed.to_pandas().dtypes.astype(str).tolist() == [
        *("Int64", "boolean", "datetime64[s]", "float64", "datetime64[us, UTC]" if rows else "datetime64[us]"),
        *("category", "object", "string"),
    ]
    assert list(typed.to_pandas()["mood"].cat.categories) == ["up", "down", "flat"]
    assert typed.to_polars().dtypes == [
        *(pl.Int64, pl.Boolean, pl.Date, pl.Float64, pl.Datetime("us", zone)),
        *(pl.Enum(["up", "down", "flat"]), pl.List(pl.Int64), pl.String),
    ]


def test_values_and_nulls_survive():
    typed = table(EVERY_TYPE, ROWS)
    frame = typed.to_pandas()
    assert frame.loc[1, ["n", "ok", "day", "s t"]].isna().all()
    assert frame.loc[0, "day"].date() == typed.to_polars()["day"][0] == date(1500, 2, 28)
    assert frame.loc[0, "at"] == typed.to_polars()["at"][0] == datetime(2024, 1, 2, 1, tzinfo=timezone.utc)
    assert pd.DataFrame(typed).shape == pl.DataFrame(typed).shape == (2, 8)


@pytest.mark.parametrize(
    ("spec", "values", "message"),
    [
        ("v: int", [1, 2**53], "row 2, 'v': a whole number near 9.0072e+15 is too large"),
        ("v: int", [1.5], "1.5 is not a valid int"),
        ("v: int", [True], "True is not a valid int"),
        ("v: str", [None], "None is not a valid str"),
        ("v: date", ["2023-02-30"], "is not a valid date"),
        ("v: datetime", ["2024"], "is not a valid datetime"),
        ("v: datetime", ["2024-01-01T00:00:00.123456789"], "is not a valid datetime"),
        ("v: datetime", ["2024-01-01T00:00Z", "2024-01-01T00:00"], "with and without a time zone"),
        ("v: a|b", ["A"], "'A' is not a | b"),
    ],
)
def test_a_value_that_cannot_keep_its_type_is_an_error(spec, values, message):
    with pytest.raises(Failure) as caught:
        table(spec, [{"v": value} for value in values])
    assert message in caught.value.message


class Colour(Enum):
    RED = "red"
    BLUE = "blue"


class Model(pydantic.BaseModel):
    n: int = 5
    colour: Colour
    day: date | None = pydantic.Field(alias="Day")


@dataclasses.dataclass
class Record:
    n: int
    colour: Literal["red", "blue"]
    day: date | None


class Typed(TypedDict):
    n: int
    colour: Literal["red", "blue"]
    day: date | None


@pytest.mark.parametrize(
    ("kind", "row", "expected"),
    [
        (Model, {"colour": "red", "Day": "2024-01-02"}, Model(colour=Colour.RED, Day=date(2024, 1, 2))),
        (Record, {"n": 5, "colour": "red", "day": "2024-01-02"}, Record(5, "red", date(2024, 1, 2))),
        (Typed, {"n": 5, "colour": "red", "day": "2024-01-02"}, {"n": 5, "colour": "red", "day": date(2024, 1, 2)}),
    ],
)
def test_python_types_as_an_object_and_as_a_table(kind, row, expected):
    assert parse_schema(kind).read(row)[0] == expected
    typed = table(list[kind], [row])
    assert typed == [{"n": 5, "colour": "red", "day": date(2024, 1, 2)}]
    assert typed.to_pandas().dtypes.astype(str).tolist() == ["int64", "category", "datetime64[s]"]


def test_a_default_of_none_makes_a_field_nullable():
    loose = dataclasses.make_dataclass("Loose", [("age", int, None), ("score", float, float("nan"))])
    assert table(list[loose], [{}]).to_pandas().isna().all(axis=None)


def test_a_model_rounds_nothing_in_silence():
    with pytest.raises(Failure):
        table(list[pydantic.create_model("Timed", at=(datetime, ...))], [{"at": "2024-01-01T00:00:00.123456789"}])


def test_null_among_choices():
    assert parse_schema("m: a|b|None").request == parse_schema("m: a|b|null").request == parse_schema("m: a|b?").request
    assert parse_schema("m: none|mild|severe").columns["m"].choices == ("none", "mild", "severe")


def test_a_json_schema_keeps_undeclared_keys_and_nested_objects():
    place = {"type": "object", "properties": {"lat": {"type": "number"}}, "required": ["lat"]}
    typed = table({"type": "array", "items": {"properties": {"at": place}}}, [{"at": {"lat": 1}, "more": 2}, {}])
    assert typed == [{"at": {"lat": 1.0}, "more": 2}, {"at": None, "more": None}]
    assert typed.to_polars().schema["at"] == pl.Struct({"lat": pl.Float64})


def test_a_table_displays_a_bounded_preview():
    markup = table("v: str", [{"v": "<b>"}] * 10_000)._repr_html_()
    assert markup.count("&lt;b&gt;") == 10
    assert "10,000 rows" in markup
