"""Knowing a call's change again by its values, in a frame that was saved and loaded back."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from .state import Past
from .tables import FrameState, unchanged

MOST_COLUMNS = 12
_FIRST_ROWS = 200


def keys_of(frame: FrameState, values: Any) -> Any:
    """One for each value. A CSV file keeps neither a number's type nor its last digits, so those do not count."""
    if not str(values.dtype).lower().startswith(("int", "uint", "float")):
        return frame.hashes(values)
    with np.errstate(all="ignore"):
        numbers = np.asarray(values.to_numpy(), "f8")
        numbers = np.where(numbers == np.round(numbers), numbers, numbers.astype("f4"))
    return np.where(np.isnan(numbers), np.nan, numbers + 0.0).view("u8")


def is_among(some: Any, others: Any) -> bool:
    """Each as often as it occurs."""
    values, counts = np.unique(some, return_counts=True)
    others = np.sort(others)
    return bool((np.searchsorted(others, values, "right") - np.searchsorted(others, values) >= counts).all())


@dataclass(frozen=True, eq=False)
class ColumnTrace:
    name: str
    old: Any  # None if the call added the column
    left: Any

    def is_in(self, frame: FrameState) -> bool:
        if self.name not in frame.names or not frame.rows:
            return False
        now = keys_of(frame, frame.values(self.name))
        if self.old is None:
            return is_among(now, self.left)
        if is_among(now, self.old):
            return False
        if is_among(now, self.left) or (is_among(self.left, now) and not is_among(self.old, now)):
            return not is_among(self.left, self.old)  # it was filtered, sorted or added to
        changed = self.old != self.left
        return len(now) == len(self.left) and bool(2 * (now == self.left)[changed].sum() > changed.sum())


class FirstRows:
    """A frame's length and first rows."""

    def __init__(self, frame: FrameState, past: Past = unchanged) -> None:
        self._rows, self._first = frame.rows, {}
        for name in frame.names[:MOST_COLUMNS]:
            with suppress(Exception):  # some values cannot be hashed
                self._first[name] = keys_of(frame, frame.values(name, past).head(_FIRST_ROWS)).tobytes()

    def matches(self, other: FirstRows) -> bool:
        """In most columns, since a file may give dates back as text."""
        same = [keys == other._first[name] for name, keys in self._first.items() if name in other._first]
        return self._rows == other._rows and 2 * sum(same) >= len(same) > 0

    def agreement(self, other: FirstRows) -> int:
        return len(self._first.items() & other._first.items()) if self._rows == other._rows else 0


@dataclass(frozen=True, eq=False)
class RowsTrace:
    old: FirstRows
    left: FirstRows

    def is_in(self, frame: FrameState) -> bool:
        now = FirstRows(frame)
        return self.left.matches(now) and self.left.agreement(now) > self.old.agreement(now)


Trace = ColumnTrace | RowsTrace
