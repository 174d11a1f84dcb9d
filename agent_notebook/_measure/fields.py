"""The fields of a comparison's answers, where each variant may have its own schema, and the truth for them."""

from __future__ import annotations

from typing import Any

from .._core.errors import BadInput
from .._rows.results import result_columns
from .._rows.source import Source
from .._values.tables.kinds import Kind
from .._values.tables.schema import Schema
from .truth import Truth, truth_columns

_ALIKE = {"enum": "str", "int": "float"}


class Fields:
    """`schemas` are by the name of the first variant that has each."""

    def __init__(self, schemas: dict[str, Schema | None]) -> None:
        self._schemas = schemas
        self._own = {name: result_columns(schema) for name, schema in schemas.items()}
        self.kinds: dict[str, Kind] = {}  # by which every variant's answers are matched
        for kinds in self._own.values():
            self.kinds |= {field: kind for field, kind in kinds.items() if field not in self.kinds}
        self.shared = [field for field in self.kinds if all(field in kinds for kinds in self._own.values())]

    def truth_columns(self, typed: Any, columns: list[str]) -> dict[str, str]:
        """By field. A column alone is for the field of a variant that has only one."""
        try:
            found = truth_columns(typed, self.kinds, columns)
        except BadInput:
            if len(fewest := min(self._own.values(), key=len)) > 1:
                raise
            found = truth_columns(typed, fewest, columns)
        for name, kinds in self._own.items():
            if lacking := [field for field in found if field not in kinds]:
                raise BadInput(f"The truth is for {lacking[0]}, a field that {name!r} lacks. Add it to its schema.")
        return found

    def read_truth(self, columns: dict[str, str], source: Source) -> Truth:
        """By the widest schema: were `str` to decide over `str?`, the rows that expect null would not count."""
        widest = max(self._own, key=lambda name: sorted((_width(self._own[name][it]) for it in columns), reverse=True))
        for name, kinds in self._own.items():
            for field in columns:
                if not _holds(wide := self._own[widest][field], kinds[field]):
                    types = f"{wide} in {widest!r} and {kinds[field]} in {name!r}"
                    raise BadInput(f"{field} is {types}, so one truth cannot score both. Give it one type.")
        truth = self._truth_by(widest, columns, source)
        for name in self._own.keys() - {widest}:
            self._truth_by(name, columns, source)  # it refuses truth that this variant could never match
        self.kinds |= {field: self._own[widest][field] for field in columns}
        return truth

    def _truth_by(self, name: str, columns: dict[str, str], source: Source) -> Truth:
        try:
            return Truth(columns, self._own[name], source, self._schemas[name])
        except BadInput as error:
            if len(self._own) == 1:
                raise
            raise BadInput(f"For {name!r}: {error}") from None


def _width(kind: Kind) -> tuple[bool, bool, int]:
    item = kind.item or kind
    return kind.nullable, item.name == "float", len(item.choices)


def _holds(wide: Kind, other: Kind) -> bool:
    """Whether an answer of the other kind, matched as one of the wide kind, equals the truth just when it is right."""
    if _ALIKE.get(wide.name, wide.name) != _ALIKE.get(other.name, other.name) or other.nullable > wide.nullable:
        return False
    if (wide.form, wide.places) != (other.form, other.places):
        return False
    if wide.item and other.item:
        return _holds(wide.item, other.item)
    if wide.fields.keys() != other.fields.keys():
        return False
    inside = all(_holds(kind, other.fields[name]) for name, kind in wide.fields.items())
    return inside and (wide.name, other.name) != ("int", "float")
