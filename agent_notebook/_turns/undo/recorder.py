"""Turns what a snapshot found into the entries of a step, keeping only what is needed to put them back."""

from __future__ import annotations

import types
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from .arrays import Array
from .columns import ColumnChange
from .graph import Extent, Graph
from .snapshot import Snapshot
from .state import State, same_item
from .step import ABSENT, SAME, Copy, Entry, SavedBuffer, SavedObject, mark_variable
from .tables import FrameState, TableState


class StepBuilder:
    def __init__(self, snapshot: Snapshot, namespace: Mapping[str, Any], budget_bytes: int) -> None:
        self.entries: dict[str, Entry] = {}
        self.pinned: dict[int, State] = {}  # the states that the marks rest on
        self._snapshot, self._now, self._budget = snapshot, Graph(namespace), budget_bytes
        self._objects: dict[int, SavedObject] = {}
        self._buffers: dict[int, SavedBuffer] = {}
        self._columns: dict[tuple[int, int], ColumnChange] = {}
        self._sizes: dict[object, int] = {}
        self._values: dict[str, Any] = {}
        self._frames: dict[str, FrameState] = {}  # the old states of those that can be put back by column

    def add(self, name: str, old: Any, new: Any) -> None:
        snapshot, is_rebound = self._snapshot, not same_item(old, new)
        is_module = all(value is ABSENT or issubclass(type(value), types.ModuleType) for value in (old, new))
        is_listed = not (is_module or name.startswith("_"))
        if old is ABSENT:
            if is_listed:
                self.entries[name], self._values[name] = Entry("created", True, None, Copy(ABSENT)), new
            return
        if not (is_rebound or snapshot.changed):
            return
        extent = snapshot.extent_of(name, old)
        if not is_rebound and snapshot.changed.keys().isdisjoint(extent.nodes):
            return
        plain_summary = "rebound" if is_rebound else "changed"
        summary = "deleted" if new is ABSENT else snapshot.summary(old, new) or plain_summary
        copy = self._copy(old if is_rebound else SAME, extent)
        if copy:
            copy.root_id = id(old)
            copy.root = extent.nodes[id(old)].state if copy.objects else None
        if copy and type(old) is type(new):
            state = extent.nodes[id(old)].state
            if isinstance(state, TableState) and state.is_pinned:
                self.pinned[id(new)] = state  # a table made from another shares most of its columns
            if isinstance(state, FrameState) and state.has_named_columns and copy.objects.keys() <= {id(old)}:
                self._frames[name] = state
        self.entries[name], self._values[name] = Entry(summary, is_listed, None, copy), new

    def _copy(self, value: Any, extent: Extent) -> Copy | None:
        snapshot = self._snapshot
        if not extent.is_whole or self._budget <= 0:
            return None
        copy = Copy(value, sizes=extent.sizes())
        for key in extent.buffer_ids() & snapshot.buffers.keys():
            buffer = snapshot.buffers[key]
            if buffer.copy is None:
                return None
            if key not in self._buffers:
                self._buffers[key] = SavedBuffer(buffer, buffer.mark())
            copy.buffers[key], copy.sizes[id(buffer)] = self._buffers[key], buffer.copy.nbytes
        for key in snapshot.changed.keys() & extent.nodes.keys():
            node = snapshot.changed[key]
            if isinstance(node.state, Array) and node.state.has_same_form(Array(node.value)):
                continue  # its buffer is all that changed
            copy.objects[key] = self._objects.setdefault(key, SavedObject(node.value, node.state, None))
        held = [saved.buffer.copy for saved in copy.buffers.values()]
        if value is SAME and not copy.objects and not any(array.dtype.hasobject for array in held):
            copy.sizes = {id(saved.buffer): saved.buffer.copy.nbytes for saved in copy.buffers.values()}
        if not all(saved.is_weak for saved in copy.objects.values()):
            # A list or a dict cannot be held weakly, so what the code put into it stays alive too.
            for saved in copy.objects.values():
                copy.sizes.update(self._now.walk(saved.target()).sizes())
        if sum({**self._sizes, **copy.sizes}.values()) > self._budget:
            return None
        self._sizes.update(copy.sizes)
        return copy

    @property
    def reads(self) -> list[str]:
        return list(self._snapshot.extents)

    def mark_all(self) -> None:
        """Notes how the code left things. A variable that cannot be known again cannot safely be put back."""
        for entry in self.entries.values():
            if entry.copy:
                states = {key: saved.state for key, saved in entry.copy.objects.items()}
                self.pinned.update(
                    {key: it for key, it in states.items() if isinstance(it, TableState) and it.is_pinned}
                )
        for name, entry in self.entries.items():
            entry.left = mark_variable(self._now, self._values[name], self.pinned)
            entry.left_id = id(self._values[name])
            objects = entry.copy.objects if entry.copy else {}
            for key, saved in objects.items():
                saved.left = self._now.mark_one(saved.target(), self.pinned.get(key))
            if entry.left is None or any(saved.left is None for saved in objects.values()):
                entry.copy = None
            if entry.copy and name in self._frames:
                with suppress(Exception):  # it can still be put back whole
                    self._note_columns(entry.copy, self._frames[name], self._now.nodes[id(self._values[name])].state)

    def _note_columns(self, copy: Copy, before: FrameState, after: State) -> None:
        if not (isinstance(after, FrameState) and type(after) is type(before) and after.has_named_columns):
            return
        key, snapshot = (id(before), id(after)), self._snapshot
        if key not in self._columns:
            self._columns[key] = ColumnChange(before, after, snapshot.past, may_move_rows=snapshot.reach.may_move_rows)
        sizes = self._columns[key].sizes()
        if sum({**self._sizes, **sizes}.values()) <= self._budget:
            copy.columns = self._columns[key]
            copy.sizes.update(sizes)
            self._sizes.update(sizes)
