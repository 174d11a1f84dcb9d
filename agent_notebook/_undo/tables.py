"""What the states of all tables share: they are compared, marked and described column by column."""

from __future__ import annotations

from typing import Any

from .state import Past, State, count_change, digest

SMALL_BYTES = 4 << 20  # below this, copying or hashing a whole table costs next to nothing
_MOST_COLUMNS_NAMED = 4


class Table(State):
    rows: int
    labels: list[str | None]  # None for a label that is not text, and so may well be a value
    columns: list[Any]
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

    def differs(self, now: Table, past: Past) -> bool:
        if (self.rows, self.labels) != (now.rows, now.labels) or self.other_changes(now, past):
            return True
        return not all(self.same_column(old, new, past) for old, new in zip(self.columns, now.columns, strict=True))

    def summary(self, now: Table, past: Past) -> str:
        if self.is_series != now.is_series:
            return ""
        parts = [count_change(self.rows, now.rows, "rows")]
        if not self.is_series:
            parts += self._column_changes(now, past)
        if self.rows == now.rows:
            parts += self.other_changes(now, past)
        return ", ".join(filter(None, parts))

    def _column_changes(self, now: Table, past: Past) -> list[str]:
        old, new = dict(zip(self.labels, self.columns, strict=True)), dict(zip(now.labels, now.columns, strict=True))
        if None in old or None in new or len(old) < len(self.labels) or len(new) < len(now.labels):
            return [count_change(len(self.labels), len(now.labels), "columns")]
        common = [label for label in new if label in old and self.rows == now.rows]
        groups = {
            "changed": [label for label in common if not self.same_column(old[label], new[label], past)],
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

    def mark(self, before: Table | None) -> bytes:
        # A column that an earlier state still holds is not hashed, so that changing one column costs one column.
        pinned = dict(zip(before.labels, before.columns, strict=True)) if before and before.is_pinned else {}
        marks = [
            (label in pinned and self.same_column(pinned[label], column, lambda array: array))
            or self.mark_column(column)
            for label, column in zip(self.labels, self.columns, strict=True)
        ]
        return digest(repr((marks, self.mark_rest())).encode(errors="replace"))
