"""NumPy arrays. The memory is copied once, as a `Buffer`, however many views and frames look at it."""

from __future__ import annotations

import sys
import weakref
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

from .objects import attributes_of
from .state import Past, State, count_change, mark_items, not_primitive, same_items, size_of_items

_PIECE = 1 << 18  # items at a time, so that no comparison needs a second copy


def plain(array: Any) -> Any:
    ndarray = sys.modules["numpy"].ndarray
    return array if type(array) is ndarray else ndarray.view(array, ndarray)


def owner_of(array: Any) -> Any:
    while issubclass(type(array.base), sys.modules["numpy"].ndarray):
        array = array.base
    return array


def size_of(array: Any) -> int:
    if array.dtype.kind == "O":
        step = array.size // 1000 + 1
        return int(size_of_items(plain(array).flat[::step].tolist()) * step)
    return int(array.nbytes)


def objects_in(array: Any) -> list[Any]:
    if array.dtype.names:
        return [item for name in array.dtype.names for item in objects_in(array[name])]
    return array.ravel().tolist() if array.dtype.kind == "O" else []


def _address(array: Any) -> int:
    return int(array.__array_interface__["data"][0])


def _pieces(array: Any) -> Iterator[bytes]:
    """The values as bytes, in an order that does not depend on the layout."""
    if array.dtype.names:
        for name in array.dtype.names:
            yield from _pieces(array[name])
        return
    flags = ["external_loop", "buffered", "zerosize_ok", "refs_ok"]
    for piece in sys.modules["numpy"].nditer(array, flags, order="C", buffersize=_PIECE):
        for start in range(0, len(piece), _PIECE):
            part = piece[start : start + _PIECE]
            yield mark_items(part.tolist()) if array.dtype.kind in "OT" else part.tobytes()


def checksum(array: Any) -> int:
    total = 0
    if array.flags.c_contiguous and array.dtype.kind in "biufc":
        return zlib.crc32(array)
    for piece in _pieces(array):
        total = zlib.crc32(piece, total)
    return total


def same_array(a: Any, b: Any) -> bool:
    if a is None or a.shape != b.shape or a.dtype != b.dtype:
        return False
    if a.strides == b.strides and _address(a) == _address(b):
        return True
    if a.dtype.hasobject:
        if a.dtype.kind == "O":
            return a.tobytes() == b.tobytes() or same_items(objects_in(a), objects_in(b))
        return checksum(a) == checksum(b)
    if a.dtype.kind in "biufmM" and a.itemsize <= 8 and a.ndim == 1:
        a, b = a.view(f"u{a.itemsize}"), b.view(f"u{a.itemsize}")  # as bits, so that NaN equals NaN
        return all((a[at : at + _PIECE] == b[at : at + _PIECE]).all() for at in range(0, len(a), _PIECE))
    if a.flags.forc and a.strides == b.strides and a.ndim > 1:
        return same_array(a.ravel("K"), b.ravel("K"))
    numpy = sys.modules["numpy"]
    return all(map(bytes.__eq__, _pieces(numpy.ascontiguousarray(a)), _pieces(numpy.ascontiguousarray(b))))


class Buffer:
    """What an array that owns its memory held: a copy, or only a checksum if there is no room for one."""

    def __init__(self, owner: Any, *, copy: bool) -> None:
        self.owner = weakref.ref(owner)
        self.copy: Any = plain(owner).copy("K") if copy else None
        self._checksum = None if copy else self.mark()

    def mark(self) -> int | None:
        owner = self.owner()
        if owner is None:
            return None
        return checksum(plain(owner).ravel("K"))

    def has_changed(self) -> bool:
        if self.copy is None:
            return self.mark() != self._checksum
        now = plain(self.owner())
        return not same_array(self.copy.ravel("K"), now.ravel("K"))

    def past_of(self, view: Any) -> Any:
        """The same view of the copy."""
        owner = self.owner()
        if self.copy is None or owner is None or not owner.flags.forc or owner.size != self.copy.size:
            return None
        numpy, flat = sys.modules["numpy"], self.copy.ravel("K")
        offset = _address(view) - _address(owner)
        if not 0 <= offset <= flat.nbytes:
            return None
        if view.dtype == flat.dtype and view.dtype.kind == "O":
            return numpy.lib.stride_tricks.as_strided(flat[offset // flat.itemsize :], view.shape, view.strides)
        if flat.dtype.hasobject:
            return None
        return numpy.ndarray(view.shape, view.dtype, flat.view("u1"), offset, view.strides)

    def put_back(self) -> None:
        owner = self.owner()
        if owner is None or self.copy is None:
            return
        if owner.size != self.copy.size:
            owner.resize(self.copy.shape, refcheck=False)
        writeable = owner.flags.writeable
        owner.flags.writeable = True
        target = plain(owner)
        if target.shape == self.copy.shape and target.dtype == self.copy.dtype:
            target[...] = self.copy
        else:
            target.ravel("K").view(self.copy.dtype)[...] = self.copy.ravel("K")
        owner.flags.writeable = writeable


class Array(State):
    def __init__(self, array: Any) -> None:
        self.array, self.shape, self.dtype = array, array.shape, array.dtype
        self.attributes = dict(attributes_of(array))  # a mask, for example
        self.length = array.size if array.dtype.hasobject else 0

    def children(self) -> Iterable[Any]:
        return (*not_primitive(objects_in(plain(self.array))), *not_primitive(list(self.attributes.values())))

    def arrays(self) -> Iterable[Any]:
        return (self.array,)

    def arrays_at_risk(self, unlocked: bool, taken: bool) -> Iterable[Any]:
        return self.arrays() if unlocked or self.array.flags.writeable else ()

    def has_same_form(self, now: Array) -> bool:
        same_mask = self.attributes.get("_mask") is now.attributes.get("_mask")
        return same_mask and (self.shape, self.dtype) == (now.shape, now.dtype)

    def differs(self, now: Array, past: Past) -> bool:
        return not (self.has_same_form(now) and same_array(past(plain(self.array)), plain(now.array)))

    def summary(self, now: Array, past: Past) -> str:
        if self.shape == now.shape:
            return ""
        if len(self.shape) == len(now.shape) == 1:
            return count_change(self.shape[0], now.shape[0], "items")
        return f"shape {self.shape} → {now.shape}"

    def mark(self, before: Any) -> bytes:
        return f"{self.shape} {self.dtype} {checksum(plain(self.array))}".encode()

    def put_back(self, target: Any) -> None:
        if target.dtype != self.dtype:
            target.dtype = self.dtype
        if target.shape != self.shape:
            target.resize(self.shape, refcheck=False)
        attributes = attributes_of(target)
        attributes.clear()
        attributes.update(self.attributes)


class FittedTree(State):
    """A tree of scikit-learn's. It lends out writable arrays over memory that no array owns."""

    def __init__(self, tree: Any) -> None:
        super().__init__()
        self._state = tree.__getstate__()
        self._arrays = {name: self._state[name].copy() for name in ("nodes", "values")}
        self._state.update(self._arrays)
        self.size = sum(array.nbytes for array in self._arrays.values())
        self.length = self.size // 50

    def differs(self, now: FittedTree, past: Past) -> bool:
        return self.mark(None) != now.mark(None)

    def mark(self, before: Any) -> bytes:
        return repr([self._state["max_depth"], *map(checksum, self._arrays.values())]).encode()

    def put_back(self, target: Any) -> None:
        target.__setstate__(self._state)
