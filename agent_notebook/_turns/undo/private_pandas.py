"""States of pandas objects.

A frame's state is a shallow copy of its block manager. With copy-on-write, that alone keeps the old values. Without it,
or where the code can get round it, the arrays underneath are copied as buffers as well. `DataFrame.copy` will not do:
it deep-copies `attrs` and calls a subclass's constructor.
"""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import Any, NamedTuple

from . import tables
from .arrays import checksum, objects_in, owner_of, same_array, size_of
from .objects import attributes_of, flatten
from .public_pandas import CopiedFrame, PandasState
from .state import PRIMITIVES, Past, State, mark_items, not_primitive, same_items, serial

_CACHES = ("_mgr", "_item_cache", "_cacher", "_is_copy", "_flags", "_cache")
_LAYOUTS = (("_ndarray",), ("_data", "_mask"), ("_pa_array",), ("_left", "_right"), ("_sparse_values", "_sparse_index"))


class PandasColumn(NamedTuple):
    dtype: str
    parts: list[Any]  # NumPy arrays, and objects that never change, such as Arrow arrays


def _is_array(part: Any) -> bool:
    return issubclass(type(part), sys.modules["numpy"].ndarray)


def _parts(values: Any) -> list[Any]:
    pandas = sys.modules["pandas"]
    if isinstance(values, pandas.RangeIndex):
        return [repr(values._range)]
    if isinstance(values, pandas.MultiIndex):
        return [*values.codes, *(part for level in values.levels for part in _parts(level))]
    if isinstance(values, pandas.Index):
        return _parts(values._data)
    if isinstance(values, pandas.Categorical):
        return [values._ndarray, values.ordered, *_parts(values.categories)]
    if isinstance(values, pandas.api.extensions.ExtensionArray):
        for layout in _LAYOUTS:
            found = [getattr(values, name, None) for name in layout]
            if all(data is not None for data in found):
                return [part for data in found for part in _parts(data)]
        raise TypeError("an extension array of unknown layout")
    return [values]


def _column(values: Any) -> PandasColumn:
    dtype = values.dtype
    return PandasColumn(dtype.char if _is_array(values) else dtype.name, _parts(values))


def _is_arrow(part: Any) -> bool:
    return type(part).__name__ == "ChunkedArray"


def _arrow_layout(part: Any) -> list[Any]:
    return [(len(chunk), chunk.offset, [b and b.address for b in chunk.buffers()]) for chunk in part.chunks]


def _same_part(old: Any, new: Any, past: Past) -> bool:
    if _is_array(old) and _is_array(new):
        return same_array(past(old), new)
    if old is not new and _is_arrow(old) and _is_arrow(new):
        return _arrow_layout(old) == _arrow_layout(new) or bool(old.equals(new))
    return same_items([old], [new])


def _same(old: PandasColumn, new: PandasColumn, past: Past) -> bool:
    if old.dtype != new.dtype or len(old.parts) != len(new.parts):
        return False
    return all(_same_part(a, b, past) for a, b in zip(old.parts, new.parts, strict=True))


def _mark_part(part: Any) -> object:
    if _is_array(part):
        return part.dtype.str, checksum(part)
    if _is_arrow(part):
        return _arrow_layout(part), serial(part)
    return part if type(part) in PRIMITIVES else id(part)


def _mark(column: PandasColumn) -> object:
    return column.dtype, [_mark_part(part) for part in column.parts]


def _copies_on_write() -> bool:
    pandas = sys.modules["pandas"]
    return not pandas.__version__.startswith("2.") or pandas.options.mode.copy_on_write is True


def _own_attributes(value: Any) -> dict[str, Any]:
    """Its name, its `attrs` and what the user has set on it, but no cache or accessor."""
    return {
        name: item
        for name, item in attributes_of(value).items()
        if name in ("_name", "_attrs") or not (name in _CACHES or hasattr(type(value), name))
    }


def _naming(index: Any) -> list[Any]:
    return [*index.names, str(getattr(index, "freq", None))]


def read_frame(frame: Any) -> State:
    try:
        return PandasFrame(frame)
    except (AttributeError, TypeError):  # this pandas, or an extension array, is laid out in another way
        return CopiedFrame(frame)


