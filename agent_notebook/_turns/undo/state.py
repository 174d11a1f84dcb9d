"""The state of one object, apart from the objects inside it, which have states of their own."""

from __future__ import annotations

import hashlib
import itertools
import marshal
import operator
import sys
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any

PRIMITIVES = frozenset({type(None), bool, int, float, complex, str, bytes})
_SIZE_SAMPLE = 5_000

# Given an array, the values that it had before the code ran: itself if they are the same, None if no copy was made.
Past = Callable[[Any], Any]


class State:
    """As it stands, the state of an object that cannot change, though what is inside it may."""

    size = 0  # bytes that the object keeps alive, apart from its children and buffers
    length = 0  # items that have to be looked at one by one

    def __init__(self, children: Sequence[Any] = ()) -> None:
        self._children = children

    def children(self) -> Iterable[Any]:
        return not_primitive(self._children)

    def arrays(self) -> Iterable[Any]:
        """The NumPy arrays that hold its data."""
        return ()

    def arrays_at_risk(self, unlocked: bool, taken: bool) -> Iterable[Any]:
        """Those of `arrays` that the code could overwrite, and so have to be copied."""
        return self.arrays()

    def shared_sizes(self) -> dict[object, int]:
        """Bytes of other data that several states may share, by a key that they agree on."""
        return {}

    def differs(self, now: Any, past: Past) -> bool:
        return False

    def summary(self, now: Any, past: Past) -> str:
        """How the later state `now`, of the same class, differs. Holds no values, and may be empty."""
        return ""

    def mark(self, before: Any) -> bytes:
        """A digest by which to know this state again. It keeps nothing alive."""
        return mark_items(self._children)

    def put_back(self, target: Any) -> None:
        pass


class OpaqueState(State):
    """An object whose state cannot be seen, such as a connection or an iterator."""


def not_primitive(items: Sequence[Any]) -> Sequence[Any]:
    if PRIMITIVES.issuperset(map(type, items)):
        return ()
    return [item for item in items if type(item) not in PRIMITIVES]


def size_of_items(items: Sequence[Any]) -> int:
    step = len(items) // _SIZE_SAMPLE + 1
    return 8 * len(items) + step * sum(sys.getsizeof(item) for item in items[::step] if type(item) in PRIMITIVES)


def same_item(a: Any, b: Any) -> bool:
    return a is b or (type(a) is type(b) and type(a) in PRIMITIVES and marshal.dumps(a, 2) == marshal.dumps(b, 2))


def same_items(a: Sequence[Any], b: Sequence[Any]) -> bool:
    return len(a) == len(b) and (all(map(operator.is_, a, b)) or all(map(same_item, a, b)))


def digest(data: Any) -> bytes:
    return hashlib.sha1(data, usedforsecurity=False).digest()


def mark_items(items: Iterable[Any]) -> bytes:
    # Version 2 of the format does not depend on reference counts.
    return digest(marshal.dumps([item if type(item) in PRIMITIVES else (id(item),) for item in items], 2))


_serials: dict[int, tuple[weakref.ref[Any], int]] = {}
_next_serial = itertools.count()


def serial(value: Any) -> int:
    """Tells an object from a later one at the same address, if it can be referred to weakly."""
    key, serials = id(value), _serials
    if key not in serials:
        try:
            serials[key] = weakref.ref(value, lambda _: serials.pop(key, None)), next(_next_serial)
        except TypeError:
            return -1
    return serials[key][1]


def count_change(old: int, new: int, unit: str) -> str:
    return "" if old == new else f"{old:,} → {new:,} {unit}"
