"""The right answers: which column holds them for each field, checked against the schema before anything is spent."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from typing import Any

from .._core.errors import BadInput, did_you_mean
from .._core.limits import one_line
from .._rows.source import Source
from .._values.tables.kinds import Kind
from .._values.tables.normal_form import resolve
from .._values.tables.schema import Schema
from .matching import UNKNOWN, key_of

_EXAMPLES = 4


def truth_columns(truth: Any, fields: Mapping[str, Kind], columns: list[str]) -> dict[str, str]:
    """By field."""
    pairs: Any = truth.items() if isinstance(truth, Mapping) else _pairs(truth, columns)
    found: dict[str, str] = {}
    for field, column in pairs:
        if not isinstance(column, str | int):
            raise BadInput("truth takes a column's name, or a dict of fields and columns, as in {'mood': 'label'}.")
        column = _named(str(column), columns, "The truth column {} is not in the input.")
        if field is None and len(fields) > 1 and column not in fields:
            example = f"{next(iter(fields))}={column}"
            raise BadInput(f"The schema has several fields. Say which one {column!r} is for, as in --truth {example}.")
        field = (column if column in fields else next(iter(fields))) if field is None else str(field)
        field = _named(field, list(fields), "The truth names {}, which is no field of the answer.")
        if found.setdefault(field, column) != column:
            raise BadInput(f"{field} has two truth columns, {found[field]!r} and {column!r}. Keep one.")
    if not found:
        raise BadInput("truth is empty. Name a column, or leave it out.")
    return found


def _pairs(truth: Any, columns: list[str]) -> Iterator[tuple[str | None, Any]]:
    """From `[FIELD=]COLUMN`, or several. A column's own name may have a comma or an equals sign."""
    for typed in truth if isinstance(truth, list | tuple) else [truth]:
        if not isinstance(typed, str) or typed in columns:
            yield None, typed
            continue
        for part in [typed] if typed.partition("=")[2].strip() in columns else typed.split(","):
            field, equals, column = (word.strip(" \"'") for word in part.partition("="))
            yield (field, column) if equals else (None, field)


def _named(typed: str, names: list[str], complaint: str) -> str:
    alike = [name for name in names if name.strip().casefold() == typed.strip().casefold()]
    if typed in names or len(alike) == 1:
        return typed if typed in names else alike[0]
    hint = did_you_mean(typed, names) or f" Use one of {one_line(', '.join(names), 200)}."
    raise BadInput(complaint.format(repr(typed)) + hint)


class Truth:
    """`keys` has a tuple for each row, with a key for each field; UNKNOWN where that truth is missing."""

    def __init__(self, columns: dict[str, str], fields: Mapping[str, Kind], source: Source, schema: Schema | None):
        self.columns = columns
        self.values = {field: source.values(column, 0, len(source)) for field, column in columns.items()}
        by_field = [self._keys(field, fields[field], schema) for field in columns]
        self.keys = list(zip(*by_field, strict=True))
        self.is_known = [any(key is not UNKNOWN for key in keys) for keys in self.keys]
        if not any(self.is_known):
            raise BadInput(f"The truth column {next(iter(columns.values()))!r} is empty in these rows. Fill it in.")

    def score(self, row: int, answer: tuple[Hashable, ...]) -> float:
        """Right only if every field that has a truth is."""
        return float(all(true is UNKNOWN or true == given for true, given in zip(self.keys[row], answer, strict=True)))

    def notes(self, rows: Any) -> list[str]:
        """Remarks on the rows in this mask."""
        counts = (sum(self.keys[row][at] is None for row in rows.nonzero()[0]) for at in range(len(self.columns)))
        return [f"{n:,} rows expect null for {field}" for field, n in zip(self.columns, counts, strict=True) if n]

    def _keys(self, field: str, kind: Kind, schema: Schema | None) -> list[Hashable]:
        keys: list[Hashable] = []
        impossible: dict[str, None] = {}
        for value in self.values[field]:
            try:
                keys.append(UNKNOWN if value is None or not str(value).strip() else key_of(value, kind))
            except ValueError:
                impossible[one_line(repr(value), 40)] = None
        expected = " | ".join(kind.choices) or f"of type {kind}"
        if schema and kind.name in ("int", "float") and not impossible:
            impossible = dict.fromkeys(map(repr, _out_of_range(set(keys) - {UNKNOWN}, field, schema)))
            expected = "limited by the schema"
        if impossible:
            examples = ", ".join(list(impossible)[:_EXAMPLES]) + (", …" if len(impossible) > _EXAMPLES else "")
            raise BadInput(
                f"The truth column {self.columns[field]!r} has {examples}, which could never match: {field} is "
                f"{expected}. Map the column to the schema's values, or change the schema."
            )
        return keys


def _out_of_range(numbers: set[Any], field: str, schema: Schema) -> list[Any]:
    import jsonschema

    root = resolve(schema.normal, schema.normal)
    node = root.get("properties", {}).get(field, {}) if schema.kind.fields else root
    validator = jsonschema.Draft202012Validator(schema.normal).evolve(schema=node)
    return sorted(number for number in numbers if not validator.is_valid(number))
