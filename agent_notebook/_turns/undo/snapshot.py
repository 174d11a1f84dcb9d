"""The namespace as it was before some code ran, and what the code then turned out to have changed."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .arrays import Buffer, owner_of
from .graph import MOST_BYTES_HASHED, Extent, Graph, Node
from .reach import Reach
from .state import State

_LEAST_ROOM = 32 << 20  # used while the code runs whatever the budget, since a copy gives a better summary than a hash


class Snapshot:
    def __init__(self, code: str, namespace: Mapping[str, Any], variables: Mapping[str, Any]) -> None:
        self.reach = Reach()
        self.reach.add_source(code)
        self.graph = Graph(namespace, self.reach, is_copy=namespace is variables)
        self.extents: dict[str, Extent] = {}  # of the names that the code can read
        self.changed: dict[int, Node] = {}
        self.buffers: dict[int, Buffer] = {}  # after `compare`, only those that changed
        self._unseen: set[str] = set()
        seen: set[str] = set()
        while names := [name for name in self._readable(variables) if name not in seen]:
            seen.update(names)
            for name in names:
                # The host's names count too: `_` or `Out[3]` may be a way to a variable.
                if name in variables or name in namespace:
                    self.extents[name] = self.graph.walk(variables[name] if name in variables else namespace.get(name))

    def _readable(self, variables: Mapping[str, Any]) -> list[str]:
        names = [*self.reach.reads, *variables] if self.reach.everything else self.reach.reads
        return [name for name in names if not name.startswith("__")]

    def unwatched(self) -> list[str]:
        return [name for name, it in self.extents.items() if it.has_opaque or not it.is_whole or name in self._unseen]

    def memory_at_risk(self, extent: Extent) -> list[Any]:
        """The arrays that own memory which the code could write over."""
        ways = self.reach.unlocks_arrays, self.reach.takes_arrays
        owners = (owner_of(array) for node in extent.nodes.values() for array in node.state.arrays_at_risk(*ways))
        return list({id(owner): owner for owner in owners}.values())

    def copy_buffers(self, budget_bytes: int) -> None:
        room, hashable = max(budget_bytes, _LEAST_ROOM), MOST_BYTES_HASHED // 2
        for name, extent in self.extents.items():
            for owner in self.memory_at_risk(extent):
                if id(owner) in self.buffers or not (owner.flags.writeable or owner.flags.owndata):
                    continue
                try:
                    if owner.nbytes <= room:
                        self.buffers[id(owner)] = Buffer(owner, copy=True)
                        room -= owner.nbytes
                    elif owner.nbytes <= hashable:
                        self.buffers[id(owner)] = Buffer(owner, copy=False)
                        hashable -= owner.nbytes
                    else:
                        self._unseen.add(name)
                except Exception:  # out of memory, most likely
                    self._unseen.add(name)

    def compare(self) -> None:
        """Finds the objects that have changed."""
        self.buffers = {key: buffer for key, buffer in self.buffers.items() if _has_changed(buffer)}
        self._compare(self.graph.nodes)

    def extent_of(self, name: str, value: Any) -> Extent:
        """Also for a variable that the code never named, which may share objects or memory with one that it did."""
        if name in self.extents:
            return self.extents[name]
        extent = self.graph.walk(value)
        if self.buffers:
            self._compare({key: node for key, node in extent.nodes.items() if any(True for _ in node.state.arrays())})
        return extent

    def _compare(self, nodes: Mapping[int, Node]) -> None:
        for key, node in nodes.items():
            if type(node.state).differs is State.differs or key in self.changed:
                continue
            try:
                if node.state.differs(self.graph.read(node.value), self.past):
                    self.changed[key] = node
            except Exception:  # it could be read before, so something has happened to it
                self.changed[key] = node

    def past(self, array: Any) -> Any:
        buffer = self.buffers.get(id(owner_of(array)))
        return array if buffer is None else buffer.past_of(array)

    def summary(self, old: Any, new: Any) -> str:
        try:
            before, now = self.graph.nodes[id(old)].state, self.graph.read(new)
            return before.summary(now, self.past) if type(before) is type(now) else ""
        except Exception:
            return ""


def _has_changed(buffer: Buffer) -> bool:
    try:
        return buffer.owner() is not None and buffer.has_changed()
    except Exception:
        return True
