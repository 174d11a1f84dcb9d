"""A result row for each item. Until the job ends, a row's items are an ordinary answer: a list in one column."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from .._core.errors import BadInput
from .._core.progress import ERROR_COLUMN, item_rows
from .._core.transcript import Json
from .._values.tables.kinds import ANY, Kind, time_zone_clashes
from .._values.tables.schema import Schema, parse_schema
from .results import ResultTable

ONE_ITEM = (
    "The schema is a list, but each row is asked for just one item. To get all of them, add --explode "
    "(in Python, explode=True). To keep to one, give the item's own schema."
)


class Exploded(NamedTuple):
    table: ResultTable  # with a result for each item
    rows: Sequence[int]  # for each row of the new frame, the input's
    clashes: dict[int, Json]  # by place: the errors of answers whose items cannot share a column with the others


def schema_of_items(spec: Any) -> Schema:
    """`spec` describes one item, or the list of them. With none, items are text."""
    parse_schema(str if spec is None else spec, one_row=True)  # refuses what no map can ask for
    schema = parse_schema(list[str] if spec is None else spec)
    if schema.kind.name != "list":
        schema = parse_schema(list[spec] if schema.python_type else _array_of(schema.source))
    return replace(schema, for_one_row=True)


def item_columns(schema: Schema) -> dict[str, Kind]:
    item = schema.kind.item or ANY
    return item.fields or {"answer": item}


def exploded(table: ResultTable, schema: Schema, taken: list[str]) -> Exploded:
    """`taken` are the input's own columns."""
    declared = item_columns(schema)
    by_place = [item_rows(result, has_fields=bool(schema.columns)) for result in table.results]
    owners = [place for place, items in enumerate(by_place) for _ in items]
    found = time_zone_clashes([item for items in by_place for item in items], declared)
    clashes = {owners[at]: {ERROR_COLUMN: f"{clash}."} for at, clash in found.items()}
    items: list[Json] = []
    spans = []
    for place, own in enumerate(by_place):
        start = len(items)
        items += [clashes[place]] if place in clashes else own
        spans.append(range(start, len(items)))
    known = {*declared, *taken, ERROR_COLUMN}
    undeclared = {name: ANY for item in items for name in item if name not in known}
    return Exploded(
        ResultTable(
            items,
            declared | undeclared | {ERROR_COLUMN: Kind("str")},
            [at for place in table.place_of_row for at in spans[place]],
        ),
        [row for row, place in enumerate(table.place_of_row) for _ in spans[place]],
        clashes,
    )


def _array_of(item: Json) -> Json:
    if _refers_to_itself(item):
        raise BadInput('This schema refers to itself. To explode it, write it as {"type": "array", "items": ...}.')
    at_root = {key: item[key] for key in ("$schema", "$defs", "definitions") if key in item}
    return at_root | {"type": "array", "items": {key: value for key, value in item.items() if key not in at_root}}


def _refers_to_itself(part: Any) -> bool:
    if isinstance(part, list):
        return any(map(_refers_to_itself, part))
    if not isinstance(part, dict):
        return False
    target = part.get("$ref")
    is_own = isinstance(target, str) and not target.startswith(("#/$defs/", "#/definitions/"))
    return is_own or _refers_to_itself(list(part.values()))
