"""What the states of all tables share: they are compared, marked and described column by column."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np

from .state import Past, State, count_change, digest

SMALL_BYTES = 4 << 20  # below this, copying or hashing a whole table costs next to nothing
_MOST_COLUMNS_NAMED = 4
_ROWS_SAMPLED = 2_000


class TableState(State):
    rows: int
    labels: list[str | None]  # None for a label that is not text, and so may well be a value
    columns: list[Any]
    marks: dict[str | None, object] | None = None  # from the latest `mark`; True for a column that was not hashed
    is_series = False
    is_pinned = False  # whether this state's columns keep their values whatever is done to the table

    def same_column(self, old: Any, new: Any, past: Past) -> bool:
        raise NotImplementedError

    def mark_column(self, column: Any) -> object:
        raise NotImplementedError

    def mark_rest(self) -> object:
        """A mark of everything but the values in the columns."""
        return self.labels, self.rows

    def other_changes(self, now: Any, past: Past) -> list[str]:
        return []

    def has_new_values(self, now: Any, label: Any, past: Past) -> bool:
        """Whether a column holds values that it did not, where rows were dropped."""
        return False

    def differs(self, now: TableState, past: Past) -> bool:
        return not self.has_same_values(now, past)

    def has_same_values(self, now: TableState, past: Past) -> bool:
        if (self.rows, self.labels) != (now.rows, now.labels) or self.other_changes(now, past):
            return False
        return all(self.same_column(old, new, past) for old, new in zip(self.columns, now.columns, strict=True))

    def summary(self, now: TableState, past: Past) -> str:
        if self.is_series != now.is_series:
            return ""
        parts = [count_change(self.rows, now.rows, "rows")]
        if not self.is_series:
            parts += self._column_changes(now, past)
        if self.rows == now.rows:
            parts += self.other_changes(now, past)
        return ", ".join(filter(None, parts))

    def _column_changes(self, now: TableState, past: Past) -> list[str]:
        old, new = dict(zip(self.labels, self.columns, strict=True)), dict(zip(now.labels, now.columns, strict=True))
        if None in old or None in new or len(old) < len(self.labels) or len(new) < len(now.labels):
            return [count_change(len(self.labels), len(now.labels), "columns")]
        common = [label for label in new if label in old]
        if self.rows == now.rows:
            changed = [label for label in common if not self.same_column(old[label], new[label], past)]
        else:
            changed = [label for label in common if now.rows < self.rows and self.has_new_values(now, label, past)]
        groups = {
            "changed": changed,
            "added": [label for label in new if label not in old],
            "removed": [label for label in old if label not in new],
        }
        parts = []
        for verb, labels in groups.items():
            if len(labels) > _MOST_COLUMNS_NAMED:
                parts.append(f"{len(labels):,} columns {verb}")
            else:
                parts += [f"{' '.join(str(label).split())[:60]} {verb}" for label in labels]
        if old.keys() == new.keys() and self.labels != now.labels:
            parts.append("columns reordered")
        return parts

    def mark(self, before: TableState | None) -> bytes:
        # A column that an earlier state still holds is not hashed, so that changing one column costs one column.
        pinned = dict(zip(before.labels, before.columns, strict=True)) if before and before.is_pinned else {}
        marks = [
            (label in pinned and self.same_column(pinned[label], column, unchanged)) or self.mark_column(column)
            for label, column in zip(self.labels, self.columns, strict=True)
        ]
        self.marks = dict(zip(self.labels, marks, strict=True))
        return digest(repr((marks, self.mark_rest())).encode(errors="replace"))


def unchanged(array: Any) -> Any:
    return array


class FrameState(TableState):
    """A table whose columns can be put back one by one. Values are passed as the library's own Series."""

    @property
    def names(self) -> list[str]:
        return [label for label in self.labels if label is not None]

    @property
    def has_named_columns(self) -> bool:
        return not self.is_series and len(set(self.names)) == len(self.labels)

    def by_name(self) -> dict[str, Any]:
        return dict(zip(self.names, self.columns, strict=True))

    def mark_named(self, name: str) -> object:
        known = (self.marks or {}).get(name, True)
        return self.mark_column(self.columns[self.labels.index(name)]) if known is True else known

    def data_sizes(self) -> dict[object, int]:
        return self.shared_sizes()

    def holds_containers(self, name: str) -> bool:
        """Whether its cells could have been changed in place."""
        return False

    def has_new_values(self, now: FrameState, label: str, past: Past) -> bool:
        with suppress(Exception):  # some values cannot be hashed
            old, new = self.values(label, past), now.values(label).head(_ROWS_SAMPLED)
            # A filter keeps the order, so the first rows mostly settle it.
            parts = old.head(10 * _ROWS_SAMPLED), old
            return old.dtype != new.dtype or not any(np.isin(self.hashes(new), self.hashes(it)).all() for it in parts)
        return False

    def values(self, name: str, past: Past = unchanged) -> Any:
        raise NotImplementedError

    def select(self, names: list[str]) -> FrameState:
        """The state of these columns alone, which keeps their values whatever is done to the frame."""
        raise NotImplementedError

    def rows_in(self, earlier: Any) -> Any:
        """The position that each row had, going by labels, or None if they do not tell."""
        raise NotImplementedError

    def take(self, values: Any, rows: Any) -> Any:
        raise NotImplementedError

    def equal(self, a: Any, b: Any) -> bool:
        return bool(a.dtype == b.dtype and a.equals(b))

    def hashes(self, values: Any) -> Any:
        raise NotImplementedError

    def with_columns(self, frame: Any, columns: dict[str, Any]) -> Any:
        """A new frame with these columns. Those that are None are the frame's own."""
        raise NotImplementedError
