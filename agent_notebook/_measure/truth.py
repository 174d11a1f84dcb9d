"""The right answers: which column holds them for each field, checked against the schema before anything is spent."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np
import numpy.typing as npt

from .._core.errors import BadInput, did_you_mean
from .._core.limits import first_few, one_line, plural
from .._rows.source import Source
from .._values.tables.kinds import Kind, Mismatch
from .._values.tables.schema import Schema
from .cells import Ambiguous, Cells
from .field_check import FieldCheck
from .from_review import TRUTH, labelled_rows
from .matching import UNKNOWN, is_blank

_EXAMPLES = 4


def truth_columns(truth: Any, fields: Mapping[str, Kind], columns: list[str]) -> dict[str, str]:
    """By field."""
    pairs: Any = truth.items() if isinstance(truth, Mapping) else _pairs(truth, columns)
    found: dict[str, str] = {}
    for field, column in pairs:
        if not isinstance(column, str | int):
            raise BadInput("truth takes a column's name, or a dict of fields and columns, as in {'mood': 'label'}.")
        column = _named(str(column), columns, "The truth column {} is not in the input.")
        if field is None and column not in fields and column.removesuffix(TRUTH) in fields:
            field = column.removesuffix(TRUTH)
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
    """`keys` has a tuple for each row, with a key for each field: None for the answer null, or else UNKNOWN."""

    def __init__(self, columns: dict[str, str], fields: Mapping[str, Kind], source: Source, schema: Schema | None):
        self.columns = columns
        self.values = {field: source.values(column, 0, len(source)) for field, column in columns.items()}
        checks = [FieldCheck(schema, field, fields[field]) for field in columns]
        rows = set(labelled_rows(source, columns.values()) or ())
        reviewed = [row in rows for row in range(len(source))] if rows else None
        by_field = [self._keys(check, source, reviewed) for check in checks]
        for column, check, keys in zip(columns.values(), checks, by_field, strict=True):
            if all(key is UNKNOWN for key in keys) and not (reviewed and check.may_be_null):
                raise BadInput(f"The truth column {column!r} is empty in these rows. Fill it in.")
        # A blank can be the answer null, or a row that nobody got to. The fields that cannot be null tell which.
        required = [keys for check, keys in zip(checks, by_field, strict=True) if not check.may_be_null]
        labelled = [any(key is not UNKNOWN for key in keys) for keys in zip(*required, strict=True)]
        self.is_known = reviewed if reviewed and len(required) < len(checks) else labelled or [True] * len(source)
        for check, keys in zip(checks, by_field, strict=True):
            if check.may_be_null:
                pairs = zip(keys, self.is_known, strict=True)
                keys[:] = [(None if key is UNKNOWN else key) if is_known else UNKNOWN for key, is_known in pairs]
        self.keys = list(zip(*by_field, strict=True))
        self._is_null = np.array([[key is None for key in keys] for keys in by_field])

    def score(self, row: int, answer: tuple[Hashable, ...]) -> float:
        """Right only if every field that has a truth is."""
        return float(all(true is UNKNOWN or true == given for true, given in zip(self.keys[row], answer, strict=True)))

    def notes(self, rows: npt.NDArray[np.bool_]) -> list[str]:
        """Remarks on the rows in this mask."""
        counts = zip(self.columns, self._is_null[:, rows].sum(axis=1).tolist(), strict=True)
        return [f"{plural(n, 'row')} expect{'s' * (n == 1)} null for {field}" for field, n in counts if n]

    def _keys(self, check: FieldCheck, source: Source, reviewed: list[bool] | None) -> list[Hashable]:
        """UNKNOWN for every blank."""
        values = self.values[check.field]
        if reviewed:
            values = [value if is_reviewed else None for value, is_reviewed in zip(values, reviewed, strict=True)]
        cells = Cells(values)
        keys: list[Hashable] = []
        known: dict[str, Hashable] = {}
        refused: list[tuple[int, ValueError]] = []
        for row, value in enumerate(values):
            if (spelling := repr(value)) not in known:
                try:
                    known[spelling] = _key(value, cells, check)
                except ValueError as error:
                    known[spelling] = UNKNOWN
                    refused.append((row, error))
                    if len(refused) > _EXAMPLES:
                        break
            keys.append(known[spelling])
        if refused:
            raise self._refusal(refused, check, source)
        return keys

    def _refusal(self, refused: list[tuple[int, ValueError]], check: FieldCheck, source: Source) -> BadInput:
        (row, error), field, kind = refused[0], check.field, check.kind
        shown = [one_line(repr(self.values[field][at]), 40) for at, other in refused if type(other) is type(error)]
        has = f"The truth column {self.columns[field]!r} has {first_few(shown, _EXAMPLES)}"
        where = f"{'The first' if shown[1:] else 'It'} is in row {source.label(row)}."
        if isinstance(error, Ambiguous):
            return BadInput(f"{has}, which can be read in two ways. {where} {error}")
        expected = " | ".join(kind.choices) or f"of type {kind.form or kind}"
        if isinstance(error, Mismatch):
            expected = f"limited by the schema ({error.problem})"
        return BadInput(
            f"{has}, which could never match: {field} is {expected}. {where} "
            "Map the column to the schema's values, or change the schema."
        )


def _key(value: Any, cells: Cells, check: FieldCheck) -> Hashable:
    if is_blank(value, check.kind):
        return UNKNOWN
    try:
        read = cells.read(value, check.kind)
    except ValueError as error:
        if isinstance(error, Ambiguous) or not check.reads_text(value):
            raise
        read = value
    return check.key(read)
