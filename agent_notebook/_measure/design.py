"""The layout of a comparison: its variants, its rows, and what in an answer is compared."""

from __future__ import annotations

import random
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from .._core.transcript import Json
from .._rows.source import Source
from .._values.tables.kinds import Kind
from .matching import key_of
from .metrics import Metric
from .truth import Truth
from .variants import Variant


@dataclass(frozen=True)
class Design:
    variants: list[Variant]
    repeats: int
    source: Source
    columns: list[str]  # of the input; none where there is no frame
    shown_columns: list[str]  # those of the input that some prompt uses
    text_columns: set[str]  # those of them that are only used as `{column!s}`
    fields: dict[str, Kind]  # of any variant's answers
    shared_fields: list[str]  # those that every variant has
    truth: Truth | None
    metric: Metric
    score_name: str  # empty where nothing is scored
    seed: int | None = None  # where the rows are a sample
    is_judged: bool = False

    @property
    def has_frame(self) -> bool:
        return bool(self.columns)

    @cached_property
    def turns(self) -> list[int]:
        """By row: its place in the random order in which the rows are asked."""
        turns = list(range(len(self.source)))
        random.Random(f"turns {self.seed or 0}").shuffle(turns)
        return turns

    def slots(self) -> list[tuple[int, str]]:
        """A variant's number and a title, for each of its repeats."""
        repeats = [f", repeat {repeat + 1}" for repeat in range(self.repeats)] if self.repeats > 1 else [""]
        return [(number, it.label + repeat) for number, it in enumerate(self.variants) for repeat in repeats]

    @cached_property
    def compared(self) -> list[str]:
        """Free text beside a label, such as a reason, would make every answer differ."""
        if self.truth:
            return list(self.truth.columns)
        names = self.shared_fields or list(self.fields)
        return [name for name in names if self.fields[name].name != "str"] or names

    def key(self, values: Json) -> tuple[Hashable, ...]:
        return tuple(_key(values.get(name), self.fields[name]) for name in self.compared)

    def whole(self, values: Json | None) -> Any:
        return _one_or_all(values, list(values or ()))

    def compared_part(self, values: Json | None) -> Any:
        return _one_or_all(values, self.compared)

    def truth_at(self, row: int) -> Any:
        assert self.truth
        return self.compared_part({field: held[row] for field, held in self.truth.values.items()})


def _key(value: Any, kind: Kind) -> Hashable:
    try:
        return key_of(value, kind)
    except ValueError:  # a validator may have made it into something else
        return repr(value)


def _one_or_all(values: Json | None, names: list[str]) -> Any:
    if values is None:
        return None
    return values.get(names[0]) if len(names) == 1 else {name: values.get(name) for name in names}
