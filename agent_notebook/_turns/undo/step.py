"""The changes that one piece of code made to variables, with what it takes to put them back.

A variable is put back only if it is as the code left it, and so is every object that would be written to, and no
variable that is kept leads to one of those objects. A frame that has changed since is put back by column (columns.py).
A variable that no longer holds the change is passed over in silence.
"""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable, Container
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ..._core.transcript import Change
from ..._values.variables.assignments import assigned_afresh
from .arrays import Array, Buffer, owner_of
from .columns import ColumnChange, Conflict
from .equality import is_equal
from .graph import Graph
from .report import CHANGED_SINCE, NO_COPY
from .state import State
from .tables import FrameState
from .traces import Trace

ABSENT = object()
SAME = object()
_MOST_STEPS_COMPARED = 50
_LOADED_BACK = "it was assigned again with the values that the agent left"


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
    root_id: int = 0  # of what the name was bound to
    root: State | None = None  # its state, unless only buffers changed
    columns: ColumnChange | None = None

    def past(self, array: Any) -> Any:
        saved = self.buffers.get(id(owner_of(array)))
        return array if saved is None else saved.buffer.past_of(array)

    def is_equal_to(self, value: Any, graph: Graph) -> bool:
        """Whether the variable held the same values before the code ran."""
        if self.value is ABSENT or value is ABSENT:
            return self.value is value
        states = {key: saved.state for key, saved in self.objects.items()}
        with suppress(Exception):
            if self.value is not SAME:
                return is_equal(self.value, value, states, self.past, graph)
            # The object that was changed in place may be gone by now.
            if self.root and not isinstance(self.root, Array):
                now = graph.read(value)
                return type(now) is type(self.root) and is_equal(value, value, states, self.past, graph, self.root)
            if self.root_id in self.buffers:
                return is_equal(self.buffers[self.root_id].buffer.copy, value, {}, self.past, graph)
        return False


