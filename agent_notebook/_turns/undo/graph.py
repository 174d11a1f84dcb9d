"""The states of all the objects that some variables lead to. Each object is read once, and the work is bounded."""

from __future__ import annotations

import hashlib
import sys
import types
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from .arrays import owner_of, size_of
from .kinds import Reader, reader_for
from .objects import CONTAINERS, ClosureCell, Value
from .reach import Reach
from .state import OpaqueState, State, mark_items, serial

# Work is counted in items of a container, which take about 50 ns each.
_WORK_OF_AN_OBJECT = 200
MOST_WORK_FOR_A_VARIABLE = 25_000_000
MOST_BYTES_HASHED = 2 << 30


@dataclass
class Node:
    value: Any
    state: State
    children: list[Any]
    sizes: dict[object, int]


@dataclass
class Extent:
    """What one variable leads to."""

    nodes: dict[int, Node] = field(default_factory=dict)
    is_whole: bool = True  # False if the walk was cut short
    has_opaque: bool = False

    def is_opaque(self) -> bool:
        """Whether the variable itself is, and not just something inside it."""
        return type(next(iter(self.nodes.values())).state) is OpaqueState

    def sizes(self) -> dict[object, int]:
        return {key: size for node in self.nodes.values() for key, size in node.sizes.items()}

    def buffer_ids(self) -> set[int]:
        return {id(owner_of(array)) for node in self.nodes.values() for array in node.state.arrays()}


class Graph:
    def __init__(self, namespace: Mapping[str, Any], reach: Reach | None = None, *, is_copy: bool = False) -> None:
        """The code of the notebook's functions, as they are met, is added to `reach`."""
        self.nodes: dict[int, Node] = {}
        self._namespace, self._reach, self._is_copy = namespace, reach, is_copy
        self._readers: dict[int, tuple[type, Reader]] = {}
        self._extents: dict[int, Extent] = {}
        self._marks: dict[int, bytes] = {}
        self._work_left = 2 * MOST_WORK_FOR_A_VARIABLE

    def read(self, value: Any) -> State:
        kind = type(value)
        if id(kind) not in self._readers:
            self._readers[id(kind)] = kind, reader_for(kind, self._namespace.get("__name__"))
        return self._readers[id(kind)][1](value)

    def walk(self, root: Any) -> Extent:
        if id(root) in self._extents:
            return self._extents[id(root)]
        # However much has been spent on others, a small variable is still walked.
        allowed = min(MOST_WORK_FOR_A_VARIABLE, max(self._work_left, MOST_WORK_FOR_A_VARIABLE // 500))
        extent, pending, work = Extent(), [root], 0
        while pending:
            value = pending.pop()
            if id(value) in extent.nodes:
                continue
            node = self.nodes.get(id(value))
            if node is None:
                node = self._node(value, allowed - work)
                work += _WORK_OF_AN_OBJECT + (node.state.length if node else 0)
            else:
                work += _WORK_OF_AN_OBJECT // 10
            if node is None or work > allowed:
                extent.is_whole = False
                break
            self.nodes[id(value)] = extent.nodes[id(value)] = node
            extent.has_opaque |= type(node.state) is OpaqueState
            pending += node.children
        self._work_left -= work
        if id(root) in self.nodes:
            self._extents[id(root)] = extent
        return extent

    def _node(self, value: Any, allowed: int) -> Node | None:
        try:
            for container in CONTAINERS[:-2]:
                if issubclass(type(value), container) and container.__len__(value) > allowed:
                    return None
            state = self._notebook_state(value) or self.read(value)
            if state.length > allowed:
                return None
            sizes: dict[object, int] = {id(value): state.size, **state.shared_sizes()}
            for owner in map(owner_of, state.arrays()):
                sizes[id(owner)] = size_of(owner)
            children = list({id(child): child for child in state.children()}.values())
        except Exception:  # an odd object must not fail the call
            return Node(value, OpaqueState(), [], {})
        if len(children) * _WORK_OF_AN_OBJECT > 2 * allowed:
            return None
        return Node(value, state, children, sizes)

    def _is_namespace(self, globals_: dict[str, Any]) -> bool:
        if globals_ is self._namespace:
            return True
        # Before a call is approved there is only a copy of the variables. A module's globals are never those.
        module = sys.modules.get(globals_.get("__name__", ""))
        return self._is_copy and (module is None or module.__name__ == "__main__")

    def _notebook_state(self, value: Any) -> State | None:
        """Notes what leads back to the namespace, and keeps the walk out of libraries' functions."""
        kind, reach = type(value), self._reach or Reach()
        if value is self._namespace or (kind is types.ModuleType and vars(value) is self._namespace):
            reach.everything = True
            return Value()
        if kind is dict and "__builtins__" in value and "__name__" in value:
            return Value()  # the globals of some module
        if kind is types.GeneratorType and self._reach and value.gi_frame:
            if self._is_namespace(value.gi_frame.f_globals):
                reach.add_code(value.gi_code)
        elif kind is types.FunctionType:
            if not self._is_namespace(value.__globals__):
                held = [item for cell in value.__closure__ or () for item in ClosureCell(cell).held]
                return State([item for item in (*held, vars(value).get("__wrapped__")) if type(item) is kind])
            if self._reach:
                reach.add_code(value.__code__)
        return None

    def mark(self, root: Any, before: Mapping[int, State]) -> bytes | None:
        """A digest of the variable and all that it leads to, or None if that is too much."""
        extent = self.walk(root)
        if not extent.is_whole or sum(extent.sizes().values()) > MOST_BYTES_HASHED:
            return None
        total = hashlib.sha1(mark_items([root]), usedforsecurity=False)
        for key, node in extent.nodes.items():
            mark = self.mark_one(node.value, before.get(key))
            if mark is None:
                return None
            total.update(mark)
        return total.digest()

    def mark_one(self, value: Any, before: State | None) -> bytes | None:
        if id(value) not in self._marks:
            try:
                state = self.nodes[id(value)].state if id(value) in self.nodes else self.read(value)
                mark = state.mark(before)
                if type(state) in (OpaqueState, Value):
                    mark += str(serial(value)).encode()
            except Exception:
                return None
            self._marks[id(value)] = mark
        return self._marks[id(value)]