class PandasFrame(PandasState):
    """A DataFrame or a Series."""

    def __init__(self, frame: Any) -> None:
        manager = frame._mgr
        self._manager = manager.copy(deep=False)
        self.axes = list(manager.axes)
        self.naming = [_naming(axis) for axis in self.axes]
        self.axis_values = [_column(axis) for axis in self.axes]
        sys.modules["pandas"].DataFrame.attrs.fget(frame)  # made on first use, which is no change
        self.attributes = _own_attributes(frame)
        self.is_series, self.rows = manager.ndim == 1, len(self.axes[-1])
        self._blocks = [(block.values, _column(block.values)) for block in manager.blocks]
        self.labels = [None] if self.is_series else [x if type(x) is str else None for x in self.axes[0].tolist()]
        self.columns = [None] * len(self.labels)
        for block, (values, whole) in zip(manager.blocks, self._blocks, strict=True):
            if values.ndim == 1:
                self.columns[0 if self.is_series else block.mgr_locs.as_array[0]] = whole
            else:
                for row, position in enumerate(block.mgr_locs):
                    self.columns[position] = PandasColumn(whole.dtype, [part[row] for part in whole.parts])
        self._parts = [part for _, whole in self._blocks for part in whole.parts]
        self._axis_parts = [part for axis in self.axis_values for part in axis.parts]
        self._objects = [part for part in self._parts if _is_array(part) and part.dtype.hasobject]
        self.length = 100 * len(self.columns) + sum(part.size for part in self._objects)
        is_small = sum(array.nbytes for array in self.arrays()) < tables.SMALL_BYTES
        self.is_pinned = _copies_on_write() and not is_small

    def children(self) -> Iterable[Any]:
        cells = [cell for part in self._objects for cell in not_primitive(objects_in(part))]
        return (*self.axes, *not_primitive(list(self.attributes.values())), *cells)

    def arrays(self) -> Iterable[Any]:
        return filter(_is_array, self._parts + self._axis_parts)

    def arrays_at_risk(self, unlocked: bool, taken: bool) -> Iterable[Any]:
        if unlocked or not self.is_pinned:
            return self.arrays()
        if taken:
            return [p for values, whole in self._blocks if not _is_array(values) for p in whole.parts if _is_array(p)]
        return ()

    def shared_sizes(self) -> dict[object, int]:
        return {id(part): part.get_total_buffer_size() for part in self._parts + self._axis_parts if _is_arrow(part)}

    def same_column(self, old: PandasColumn, new: PandasColumn, past: Past) -> bool:
        return _same(old, new, past)

    def mark_column(self, column: PandasColumn) -> object:
        return _mark(column)

    def mark_rest(self) -> object:
        named = mark_items([*flatten(self.attributes.items()), *(name for names in self.naming for name in names)])
        return named, [_mark(axis) for axis in self.axis_values]

    def other_changes(self, now: PandasFrame, past: Past) -> list[str]:
        changes = []
        if not (_same(self.axis_values[-1], now.axis_values[-1], past) and same_items(self.naming[-1], now.naming[-1])):
            changes.append("index changed")
        if not self.is_series and self.labels == now.labels:
            same_labels = _same(self.axis_values[0], now.axis_values[0], past)
            if not (same_labels and same_items(self.naming[0], now.naming[0])):
                changes.append("column labels changed")
        return changes

    def differs(self, now: Any, past: Past) -> bool:
        same_attributes = same_items(flatten(self.attributes.items()), flatten(now.attributes.items()))
        return not same_attributes or super().differs(now, past)

    @property
    def index(self) -> Any:
        return self.axes[-1]

    def data_sizes(self) -> dict[object, int]:
        return {id(owner): size_of(owner) for owner in map(owner_of, self.arrays())} | self.shared_sizes()

    def values(self, name: str, past: Past = tables.unchanged) -> Any:
        at = self.labels.index(name)
        values, parts = self._manager.iget(at).internal_values(), self.columns[at].parts
        if _is_arrow(parts[0]):
            values = values.copy()
            values._pa_array = parts[0]
        elif any(_is_array(part) and past(part) is not part for part in parts):
            values = values.copy()
            for part, source in zip(_parts(values), parts, strict=True):
                if _is_array(source) and (old := past(source)) is not source:
                    if old is None:
                        raise ValueError("the old values were not copied")
                    part[...] = old
        return sys.modules["pandas"].Series(values, dtype=values.dtype, copy=False)

    def select(self, names: list[str]) -> PandasFrame:
        # Copy-on-write has to know of the second holder, so the columns are taken from a frame.
        whole = sys.modules["pandas"].DataFrame._from_mgr(self._manager, self._manager.axes)
        return PandasFrame(whole[names] if self.is_pinned else whole[names].copy())

    def put_back(self, target: Any) -> None:
        self._manager.axes = list(self.axes)
        attributes = attributes_of(target)
        for name in (*_own_attributes(target), "_cacher", "str", "dt", "cat"):
            attributes.pop(name, None)
        attributes.update(self.attributes, _mgr=self._manager)
        attributes.get("_item_cache", {}).clear()
        for (values, whole), block in zip(self._blocks, self._manager.blocks, strict=True):
            if block.values is values and _is_arrow(whole.parts[0]):
                values._pa_array = whole.parts[0]  # a write replaces this, in an array that the copy shares


class Index(State):
    """Only its names and its frequency can change."""

    def __init__(self, index: Any) -> None:
        super().__init__()
        self.naming, self._frequency = _naming(index), getattr(index, "freq", None)

    def differs(self, now: Index, past: Past) -> bool:
        return not same_items(self.naming, now.naming)

    def mark(self, before: Any) -> bytes:
        return mark_items(self.naming)

    def put_back(self, target: Any) -> None:
        target.names = self.naming[:-1]
        if getattr(target, "freq", None) != self._frequency:
            target.freq = self._frequency


class ExtensionArray(State):
    def __init__(self, values: Any) -> None:
        self.column = _column(values)
        super().__init__([part for part in self.column.parts if _is_array(part) or _is_arrow(part)])

    def differs(self, now: ExtensionArray, past: Past) -> bool:
        return not _same(self.column, now.column, past)

    def put_back(self, target: Any) -> None:
        if _is_arrow(self.column.parts[0]):
            target._pa_array = self.column.parts[0]
