"""How a row's packed answer agrees with two single ones, and whether packing is to blame where it does not."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..._core.limits import plural
from ..._core.transcript import Json
from ..._values.tables.kinds import Kind
from ..._values.tables.schema import Schema
from ..results import result_columns

_EXACT = ("enum", "bool", "int", "float", "date", "datetime")
_FALSE_ALARMS = 0.01  # for all fields together

Reader = Callable[[Json], Any]


@dataclass(frozen=True)
class Agreement:
    field: str
    rows: int
    packed: int  # rows whose packed answer is the first single one
    singles: int  # rows whose two single answers are the same
    chance: float  # of a packed answer being the odd one out this often, if packing changed nothing
    is_changed: bool

    def __str__(self) -> str:
        from ..._values.shares import share_interval  # SciPy is slow to import

        low, high = share_interval(self.packed / self.rows, self.rows)
        return (
            f"For {self.field!r}, packed and single answers agree in {self.packed} of {plural(self.rows, 'row')} "
            f"({self.packed / self.rows:.0%}; 95% interval {low:.0%} to {high:.0%}), "
            f"and two single answers in {self.singles} ({self.singles / self.rows:.0%})."
        )


def compared_fields(schema: Schema | None) -> tuple[dict[str, Reader], list[str]]:
    """How to read each field that can be compared, and the names of those that are free text."""
    columns = result_columns(schema)
    fields = {name: (kind, partial(_value, name, kind)) for name, kind in columns.items()}
    if (item := columns["answer"].item if "answer" in columns and len(columns) == 1 else None) and item.fields:
        fields = {name: (kind, partial(_of_each_item, name, kind)) for name, kind in item.fields.items()}
    readers: dict[str, Reader] = {name: read for name, (kind, read) in fields.items() if _is_exact(kind)}
    return readers, [name for name in fields if name not in readers]


def agreements(readers: dict[str, Reader], rows: Sequence[Sequence[Json]]) -> list[Agreement]:
    """Each row is its packed answer and its two single ones. The field that is most in doubt comes first.

    If packing changes nothing, then where one of the three differs from the other two, it is the packed one a third of
    the time, however noisy the model is. That is the test.
    """
    from scipy import stats

    found = []
    for field, read in readers.items():
        trios = [[read(answer) for answer in row] for row in rows]
        packed_is_odd = sum(first == second != packed for packed, first, second in trios)
        single_is_odd = sum(first != second and packed in (first, second) for packed, first, second in trios)
        chance = float(stats.binom.sf(packed_is_odd - 1, packed_is_odd + single_is_odd, 1 / 3))
        same = sum(it[0] == it[1] for it in trios), sum(it[1] == it[2] for it in trios)
        found.append(Agreement(field, len(rows), *same, chance, chance < _FALSE_ALARMS / len(readers)))
    return sorted(found, key=lambda it: (it.chance, it.packed))


def _is_exact(kind: Kind) -> bool:
    return _is_exact(kind.item) if kind.item else kind.name in _EXACT or kind.form == "decimal"


def _value(name: str, kind: Kind, answer: Json) -> Any:
    """The order of a list, such as of tags, does not count."""
    value = answer.get(name)
    return sorted(value, key=repr) if isinstance(value, list) and kind.form != "tuple" else value


def _of_each_item(name: str, kind: Kind, answer: Json) -> Any:
    return sorted((_value(name, kind, item) for item in answer["answer"] or ()), key=repr)
