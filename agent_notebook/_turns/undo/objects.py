"""States of Python's containers, of ordinary objects and of values. Only the built-in types' own methods are called."""

from __future__ import annotations

import array
import contextlib
import itertools
from collections import OrderedDict, deque
from collections.abc import Iterable
from types import CellType, GetSetDescriptorType, MemberDescriptorType
from typing import Any

from .state import Past, State, count_change, digest, mark_items, not_primitive, same_items, size_of_items

CONTAINERS = (OrderedDict, dict, list, set, deque, tuple, frozenset, bytearray, array.array)
_UNSET = object()


def attributes_of(value: Any) -> dict[str, Any]:
    """The object's own `__dict__`, without running a `__getattribute__` or a property."""
    for base in type(value).__mro__:
        descriptor = vars(base).get("__dict__")
        if type(descriptor) in (GetSetDescriptorType, MemberDescriptorType):
            return descriptor.__get__(value)  # type: ignore[no-any-return,union-attr]
    return {}


def slots_of(kind: type) -> list[Any]:
    declared = [vars(base).values() for base in kind.__mro__ if "__slots__" in vars(base)]
    return [slot for slot in itertools.chain(*declared) if type(slot) is MemberDescriptorType]


def flatten(pairs: Iterable[tuple[Any, Any]]) -> tuple[Any, ...]:
    return tuple(itertools.chain.from_iterable(pairs))


def _read_slot(slot: Any, value: Any) -> Any:
    try:
        return slot.__get__(value)
    except AttributeError:
        return _UNSET


class Contents(State):
    """The items of a container and the attributes of an object; a subclass of a container has both."""

    def __init__(self, value: Any, container: Any, slots: list[Any], also: tuple[Any, ...] = ()) -> None:
        self.container, self._slots, self._also = container, slots, also
        self.items: Any = ()
        if container in (dict, OrderedDict):
            self.items = flatten(container.items(value))
        elif container is set:
            self.items = sorted(set.__iter__(value), key=id)  # its own order differs once it has been refilled
        elif container in (bytearray, array.array):
            self.items = (bytes(memoryview(value)),)
        elif container is not None:
            self.items = tuple(container.__iter__(value))
        self.count = 0 if container is None else container.__len__(value)
        self.attributes: tuple[Any, ...] = ()
        if type(value) is not container:
            self.attributes = (*(_read_slot(slot, value) for slot in slots), *flatten(attributes_of(value).items()))
        self.length = len(self.items) + len(self.attributes)

    @property
    def size(self) -> int:  # type: ignore[override]
        return 64 + size_of_items(self.items) + size_of_items(self.attributes)

    def children(self) -> Iterable[Any]:
        return (*not_primitive(self.items), *not_primitive(self.attributes), *self._also)

    def differs(self, now: Contents, past: Past) -> bool:
        return not (same_items(self.items, now.items) and same_items(self.attributes, now.attributes))

    def summary(self, now: Contents, past: Past) -> str:
        if self.container is not now.container:
            return ""
        return count_change(self.count, now.count, "items")

    def mark(self, before: Any) -> bytes:
        return mark_items((self.count, *self.items, *self.attributes))

    def put_back(self, target: Any) -> None:
        container = self.container
        if container in (dict, OrderedDict):
            pairs = dict(zip(self.items[::2], self.items[1::2], strict=True))
            container.clear(target)
            for key, item in pairs.items():
                container.__setitem__(target, key, item)
        elif container in (list, deque):
            container.clear(target)
            container.extend(target, self.items)
        elif container is set:
            set.clear(target)
            set.update(target, self.items)
        elif container is bytearray:
            bytearray.__setitem__(target, slice(None), self.items[0])
        elif container is array.array:
            array.array.__setitem__(target, slice(None), array.array(target.typecode, self.items[0]))
        for slot, item in zip(self._slots, self.attributes, strict=False):
            if item is not _UNSET:
                slot.__set__(target, item)
            elif _read_slot(slot, target) is not _UNSET:
                slot.__delete__(target)
        named, attributes = self.attributes[len(self._slots) :], attributes_of(target)
        attributes.clear()
        attributes.update(zip(named[::2], named[1::2], strict=True))


class ClosureCell(State):
    """A variable of a closure."""

    def __init__(self, cell: CellType) -> None:
        self.held: tuple[Any, ...] = ()
        with contextlib.suppress(ValueError):
            self.held = (cell.cell_contents,)
        super().__init__(self.held)
        self.size = size_of_items(self.held)

    def differs(self, now: ClosureCell, past: Past) -> bool:
        return not same_items(self.held, now.held)

    def put_back(self, target: CellType) -> None:
        if self.held:
            target.cell_contents = self.held[0]
        else:
            del target.cell_contents


class Class(State):
    """A class that the notebook defined."""

    def __init__(self, kind: type) -> None:
        # Python adds these to a class when it is merely used.
        lazy = ("__slotnames__", "__annotations__", "__annotations_cache__", "__annotate_func__", "_abc_impl")
        self.members = {name: member for name, member in vars(kind).items() if name not in lazy}
        own = [member for name, member in self.members.items() if not name.startswith("__") or callable(member)]
        super().__init__((*own, *kind.__bases__))

    def differs(self, now: Class, past: Past) -> bool:
        return self.mark(None) != now.mark(None)

    def mark(self, before: Any) -> bytes:
        return mark_items(flatten((name, self.members[name]) for name in sorted(self.members)))

    def put_back(self, target: type) -> None:
        members = Class(target).members
        for name in members.keys() - self.members.keys():
            type.__delattr__(target, name)
        for name, member in self.members.items():
            if members.get(name, _UNSET) is not member:
                type.__setattr__(target, name, member)


class RandomState(State):
    """A source of random numbers, which gives and takes its state through the two functions."""

    def __init__(self, value: Any, read: Any, write: Any) -> None:
        super().__init__()
        self._state, self._write = read(value), write

    def differs(self, now: RandomState, past: Past) -> bool:
        return self.mark(None) != now.mark(None)

    def mark(self, before: Any) -> bytes:
        return digest(repr(self._state).encode())

    def put_back(self, target: Any) -> None:
        self._write(target, self._state)


class Value(State):
    """Something that never changes, such as a date, an Arrow table or a lazy frame."""

    def __init__(self, size: int = 64, text: str = "") -> None:
        super().__init__()
        self.size, self._text = size, text

    def mark(self, before: Any) -> bytes:
        return self._text.encode(errors="replace")
