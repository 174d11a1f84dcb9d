import dataclasses
import json
import math
from datetime import date, datetime, timezone
from decimal import Decimal
from enum import Enum
from pathlib import Path
from typing import Annotated, Literal, TypedDict

import pandas as pd
import polars as pl
import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.mirror import full_form

from agent_notebook._core.errors import BadInput, Failure
from agent_notebook._values.tables.schema import InvalidAnswer, parse_schema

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
        ({"properties": {"a": {"items": {"type": "intger"}}}}, "at $.properties.a.items.type"),
        ({"properties": {"a": {"$ref": "#gone"}}, "$defs": 3}, "points at nothing"),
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
    assert full_form(markup).count("&lt;b&gt;") == 1000
    assert "10,000 rows" in markup


def refusal(spec, output, raw="", **options):
    with pytest.raises(InvalidAnswer) as caught:
        parse_schema(spec, **options).read(output, raw)
    return caught.value


class Place(pydantic.BaseModel):
    city: str | None = None
    post_code: str | None = pydantic.Field(None, validation_alias=pydantic.AliasChoices("post_code", "postcode"))


@dataclasses.dataclass
class Spot:
    city: str | None = None


@pytest.mark.parametrize(
    ("spec", "output"),
    [
        (Place, {"output": {"city": "Oslo"}}),
        (Place, {"town": "Oslo"}),
        (Place, {"City": "Oslo", "post_code": "1"}),
        (Place | None, {"value": {"output": {"city": "Oslo"}}}),
        (list[Place], {"rows": [{"place": {"city": "Oslo"}}]}),
        (dict[str, Place], {"a": {"place": {"city": "Oslo"}}}),
        (Spot, {"output": {"city": "Oslo"}}),
        ({"properties": {"city": {"type": "string"}}}, {"output": {"city": "Oslo"}}),
    ],
)
def test_an_answer_under_the_wrong_key_is_not_an_empty_one(spec, output):
    assert "no such field" in refusal(spec, output).problems[0]


def test_empty_answers_spare_keys_and_other_aliases_pass():
    assert parse_schema(Place).read({})[0] == Place()
    assert parse_schema(Place).read({"city": "Oslo", "note": "cold"})[0] == Place(city="Oslo")
    assert parse_schema(Place).read({"postcode": "1"})[0] == Place(post_code="1")


class Visit(pydantic.BaseModel):
    n: int
    day: date

    @pydantic.field_validator("n")
    @classmethod
    def lucky(cls, n):
        if n == 13:
            raise KeyError(n)
        return n


VISIT = {"properties": {"n": {"type": "integer", "not": {"const": 13}}, "day": {"type": "string", "format": "date"}}}


@pytest.mark.parametrize(
    "spec",
    [
        list[Visit],
        Annotated[list[Visit], pydantic.Field(min_length=300)],
        {"type": "array", "items": VISIT, "minItems": 300},
    ],
)
def test_every_bad_row_is_named_and_the_others_are_kept(spec):
    rows = [{"n": n, "day": "2026-02-30" if n == 250 else "2026-02-03"} for n in range(1, 301)]
    error = refusal(spec, {"rows": rows})
    assert [problem.partition(":")[0].partition(",")[0] for problem in error.problems] == ["row 13", "row 250"]
    assert error.valid_rows.to_pandas()["n"].tolist() == [n for n in range(1, 301) if n not in (13, 250)]


def test_problems_are_bounded_and_in_the_names_that_the_model_saw():
    error = refusal("at: datetime", {"rows": [{"at": "2024-03-03 02:30 PM"}] * 50})
    assert (len(error.problems), error.problems[-1], error.valid_rows) == (21, "and 30 more", [])
    error = refusal("'first seen': date", {"first_seen": "2026-02-30"}, one_row=True)
    assert error.problems[0].startswith("'first_seen': ") and "'first seen': " in error.message
    assert error.valid_rows is None


def test_a_row_that_javascript_changed_is_not_among_the_valid():
    error = refusal("x: float?", {"rows": [{"x": 1}, {"x": None}]}, '{"rows": [{"x": 1}, {"x": 1e999}]}')
    assert error.valid_rows == [{"x": 1}]


