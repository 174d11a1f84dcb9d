"""A frame that is handed over for a table schema: checked against it, and kept as columns.

Casting proves the types. Where the other rules are only bounds on single values, the rows with each column's extremes
stand for the rest. Any other rule, such as a validator or a pattern, sees every row.
"""

from __future__ import annotations

import sys
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..._core.transcript import Json
from .casting import as_json, cast, from_polars, values_of
from .frames import polars_column
from .kinds import ANY, Kind, Mismatch, Mismatches, table_kind_of
from .normal_form import alternatives, nodes_of
from .schema import Schema
from .serializers import as_json_columns
from .table import Table

_TYPES_AND_BOUNDS = {
    *("type", "title", "description", "default", "examples", "format", "$ref", "$defs", "items", "enum", "anyOf"),
    *("properties", "required", "additionalProperties"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength"),
}


@dataclass(frozen=True, eq=False)
class ComputedTable:
    frame: pd.DataFrame
    columns: dict[str, Kind]

    def to_pandas(self) -> pd.DataFrame:
        return self.frame.copy()

    def to_polars(self) -> Any:
        import polars as pl

        columns = self.columns.items()
        return pl.DataFrame([polars_column(name, values_of(self.frame[name], kind), kind) for name, kind in columns])

    def rows(self, which: Any = slice(None)) -> Table:
        frame = self.frame.iloc[which]
        columns = [values_of(frame[name], kind) for name, kind in self.columns.items()]
        return Table((dict(zip(self.columns, row, strict=True)) for row in zip(*columns, strict=True)), self.columns)


def as_pandas(value: Any) -> pd.DataFrame | None:
    """None if `value` is no frame."""
    polars_frame: Any = getattr(sys.modules.get("polars"), "DataFrame", ())
    if isinstance(value, polars_frame):
        return pd.DataFrame({column.name: from_polars(column) for column in value.get_columns()})
    return value if isinstance(value, pd.DataFrame) else None


def checked_table(value: Any, schema: Schema) -> ComputedTable:
    """Raises `Mismatch` or `Mismatches`. `value` is left as it is."""
    if (frame := as_pandas(value)) is None:
        raise Mismatch(f"it is a {type(value).__name__}, not a pandas or Polars DataFrame")
    asked = (table_kind_of(schema.normal).item or ANY).fields
    lists = alternatives([schema.normal], schema.normal)
    sorts = alternatives([node.get("items") for node in lists], schema.normal)
    takes_others = any(node.get("additionalProperties", not schema.python_type) for node in sorts if "type" in node)
    given = _columns_of(frame, asked, takes_others=takes_others)
    table = _cast(given, {name: asked.get(name, ANY) for name in (*asked, *given) if name in given})
    if table.columns == schema.columns and _has_only_bounds(schema, table.columns):
        extremes = _extreme_rows(table)
        try:
            _validated(table.rows(extremes), schema, sorts)
        except Mismatches as mismatches:
            raise Mismatches([_renumbered(each, extremes) for each in mismatches.found]) from None
        return table
    rows = _validated(table.rows(), schema, sorts) or []
    kinds = dict(schema.columns or {})
    kinds |= {name: ANY for row in rows for name in row if name not in kinds}
    return _cast({name: pd.Series([row.get(name) for row in rows], dtype=object) for name in kinds}, kinds)


def _columns_of(frame: pd.DataFrame, asked: dict[str, Kind], *, takes_others: bool) -> Json:
    if not frame.columns.is_unique or not all(isinstance(name, str) for name in frame.columns):
        raise Mismatch("its columns need names that are text, each used once")
    given: Json = {str(name): column for name, column in frame.items()}
    levels = [name for name in frame.index.names if isinstance(name, str) and name not in given]
    given |= {name: pd.Series(frame.index.get_level_values(name)) for name in levels if name in asked or takes_others}
    faults = []
    if missing := [name for name, kind in asked.items() if name not in given and not kind.nullable]:
        faults.append(Mismatch(f"it lacks the columns {missing}"))
    if not takes_others and (others := [name for name in given if name not in asked]):
        faults.append(Mismatch(f"the schema does not have its columns {others}. Leave them out, or rename them"))
    if not given and len(frame):
        faults.append(Mismatch("it has no columns"))
    Mismatches.raise_any(faults)
    return given


def _cast(given: Json, kinds: dict[str, Kind]) -> ComputedTable:
    columns, faults = {}, []
    for name, kind in kinds.items():
        try:
            columns[name] = cast(given[name], kind)
        except Mismatch as mismatch:
            faults.append(Mismatch(mismatch.problem, [mismatch.path[0], name, *mismatch.path[1:]]))
    Mismatches.raise_any(faults)
    return ComputedTable(pd.DataFrame(columns), kinds)


def _has_only_bounds(schema: Schema, columns: dict[str, Kind]) -> bool:
    if any(kind.name in ("list", "object", "any") for kind in columns.values()):
        return False
    for node in nodes_of(schema.normal):
        choices = [choice for choice in node.get("anyOf", ()) if choice != {"type": "null"}]
        has_other_labels = not all(isinstance(label, str | None) for label in node.get("enum", ()))
        if not node.keys() <= _TYPES_AND_BOUNDS or len(choices) > 1 or has_other_labels:
            return False
        if node.get("format") in ("date", "date-time") and node.keys() & {"minLength", "maxLength"}:
            return False
    return schema.python_type is None or schema.python_type.has_only_bounds()


def _extreme_rows(table: ComputedTable) -> list[int]:
    rows = set()
    for name, kind in table.columns.items():
        column: Any = table.frame[name]
        if (nulls := column.isna()).any():
            rows.add(int(nulls.argmax()))
        if len(present := column[~nulls]):
            sizes = present.str.len() if kind.name in ("str", "enum") else present
            rows |= {int(sizes.idxmin()), int(sizes.idxmax())}
    return sorted(rows)


def _renumbered(mismatch: Mismatch, rows: list[int]) -> Mismatch:
    return Mismatch(mismatch.problem, [*(rows[int(at)] for at in mismatch.path[:1]), *mismatch.path[1:]])


def _validated(table: Table, schema: Schema, sorts: list[Json]) -> Any:
    """The rows as JSON values, as the schema's validators leave them."""
    fields = [(name, field) for sort in sorts for name, field in sort.get("properties", {}).items()]
    takes_null = {name for name, field in fields if _takes_null(field, schema.normal)}
    # A frame has no other way than a null to leave a field out.
    rows = as_json([{key: held for key, held in row.items() if held is not None or key in takes_null} for row in table])
    if schema.check:
        Mismatches.raise_any(schema.check(rows))
    if python_type := schema.python_type:
        return as_json_columns(python_type.adapter, python_type.validate_exact(rows), schema.kind)
    return rows


def _takes_null(field: Any, root: Json) -> bool:
    nodes = alternatives([field], root)
    return not nodes or any("null" in node.get("type", ()) or None in node.get("enum", ()) for node in nodes)
