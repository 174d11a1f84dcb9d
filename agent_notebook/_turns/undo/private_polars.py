"""States of Polars and Arrow tables. A Polars clone shares its columns, and keeps their values."""

from __future__ import annotations

import sys
import zlib
from contextlib import ExitStack
from typing import Any

import numpy as np

from . import tables
from .arrow_layout import layout
from .state import Past, serial

_PIECE = 1 << 18  # rows hashed at a time, so that hashing takes little memory


def _layout(column: Any, held: ExitStack) -> object:
    """Equal for two columns only if they are the same data in the same place."""
    polars, dtype = sys.modules["polars"], column.dtype
    if dtype.is_numeric() or dtype.is_temporal() or dtype in (polars.Boolean, polars.String, polars.Binary):
        return layout(column, held)
    if dtype in (polars.Categorical, polars.Enum):
        return layout(column.to_physical(), held)
    return object()


class Polars(tables.FrameState):
    """A DataFrame or a Series."""

    def __init__(self, table: Any) -> None:
        polars = sys.modules["polars"]
        self.is_series = issubclass(type(table), polars.Series)
        self._inner = (table._s if self.is_series else table._df).clone()
        frame = polars.Series.to_frame(table) if self.is_series else polars.DataFrame._from_pydf(self._inner)
        self.rows, self.labels, self.columns = frame.height, frame.columns, frame.get_columns()
        if any(column.dtype == polars.Object for column in self.columns):
            raise TypeError("Polars cannot compare Python objects")
        self.length = 100 * len(self.columns)
        with ExitStack() as held:
            self._sizes = {_layout(column, held): _size(column) for column in self.columns}
        self.is_pinned = sum(self._sizes.values()) >= tables.SMALL_BYTES

    def children(self) -> tuple[()]:
        return ()

    def shared_sizes(self) -> dict[object, int]:
        return self._sizes

    def same_column(self, old: Any, new: Any, past: Past) -> bool:
        if old.dtype != new.dtype or len(old) != len(new):
            return False
        with ExitStack() as held:
            return _layout(old, held) == _layout(new, held) or bool(old.equals(new))

    def mark_column(self, column: Any) -> object:
        pieces = (column.slice(at, _PIECE) for at in range(0, len(column), _PIECE))
        return str(column.dtype), [zlib.crc32(self.hashes(piece)) for piece in pieces]

    def hashes(self, values: Any) -> Any:
        polars = sys.modules["polars"]
        if values.dtype == polars.Array and values.dtype.inner.is_numeric():
            values = values.arr.to_list()
        # Older versions panic at other nested types, which prints a trace even if it is caught.
        if not values.dtype.is_nested() or (values.dtype == polars.List and values.dtype.inner.is_numeric()):
            return values.hash().to_numpy()
        return np.array([hash(repr(item)) for item in values.to_list()], "i8").view("u8")

    def values(self, name: str, past: Past = tables.unchanged) -> Any:
        return self.columns[self.labels.index(name)]

    def select(self, names: list[str]) -> Polars:
        return Polars(sys.modules["polars"].DataFrame([self.values(name).clone() for name in names]))

    def rows_in(self, earlier: Polars) -> Any:
        return np.arange(self.rows) if self.rows == earlier.rows else None

    def take(self, values: Any, rows: Any) -> Any:
        return values.gather(rows)

    def with_columns(self, frame: Any, columns: dict[str, Any]) -> Any:
        return frame.with_columns(values for values in columns.values() if values is not None)[list(columns)]

    def put_back(self, target: Any) -> None:
        if self.is_series:
            target._s = self._inner
        else:
            target._df = self._inner


def _size(column: Any) -> int:
    step = len(column) // 1000 + 1
    if column.dtype == sys.modules["polars"].String:  # measuring text reads all of it
        return int((column.gather_every(step).str.len_bytes().sum() or 0) * step + 16 * len(column))
    return int(column.estimated_size())


class Arrow(tables.TableState):
    """A Table or a RecordBatch. It never changes, but another may take its name."""

    def __init__(self, table: Any) -> None:
        self.rows, self.labels, self.columns = table.num_rows, table.column_names, table.columns
        self.size, self._serial = table.get_total_buffer_size(), serial(table)

    def children(self) -> tuple[()]:
        return ()

    def same_column(self, old: Any, new: Any, past: Past) -> bool:
        return bool(old.equals(new))

    def differs(self, now: Any, past: Past) -> bool:
        return False

    def mark(self, before: Any) -> bytes:
        return str(self._serial).encode()
