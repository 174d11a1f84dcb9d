"""The changes that one piece of code made to variables, with what it takes to put them back.

A variable is put back only if it is as the code left it, and so is every object that would be written to, and no
variable that is kept leads to one of those objects.
"""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable, Container
from dataclasses import dataclass, field
from typing import Any

from .._transcript import Change
from .arrays import Buffer
from .graph import Graph
from .report import CHANGED_SINCE, NO_COPY
from .state import State

ABSENT = object()
SAME = object()


@dataclass(frozen=True)
class Restored:
    restored: list[str]
    removed: list[str]
    kept: dict[str, str]  # the reason, by name


class SavedObject:
    def __init__(self, target: Any, state: State, left: bytes | None) -> None:
        self.state, self.left = state, left
        self.target: Callable[[], Any]
        try:
            self.target, self.is_weak = weakref.ref(target), True
        except TypeError:
            self.target, self.is_weak = lambda: target, False


@dataclass(frozen=True)
class SavedBuffer:
    buffer: Buffer
    left: int | None


@dataclass
class Copy:
    """What it takes to put one variable back."""

    value: Any  # what the name was bound to: ABSENT if it was created, SAME if it was only changed in place
    objects: dict[int, SavedObject] = field(default_factory=dict)
    buffers: dict[int, SavedBuffer] = field(default_factory=dict)
    sizes: dict[object, int] = field(default_factory=dict)  # all that this may keep alive


@dataclass
class Entry:
    summary: str
    is_listed: bool
    left: bytes | None  # the variable's mark, or None if it is too large to have one
    copy: Copy | None


def mark_variable(graph: Graph, value: Any, before: dict[int, State]) -> bytes | None:
    return b"absent" if value is ABSENT else graph.mark(value, before)


class VariableStep:
    def __init__(
        self,
        namespace: dict[str, Any],
        entries: dict[str, Entry],
        unwatched: list[str],
        pinned: dict[int, State],
        assign: Callable[[dict[str, Any], str, Any], object],
    ) -> None:
        self.created = {name for name, entry in entries.items() if entry.summary == "created"}
        self.unwatched = unwatched
        self._namespace, self._entries, self._pinned, self._assign = namespace, entries, pinned, assign
        self._lock = threading.Lock()

    @property
    def changes(self) -> list[Change]:
        return [Change(name, it.summary, it.copy is not None) for name, it in self._entries.items() if it.is_listed]

    def sizes(self) -> dict[object, int]:
        copies = [entry.copy for entry in self._entries.values()]
        return {key: size for copy in copies if copy for key, size in copy.sizes.items()}

    def is_as_left(self, name: str) -> bool:
        return name in self._entries and self._is_as_left(name, Graph(self._namespace))

    def _is_as_left(self, name: str, graph: Graph) -> bool:
        left = self._entries[name].left
        return left is not None and left == mark_variable(graph, self._namespace.get(name, ABSENT), self._pinned)

    def restore(self, skip: Container[str] = ()) -> Restored:
        with self._lock:
            copies = {name: entry.copy for name, entry in self._entries.items() if entry.copy and name not in skip}
            kept = self._to_keep(copies, skip)
            result = Restored([], [], kept)
            written: set[int] = set()
            for name, copy in copies.items():
                if name in kept:
                    continue
                try:
                    self._put_back(name, copy, written)
                except Exception as error:
                    kept[name] = f"putting it back failed with {type(error).__name__}"
                    continue
                if name in self.created:
                    result.removed.append(name)
                elif self._entries[name].is_listed:
                    result.restored.append(name)
            self.discard()
            return result

    def _to_keep(self, copies: dict[str, Copy], skip: Container[str]) -> dict[str, str]:
        graph, kept = Graph(self._namespace), {}
        for name in self._entries:
            if name in skip:
                continue
            if name not in copies:
                kept[name] = NO_COPY
            elif not (self._is_as_left(name, graph) and self._objects_are_as_left(copies[name], graph)):
                kept[name] = CHANGED_SINCE
        # A new name for an old object, if it is merely left in place, is no reason to leave the object changed.
        staying = [name for name in self._entries if name in kept or (name in skip and name not in self.created)]
        for other in staying:  # which grows
            extent = graph.walk(self._namespace.get(other))
            buffer_ids = extent.buffer_ids()
            for name, copy in copies.items():
                if name not in kept and (copy.objects.keys() & extent.nodes.keys() or copy.buffers.keys() & buffer_ids):
                    kept[name] = f"it shares data with {other}, which was kept"
                    staying.append(name)
        return kept

    def _objects_are_as_left(self, copy: Copy, graph: Graph) -> bool:
        for key, saved in copy.objects.items():
            target = saved.target()
            if target is not None and graph.mark_one(target, self._pinned.get(key)) != saved.left:
                return False
        return all(saved.buffer.mark() in (saved.left, None) for saved in copy.buffers.values())

    def _put_back(self, name: str, copy: Copy, written: set[int]) -> None:
        for buffer in (saved.buffer for saved in copy.buffers.values()):
            if id(buffer) not in written:
                buffer.put_back()
                written.add(id(buffer))
        for saved in copy.objects.values():
            target = saved.target()
            if target is not None and id(saved) not in written:
                saved.state.put_back(target)
                written.add(id(saved))
        if copy.value is not SAME:
            self._assign(self._namespace, name, copy.value)

    def drop_copies(self) -> None:
        """Frees the memory. Removing a variable that was created takes none, so that can still be done."""
        with self._lock:
            self._pinned = {}
            for name, entry in self._entries.items():
                if name not in self.created:
                    entry.copy = None

    def discard(self) -> None:
        self._pinned = {}
        for entry in self._entries.values():
            entry.copy = None
