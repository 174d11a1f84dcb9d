"""What is labelled: each field's type, from a schema or from a column of answers, and reading a value as one."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from ..._core.errors import BadInput, did_you_mean
from ..._core.limits import one_line
from ..._core.progress import ERROR_COLUMN
from ..._rows.placeholders import listed
from ..._rows.results import result_columns
from ..._rows.source import Source
from ..._values.tables.kinds import ANY, Kind, Mismatch, convert
from ..._values.tables.schema import Schema, parse_schema
from ..cells import Cells
from ..field_check import FieldCheck
from ..matching import is_blank, key_of

_MOST_SUGGESTIONS = 12
_EXPECTED = {"bool": "True or False", "int": "a whole number", "float": "a number", "str": "some text"}
_EXPECTED |= {"date": "a date, as YYYY-MM-DD", "datetime": "a date and time", "object": "an object, as JSON"}
_KINDS = {bool: "bool", int: "int", float: "float", Decimal: "float", str: "str", list: "list", dict: "object"}


@dataclass(frozen=True)
class Field:
    name: str
    kind: Kind  # it is nullable where null is an answer
    check: FieldCheck
    answers: list[Any] | None  # the model's, by row, if the frame has them
    suggestions: tuple[Any, ...] = ()  # for text, numbers or items of which the answers have only a few

    def read(self, value: Any) -> Any:
        """As JSON, the way it is stored. Raises `BadInput`."""
        try:
            if is_blank(value, self.kind):
                if self.kind.nullable:
                    return None
                raise ValueError
            read = Cells([value]).read(value, self.kind)
            self.check.key(read)
        except ValueError as error:
            expected = " | ".join(self.kind.choices) or _EXPECTED.get(self.kind.name, f"a {self.kind.name}")
            why = error.problem if isinstance(error, Mismatch) else f"give {expected}"
            raise BadInput(f"{self.name} cannot be {one_line(repr(value), 60)}: {why}.") from None
        return read

    def disagrees(self, position: int, label: Any) -> bool:
        """Whether the model has another answer for that row, or none."""
        try:
            return self.answers is not None and key_of(self._as_answer(self.answers[position]), self.kind) != key_of(
                self.typed(label), self.kind
            )
        except ValueError:
            return True

    def typed(self, stored: Any) -> Any:
        """As a column holds it."""
        return None if stored is None else convert(stored, self.kind)

    def typed_answers(self, rows: int) -> list[Any]:
        """A column from a CSV file may spell them otherwise. Raises `BadInput` for one that is not of this field."""
        known: dict[str, Any] = {"None": None}
        for answer in self.answers or ():
            if (spelling := repr(answer)) not in known:
                known[spelling] = self._as_answer(answer)
        return [known[repr(answer)] for answer in self.answers or [None] * rows]

    def _as_answer(self, answer: Any) -> Any:
        if self.kind.name == "str" and isinstance(answer, str):
            return answer
        return None if is_blank(answer, self.kind) else self.typed(self.read(answer))


def fields_of(spec: Any, source: Source) -> dict[str, Field]:
    """`spec` is a list of columns, one column, or a schema."""
    if isinstance(spec, str) and (spec in source.columns or not any(mark in spec for mark in ":{.")):
        spec = [spec]
    if not isinstance(spec, list | tuple):
        schema = parse_schema(spec, one_row=True)
        return {name: _declared(name, kind, schema, source) for name, kind in result_columns(schema).items()}
    if not spec:
        raise BadInput('There is no field to label. Name a column of answers, or give a schema such as "spam: bool".')
    return {name: field_in(source, name) for name in map(str, spec)}


def column_named(name: str, source: Source, otherwise: str = "") -> str:
    if name not in source.columns:
        hint = did_you_mean(name, source.columns) or f" The columns are: {listed(source.columns)}.{otherwise}"
        raise BadInput(f"The frame has no column {name!r}.{hint}")
    return name


def field_in(source: Source, name: str) -> Field:
    column_named(name, source, f' For a field with no answers yet, give a schema, as in "{name}: bool".')
    answers = source.values(name, 0, len(source))
    present = [answer for answer in answers if answer is not None]
    choices = source.choices(name)
    if not (present or choices or source.dtype(name).lower().startswith("bool")):
        raise BadInput(f'The column {name!r} is empty, so its type is unknown. Give a schema, as in "{name}: bool".')
    kind = Kind("enum", choices=choices) if choices else _kind_of(present) if present else Kind("bool")
    failed = set(source.failed_before(0, len(source)))
    # In a map's result, a null in a row that did not fail is the model's answer.
    has_nulls = ERROR_COLUMN in source.columns and any(it is None and at not in failed for at, it in enumerate(answers))
    suggestions = _suggestions(present, kind)
    kind = replace(kind, nullable=has_nulls or (kind.name == "str" and not suggestions))
    return Field(name, kind, FieldCheck(None, name, kind), answers, suggestions)


def _declared(name: str, kind: Kind, schema: Schema, source: Source) -> Field:
    answers = source.values(name, 0, len(source)) if name in source.columns else None
    check = FieldCheck(schema, name, kind)
    return Field(name, replace(kind, nullable=check.may_be_null), check, answers)


def _kind_of(values: list[Any]) -> Kind:
    types = set(map(type, values))
    if all(issubclass(it, date) for it in types):
        has_times = any(isinstance(it, datetime) and it.time() != time() for it in values)
        return Kind("datetime" if has_times else "date")
    names = {_KINDS.get(it, "any") for it in types}
    if names == {"list"}:
        items = [item for value in values for item in value if item is not None]
        return Kind("list", item=_kind_of(items) if items else Kind("str"))
    if names == {"int", "float"}:
        return Kind("float")
    return Kind(names.pop()) if len(names) == 1 and "any" not in names else ANY


def _suggestions(values: list[Any], kind: Kind) -> tuple[Any, ...]:
    if kind.item:
        return _suggestions([item for value in values for item in value if item is not None], kind.item)
    if kind.name not in ("str", "int", "float"):
        return ()
    counts = Counter(values)
    return tuple(sorted(counts)) if len(counts) <= _MOST_SUGGESTIONS and len(counts) < len(values) else ()