@dataclass
class Entry:
    summary: str
    is_listed: bool
    left: bytes | None  # the variable's mark, or None if it is too large to have one
    copy: Copy | None
    left_id: int = 0  # of what the name was left bound to
    traces: list[Trace] = field(default_factory=list)  # only of a change that could not be taken out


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
        self._earlier: list[weakref.ref[VariableStep]] = []
        self._ended = 0

    def follow(self, earlier: list[weakref.ref[VariableStep]], ended: int) -> None:
        """Its place among the agent's steps that still have copies, and among the user's cells."""
        self._earlier, self._ended = earlier[-_MOST_STEPS_COMPARED:], ended

    def copy_of(self, name: str, namespace: dict[str, Any]) -> Copy | None:
        return self._entries[name].copy if name in self._entries and namespace is self._namespace else None

    @property
    def changes(self) -> list[Change]:
        return [Change(name, it.summary, it.copy is not None) for name, it in self._entries.items() if it.is_listed]

    def sizes(self) -> dict[object, int]:
        copies = [entry.copy for entry in self._entries.values()]
        return {key: size for copy in copies if copy for key, size in copy.sizes.items()}

    def is_as_left(self, name: str) -> bool:
        is_own = name in self._entries and name not in self.assigned_afresh()
        return is_own and self._is_as_left(name, Graph(self._namespace))

    def assigned_afresh(self) -> set[str]:
        """The names that a cell of the user's has made anew since, from none of this step's variables."""
        return assigned_afresh(self._namespace, self._entries, self._ended)

    def is_changed_in_place(self, name: str) -> bool:
        is_known = self.is_still_bound(name) and self._entries[name].left is not None
        return is_known and not self._is_as_left(name, Graph(self._namespace))

    def is_still_bound(self, name: str) -> bool:
        """To the object that the code left."""
        is_same = name in self._namespace and id(self._namespace[name]) == self._entries[name].left_id
        return is_same and name not in self.assigned_afresh()

    def has_left_traces(self, name: str) -> bool:
        """Whether the variable has the values that the code left, however it came by them."""
        for trace in self._entries[name].traces:
            with suppress(Exception):  # some values cannot be hashed
                now = Graph(self._namespace).read(self._namespace[name])
                if isinstance(now, FrameState) and trace.is_in(now):
                    return True
        return False

    def add_traces(self, name: str, namespace: dict[str, Any], traces: list[Trace]) -> None:
        if (copy := self.copy_of(name, namespace)) and copy.columns:
            self._entries[name].traces = list(dict.fromkeys([*self._entries[name].traces, *traces]))

    def _note_traces(self, name: str) -> None:
        if (copy := self._entries[name].copy) and copy.columns:
            self._entries[name].traces += copy.columns.traces(copy.past)

    def _is_loaded_back(self, name: str, graph: Graph) -> bool:
        """For a name that was assigned afresh, perhaps from a file that was saved after the change."""
        entry = self._entries[name]
        if (entry.traces or (entry.copy and entry.copy.columns)) and not self._equals_a_copy(name, graph):
            self._note_traces(name)
            if self.has_left_traces(name):
                # This change was made on top of the earlier ones, whose own values it may have replaced.
                for step in (reference() for reference in self._earlier):
                    if step:
                        step.add_traces(name, self._namespace, entry.traces)
                return True
        entry.traces = []
        return False

    def _is_as_left(self, name: str, graph: Graph) -> bool:
        left = self._entries[name].left
        return left is not None and left == mark_variable(graph, self._namespace.get(name, ABSENT), self._pinned)

    def restore(self, skip: Container[str] = ()) -> Restored:
        with self._lock:
            graph, afresh = Graph(self._namespace), self.assigned_afresh()
            whole: dict[str, Copy] = {}
            frames: dict[str, Any] = {}  # as they will be
            kept: dict[str, str] = {}
            for name, entry in self._entries.items():
                copy = entry.copy
                if name in skip:
                    continue
                if name in afresh:
                    if self._is_loaded_back(name, graph):
                        kept[name] = _LOADED_BACK
                    continue
                if copy and self._is_as_left(name, graph) and self._objects_are_as_left(copy, graph):
                    whole[name] = copy
                    continue
                try:
                    if (frame := self._without_change(name, copy, graph)) is not None:
                        frames[name] = frame
                except Conflict as conflict:
                    if not self._is_as_before(name, graph):
                        kept[name] = str(conflict)
                        self._note_traces(name)
            in_place = {id(self._namespace[name]) for name in frames if self._is_same_object(name)}
            # A dict that holds the frame, or a groupby of it, changed only through it.
            holders = [name for name in kept if self._changed_only(name, in_place)]
            kept = {name: reason for name, reason in kept.items() if name not in holders}
            self._keep_what_is_shared(whole, kept, skip, graph)
            result = Restored([], [], kept)
            written: set[int] = set()
            for name in self._entries:
                if name in kept or not (name in whole or name in frames or name in holders):
                    continue
                try:
                    if name in whole:
                        self._put_back(name, whole[name], written)
                    elif name in frames and self._is_same_object(name):
                        graph.read(frames[name]).put_back(self._namespace[name])
                    elif name in frames:
                        self._assign(self._namespace, name, frames[name])
                except Exception as error:
                    kept[name] = f"putting it back failed with {type(error).__name__}"
                    continue
                if name in self.created:
                    result.removed.append(name)
                elif self._entries[name].is_listed:
                    result.restored.append(name)
            self.discard()
            return result

    def _without_change(self, name: str, copy: Copy | None, graph: Graph) -> Any:
        """A new frame, or None if the variable holds nothing of the change. Raises `Conflict`."""
        value = self._namespace.get(name, ABSENT)
        if value is ABSENT and self._entries[name].summary != "deleted":
            return None
        if copy is None:
            raise Conflict(NO_COPY)
        try:
            now = graph.read(value) if copy.columns else None
            if copy.columns and isinstance(now, FrameState) and type(now) is type(copy.columns.before):
                if not now.has_named_columns:
                    raise Conflict(CHANGED_SINCE)
                columns = copy.columns.taken_out_of(now, copy.past)
                if columns is None and not copy.columns.is_empty:
                    return None
                if columns is not None:
                    return now.with_columns(value, columns)
        except Conflict:
            raise
        except Exception as error:
            raise Conflict(CHANGED_SINCE) from error
        raise Conflict(CHANGED_SINCE)

    def _is_as_before(self, name: str, graph: Graph) -> bool:
        """Before this step or an earlier one, as when the data has been loaded again."""
        return not self._is_as_left(name, graph) and self._equals_a_copy(name, graph)

    def _equals_a_copy(self, name: str, graph: Graph) -> bool:
        steps = [self, *(reference() for reference in self._earlier)]
        copies = [step.copy_of(name, self._namespace) for step in steps if step]
        return any(copy.is_equal_to(self._namespace.get(name, ABSENT), graph) for copy in copies if copy)

    def _is_same_object(self, name: str) -> bool:
        """Whether the name still stands for the object that the code changed in place."""
        copy = self._entries[name].copy
        saved = copy.objects.get(copy.root_id) if copy and copy.value is SAME else None
        return saved is not None and saved.target() is self._namespace[name]

    def _changed_only(self, name: str, frame_ids: set[int]) -> bool:
        copy = self._entries[name].copy
        if not (copy and copy.value is SAME and copy.objects and copy.objects.keys() <= frame_ids):
            return False
        of_frames = {key for saved in copy.objects.values() for key in map(id, map(owner_of, saved.state.arrays()))}
        value = self._namespace.get(name)
        return copy.buffers.keys() <= of_frames and not copy.columns and id(value) == copy.root_id

    def _keep_what_is_shared(
        self, copies: dict[str, Copy], kept: dict[str, str], skip: Container[str], graph: Graph
    ) -> None:
        # A new name for an old object, if it is merely left in place, is no reason to leave the object changed.
        staying = [name for name in self._entries if name in kept or (name in skip and name not in self.created)]
        for other in staying:  # which grows
            extent = graph.walk(self._namespace.get(other))
            buffer_ids = extent.buffer_ids()
            for name, copy in copies.items():
                if name not in kept and (copy.objects.keys() & extent.nodes.keys() or copy.buffers.keys() & buffer_ids):
                    kept[name] = f"it shares data with {other}, which was kept"
                    staying.append(name)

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
