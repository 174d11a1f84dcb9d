"""How much a value holds, found without a Python step for each item, so that too much is known at once."""

from __future__ import annotations

import dataclasses
import sys
from collections import deque
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

from ..optional_types import is_a

_PLAIN = {float, int, bool, str, bytes, type(None)}
_CONTAINERS = {list, tuple, dict}
_DEEPEST = 30


class Census:
    """Counts that are never too high. Counting stops once there are more than `enough` items."""

    def __init__(self, value: Any, enough: int) -> None:
        self.items = self.bytes = 0
        self._enough = enough
        self._count([value], _DEEPEST)

    def _count(self, values: list[Any], depth: int) -> None:
        kinds = set(map(type, values))
        for kind in kinds if depth else ():
            alike: list[Any] = values if len(kinds) == 1 else [value for value in values if type(value) is kind]
            if issubclass(kind, str | bytes | bytearray):
                self.bytes += sum(map(len, alike))
            elif issubclass(kind, list | tuple | deque | set | frozenset):
                self.items += sum(map(len, alike))
                if not issubclass(kind, set | frozenset):  # each member of a set has a budget of its own
                    self._descend(chain.from_iterable(alike), depth)
            elif issubclass(kind, Mapping):
                self.items += 3 * sum(map(len, alike))  # a pair, its key and its value
                self._descend(chain.from_iterable(mapping.values() for mapping in alike), depth)
            elif dataclasses.is_dataclass(kind) or is_a(alike[0], "pydantic", "BaseModel"):
                self._descend(map(_fields, alike), depth)
            elif is_a(alike[0], "numpy", "generic"):
                continue
            elif hasattr(kind, "shape") or is_a(alike[0], "pyarrow", "Array", "ChunkedArray"):
                self._descend(chain.from_iterable([self._columns(value) for value in alike]), depth)

    def _descend(self, values: Iterator[Any], depth: int) -> None:
        if self.items <= self._enough:
            self._count(list(values), depth - 1)

    def _columns(self, value: Any) -> list[Any]:
        """Counts an array or a frame, and gives the Python objects in it."""
        if is_a(value, "numpy", "ndarray"):
            if not (value.dtype.hasobject or is_a(value, "numpy.ma", "MaskedArray")):
                self.bytes += value.nbytes
                return []
            self.items += value.size
            return value.ravel().tolist() if self.items <= self._enough else []
        if is_a(value, "pandas", "DataFrame"):
            return [column for _, column in value.items()]
        if is_a(value, "pandas", "Series"):
            if value.dtype == object and sys.modules["pandas"].api.types.infer_dtype(value, skipna=False) != "string":
                return self._columns(value.to_numpy())
            if value.dtype.name != "category":
                self.bytes += value.array.nbytes
        elif is_a(value, "polars", "DataFrame", "Series"):
            self.bytes += value.estimated_size()
            columns = [value] if is_a(value, "polars", "Series") else value.get_columns()
            self.items += sum(_items_in(column) for column in columns if column.dtype.is_nested())
        elif is_a(value, "pyarrow", "Table", "RecordBatch", "Array", "ChunkedArray"):
            self.bytes += value.nbytes
        return []


def plain_size(values: list[Any], enough: int) -> int | None:
    """The count of items, up to just past `enough`; None unless all are numbers, text, or lists and dicts of them."""
    size, level = 0, [values]
    above: set[int] = set()
    for _ in range(_DEEPEST):
        size += sum(map(len, level))
        if size > enough:
            return size
        kinds = set(map(type, chain.from_iterable(level)))
        if kinds <= _PLAIN:
            return size
        if not kinds <= _PLAIN | _CONTAINERS:
            return None
        inner = [value for value in chain.from_iterable(level) if type(value) not in _PLAIN]
        above.update(id(value) for value in level if value and type(value) in _CONTAINERS)
        if not above.isdisjoint(map(id, inner)):  # it may contain itself
            return None
        level = inner + [value.values() for value in inner if type(value) is dict] if dict in kinds else inner
    return None


def unnested(column: Any) -> tuple[Any, list[Any]]:
    """For a nested Polars column: the length of each value, null for a null, and the columns one level down."""
    pl = sys.modules["polars"]
    if column.dtype == pl.Struct:
        return column.is_null(), column.drop_nulls().struct.unnest().get_columns()
    lists = column.arr.to_list() if column.dtype == pl.Array else column
    lengths = lists.list.len()
    return lengths, [lists.filter(lengths > 0).explode()]


def _items_in(column: Any) -> int:
    inner = unnested(column)[1] if column.dtype.is_nested() else []
    total: int = len(column) + sum(map(_items_in, inner))
    if column.dtype == sys.modules["polars"].Struct:
        total += 2 * sum(map(len, inner))
    return total


def _fields(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return dict(value)
