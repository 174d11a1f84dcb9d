"""Taking one call's change out of a frame that the user has worked on since, a whole column at a time."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np

from .state import Past
from .tables import FrameState
from .traces import MOST_COLUMNS, ColumnTrace, FirstRows, RowsTrace, Trace, is_among, keys_of

_MOST_NAMED = 4


class Conflict(Exception):
    """The change cannot be told from the user's work. Its text is the reason."""


class ColumnChange:
    """Which columns a call changed, and how it left them."""

    def __init__(self, before: FrameState, after: FrameState, past: Past, *, may_move_rows: bool) -> None:
        self.before, self._order = before, after.names
        self._rows_changed = before.rows != after.rows or bool(before.other_changes(after, past))
        old, new = before.by_name(), after.by_name()
        common = [] if self._rows_changed else [name for name in new if name in old]
        self._untouched = [name for name in common if before.same_column(old[name], new[name], past)]
        self._rows_changed |= may_move_rows and not self._untouched
        touched = [] if self._rows_changed else [name for name in new if name not in self._untouched]
        self._removed = [name for name in old if name not in new]
        self._left = after.select(touched)
        self._first_rows = FirstRows(after) if self._rows_changed else None
        # A write behind the back of copy-on-write would change `_left` too, and so go unnoticed without these.
        self._marks = {name: after.mark_named(name) for name in touched} if after.is_pinned else {}

    @property
    def is_empty(self) -> bool:
        """The call changed something else, such as `attrs`."""
        return not (self._left.names or self._removed) and self._order == self.before.names

    def sizes(self) -> dict[object, int]:
        return self._left.data_sizes()

    def traces(self, past: Past) -> list[Trace]:
        if self._first_rows:
            return [RowsTrace(FirstRows(self.before, past), self._first_rows)]
        found: list[Trace] = []
        for name in self._left.names[:MOST_COLUMNS]:
            with suppress(Exception):  # some values cannot be hashed
                old = keys_of(self.before, self.before.values(name, past)) if name in self.before.names else None
                found.append(ColumnTrace(name, old, keys_of(self._left, self._left.values(name))))
        return found

    def taken_out_of(self, now: FrameState, past: Past) -> dict[str, Any] | None:
        """The frame's columns in order: old values, or None for one that stays. None if the change is not there."""
        if self._rows_changed:
            raise Conflict("the agent changed its rows, and your later changes cannot be lined up with the old ones")
        old = {name: self.before.values(name, past) for name in self.before.names}
        left = {name: self._left.values(name) for name in self._left.names}
        present = {name: now.values(name) for name in now.names}
        if any(_is_rearranged(now, values, old[name]) for name, values in left.items() if name in old):
            raise Conflict("the agent changed the order of its rows, and it has changed since")
        rows = self._line_up(now, present, old, left)
        own = [values for name, values in present.items() if name not in old and name not in left]
        changes: dict[str, Any] = {}
        edited = []
        for name in (*left, *self._removed):
            was = now.take(old[name], rows) if name in old else None
            if name not in present and name in left:
                # It was dropped, unless one of the user's columns is this one under another name.
                if own and (name in old or any(now.equal(it, now.take(left[name], rows)) for it in own)):
                    edited.append(name)
            elif name not in present:
                changes[name] = was
            elif was is not None and now.equal(present[name], was):
                continue
            elif name in left and self._is_intact(name) and now.equal(present[name], now.take(left[name], rows)):
                changes[name] = was
            else:
                edited.append(name)
        if edited:
            raise Conflict(_changed_since(edited))
        order = self._restored_order([name for name in {**present, **changes} if name in old or name not in changes])
        return {name: changes.get(name) for name in order} if changes or order != now.names else None

    def _is_intact(self, name: str) -> bool:
        is_marked_so = name not in self._marks or self._marks[name] == self._left.mark_named(name)
        return is_marked_so and not self._left.holds_containers(name)

    def _line_up(self, now: FrameState, present: dict[str, Any], old: dict[str, Any], left: dict[str, Any]) -> Any:
        """For each row, where it was when the call ended."""
        witnesses = {name: old[name] for name in self._untouched if name in present}
        known = witnesses | {name: values for name, values in left.items() if name in present}
        rows = now.rows_in(self._left if left else self.before)
        if rows is not None and not any(
            _is_rearranged(now, present[name], now.take(values, rows), values) for name, values in known.items()
        ):
            return rows
        if known:
            # Labels are no guide after `reset_index`, and Polars has none, so rows are known by all their values.
            keys, wanted = _row_keys(now, list(known.values())), _row_keys(now, [present[name] for name in known])
            if is_among(wanted, keys):
                distinct, first, group = np.unique(keys, return_index=True, return_inverse=True)
                needed = [old[name] for name in old if name not in witnesses]
                if all(now.equal(now.take(values, first[group]), values) for values in needed):
                    return first[np.searchsorted(distinct, wanted)]
        raise Conflict("its rows have changed since, and cannot be lined up with the old ones")

    def _restored_order(self, names: list[str]) -> list[str]:
        old, order = self.before.names, [name for name in names if name not in self._removed]
        shared = [name for name in order if name in old]
        if shared == [name for name in self._order if name in shared]:  # the user has not rearranged them
            as_before = (name for name in old if name in shared)
            order = [next(as_before) if name in shared else name for name in order]
        for at, name in enumerate(old):
            if name in self._removed:
                order.insert(max((order.index(it) + 1 for it in old[:at] if it in order), default=0), name)
        return order


def _is_rearranged(frame: FrameState, values: Any, expected: Any, source: Any = None) -> bool:
    """Whether they differ only as a sort or a filter would make them."""
    source = expected if source is None else source
    if values.dtype != expected.dtype or frame.equal(values, expected):
        return False
    return is_among(frame.hashes(values), frame.hashes(source))


def _row_keys(frame: FrameState, columns: list[Any]) -> Any:
    keys = np.zeros(len(columns[0]), "u8")
    for values in columns:
        keys = keys * np.uint64(1_000_003) + frame.hashes(values)
    return keys


def _changed_since(names: list[str]) -> str:
    listed = ", ".join(repr(name[:60]) for name in names[:_MOST_NAMED])
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return (
        f"its column {listed} has changed since"
        if len(names) == 1
        else f"its columns {listed}{more} have changed since"
    )