@pytest.mark.parametrize(
    ("literal", "known"),
    [("1.123456789012345678", True), ("1.123456789012345678", False), ("0.1" + "0" * 20 + "1", True)],
)
@pytest.mark.parametrize(
    ("spec", "shape"), [(Decimal, '{"value": %s}'), (dict[str, list[Decimal | None]], '{"a": [%s]}')]
)
def test_a_decimal_is_never_rounded(spec, shape, literal, known):
    raw = shape % literal
    assert "as a string" in refusal(spec, json.loads(raw), raw if known else "").problems[0]
    for exact in (f'"{literal}"', "19.99"):
        assert exact.strip('"') in repr(parse_schema(spec).read(json.loads(shape % exact), shape % exact)[0])


def test_a_time_inside_a_tuple_is_not_rounded():
    assert "microseconds" in refusal(tuple[int, datetime], {"rows": [1, "2024-01-01T00:00:00.123456789"]}).message


def test_a_pattern_that_pydantic_only_declares_is_still_checked():
    code = Annotated[str, pydantic.Field(json_schema_extra={"pattern": "^a"})]
    assert "does not match" in refusal(list[code], {"rows": ["b"]}).message


def test_the_model_is_told_what_the_request_leaves_out():
    code = (str, pydantic.Field(pattern=r"^\p{L}+$", description="Its code."))
    told = parse_schema(pydantic.create_model("M", code=code)).request["properties"]["code"]
    assert "pattern" not in told and told["description"].startswith("Its code.") and r"^\p{L}+$" in told["description"]


class Cat(pydantic.BaseModel):
    kind: Literal["cat"]
    name: str
    lives: int


class Dog(pydantic.BaseModel):
    kind: Literal["dog"]
    name: str
    born: date


@pytest.mark.parametrize("pet", [Cat | Dog, Annotated[Cat | Dog, pydantic.Field(discriminator="kind")]])
def test_a_list_of_several_models_is_a_table(pet):
    rows = [{"kind": "cat", "name": "Tom", "lives": 9}, {"kind": "dog", "name": "Rex", "born": "2020-01-02"}]
    pets = table(list[pet], rows)
    assert pets == [rows[0] | {"born": None}, rows[1] | {"lives": None, "born": date(2020, 1, 2)}]
    assert pets.to_pandas().dtypes.astype(str).tolist() == ["category", "string", "Int64", "datetime64[s]"]


def test_a_model_that_refers_to_itself_many_times():
    fields = {f"f{i}": {"$ref": "#/$defs/Node"} for i in range(40)}  # 40 ** 6 paths, if each were followed
    spec = {"type": "array", "items": {"$ref": "#/$defs/Node"}, "$defs": {"Node": {"properties": fields}}}
    assert table(spec, [{"f1": {"f2": {}}}]).to_polars()["f1"].to_list() == [{"f2": {}}]


def nested(levels):
    spec, answer = {"type": "integer"}, 1
    for _ in range(levels):
        spec, answer = {"type": "object", "properties": {"a": spec}}, {"a": answer}
    return spec, answer


def test_depth_has_a_stated_limit():
    spec, answer = nested(120)
    assert parse_schema(spec).read(answer)[0] == answer
    for too_deep in (nested(150)[0], nested(2000)[0], "a: " + "list[" * 2000 + "int" + "]" * 2000):
        with pytest.raises(BadInput, match="the limit is 120 levels"):
            parse_schema(too_deep)


def test_a_row_of_a_table_keeps_its_components():
    def spec(kind):
        row = {"properties": {"n": {"type": kind}}}
        return {"type": "array", "items": {"$ref": "#/components/Row"}, "components": {"Row": row}}

    whole, text = (parse_schema(spec(kind), one_row=True) for kind in ("integer", "string"))
    assert whole.read({"n": 1})[0] == {"n": 1}
    assert whole.source != text.source  # or they would share their records


def test_a_default_of_infinity_arrives():
    bounded = pydantic.create_model("Bounded", most=(float, math.inf))
    assert table(list[bounded], [{}]) == [{"most": math.inf}]


class Reading(pydantic.BaseModel):
    value: int


@pytest.mark.parametrize(
    ("spec", "recorded", "expected"),
    [
        ("'first seen': str, first_seen: str", {"first seen": "a", "first_seen": "b"}, None),
        (Reading | None, {"value": 3}, Reading(value=3)),
        ({"type": "object", "nullable": True}, {"a": 1}, None),
        ({"type": "object", "oneOf": [{"required": ["a"]}, {"required": ["b"]}]}, {"a": 1}, None),
        (tuple[int, str], {"rows": [1, "a"]}, (1, "a")),
    ],
)
def test_a_recorded_answer_with_the_users_keys_and_no_wrapper_is_read(spec, recorded, expected):
    assert parse_schema(spec, one_row=True).read(recorded)[0] == (expected or recorded)
