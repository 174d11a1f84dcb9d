"""Schemas as people write them: with serializers, a BOM, a base that is extended, and JavaScript's patterns."""

import json
from datetime import date
from enum import Enum
from typing import Annotated

import pandas as pd
import pytest
from pydantic import BaseModel, PlainSerializer, field_serializer, model_serializer

from agent_notebook._core.errors import BadInput
from agent_notebook._values.tables.computed import checked_table
from agent_notebook._values.tables.schema import InvalidAnswer, parse_schema
from agent_notebook.testing import structured

DAY = date(2024, 2, 1)
BASE = {"type": "object", "properties": {"name": {"type": "string"}, "size": {"type": "string"}}, "required": ["name"]}
MORE = {
    "properties": {"born": {"type": "string", "format": "date"}, "size": {"enum": ["S", "L"]}},
    "required": ["born"],
}
EXTENDED = [
    {"allOf": [{"$ref": "#/$defs/Base"}, MORE]},
    {"type": "object", "allOf": [{"allOf": [BASE]}], **MORE},
    {"$ref": "#/$defs/Base", **MORE},
]


class Size(Enum):
    SMALL = "s"


class Line(BaseModel):
    price: Annotated[float, PlainSerializer(lambda price: f"${price}")]


class Invoice(BaseModel):
    due: date
    paid: date | None
    size: Size
    lines: list[Line]
    total: Annotated[float, PlainSerializer(lambda total: round(total, 1))]
    sent: Annotated[date, PlainSerializer(lambda day: day.strftime("%b %Y"), return_type=str)]

    @field_serializer("due", "paid")
    def as_typed_here(self, day):
        return day and day.strftime("%d/%m/%Y")

    @field_serializer("size")
    def by_name(self, size):
        return size.name


INVOICE = {
    "due": "2024-02-01",
    "paid": None,
    "size": "s",
    "lines": [{"price": 2.5}],
    "total": 2.54,
    "sent": "2024-02-01",
}


def test_a_serializer_counts_only_where_it_fits_the_column():
    expected = INVOICE | {"due": DAY, "total": 2.5, "sent": "Feb 2024"}
    own, plain = parse_schema(Invoice).read(INVOICE)
    assert (own, plain) == (Invoice(**INVOICE), expected)
    table = parse_schema(list[Invoice])
    assert table.read({"rows": [INVOICE]})[0] == [expected]
    assert checked_table(pd.DataFrame([INVOICE]), table).rows() == [expected]
    with pytest.raises(InvalidAnswer, match="due"):
        parse_schema(Invoice).read(INVOICE | {"due": "01/02/2024"})


@pytest.mark.parametrize("written", [lambda self: str(self.day), lambda self: {"d": self.day.year}, lambda self: 1 / 0])
def test_a_serializer_of_the_whole_model_refuses_no_answer(written):
    class Visit(BaseModel):
        day: date
        write = model_serializer(written)

    assert parse_schema(Visit).read({"day": "2024-02-01"})[1]["day"] == DAY


@pytest.mark.parametrize("text", [json.dumps(BASE), f"\r\n{json.dumps(BASE)}", "name: str", "base.json"])
def test_a_bom_changes_nothing(text):
    with open("base.json", "w", encoding="utf-8-sig") as file:
        json.dump(BASE, file)
    assert parse_schema(f"\ufeff{text}").source == parse_schema(text).source


@pytest.mark.parametrize("row", EXTENDED)
def test_rows_that_extend_a_base_are_a_table(row):
    schema = parse_schema({"type": "array", "items": row, "$defs": {"Base": BASE}})
    assert schema.column_types == {"name": "str", "size": "category?", "born": "date"}
    assert schema.read({"rows": [{"name": "Ada", "born": "2024-02-01"}]})[0] == [
        {"name": "Ada", "size": None, "born": DAY}
    ]
    with pytest.raises(InvalidAnswer, match="'name' is a required"):
        schema.read({"rows": [{"born": "2024-02-01"}]})


def test_a_map_has_the_columns_of_a_base_and_its_extension(agent, model):
    model.respond = lambda request: [structured({"value": {"name": "Ada", "born": "2024-02-01"}})]
    frame = agent.map(["a"], "{value}", schema=EXTENDED[0] | {"$defs": {"Base": BASE}}, display=False)
    assert (frame.name[0], frame.born[0]) == ("Ada", pd.Timestamp(DAY))


@pytest.mark.parametrize("pattern", [r"^\p{L}+$", r"^(?=\p{Lu})(?<word>[\p{Script=Latin}-]+)$"])
def test_a_pattern_may_have_unicode_classes(pattern):
    values = parse_schema({"type": "object", "properties": {"name": {"type": "string", "pattern": pattern}}})
    keyed = {"type": "object", "patternProperties": {pattern: {"type": "integer"}}}
    keys = parse_schema(keyed | {"additionalProperties": False})
    assert (values.read({"name": "Zoë"})[0], keys.read({"Zoë": 1})[0]) == ({"name": "Zoë"}, {"Zoë": 1})
    for schema, wrong in [(values, {"name": "R2"}), (keys, {"R2": 1}), (keys, {"Zoë": "one"})]:
        with pytest.raises(InvalidAnswer):
            schema.read(wrong)
    with pytest.raises(BadInput, match="unevaluatedProperties"):
        parse_schema(keyed | {"unevaluatedProperties": False})


def test_a_broken_pattern_is_refused():
    with pytest.raises(BadInput, match="not a 'regex'"):
        parse_schema({"type": "string", "pattern": r"\p{Nope}"})
