"""Hashes of a value's whole content, which are the same in every process. Nothing is pickled.

They are part of the keys of records, so a value's hash must never change. A value of up to `_MOST_ITEMS` items is
hashed item by item. A larger one is hashed in bulk, if it is made of what allows that.
"""

from __future__ import annotations

import dataclasses
import datetime
import decimal
import enum
import fractions
import hashlib
import inspect
import json
import marshal
import pathlib
import re
import sys
import uuid
from collections import deque
from collections.abc import Mapping
from typing import Any

from ..._core.limits import HASHED_BYTES
from ..optional_types import is_a
from ..sent.drawing import image_of
from .census import Census, plain_size, unnested
from .outline import Outline

_BY_REPR = (
    *(type(None), bool, int, float, complex, range, enum.Enum, decimal.Decimal, fractions.Fraction, uuid.UUID),
    *(datetime.date, datetime.time, datetime.timedelta, pathlib.PurePath),
)
_MOST_ITEMS = 5_000_000
_MOST_PLAIN_ITEMS = 50_000_000
_MOST_ITEMS_BESIDE_BULK = 100_000
_FLOAT_LABELS = [b"5:float%d:" % length for length in range(32)]


class _TooCostly(Exception):
    pass


def fingerprint(value: Any) -> str | None:
    """None for a value that cannot be hashed cheaply, or not at all."""
    try:
        census = Census(value, _MOST_ITEMS)
        if census.bytes > HASHED_BYTES:
            return None
        hasher = _Hasher(_MOST_ITEMS) if census.items <= _MOST_ITEMS else _BulkHasher()
        hasher.add(value)
    except Exception:
        return None
    return hasher.sha.hexdigest()


def signature(shape: Outline) -> str:
    """A variable's type and columns, leaving out what differs between versions of pandas."""
    columns = [(name, re.sub(r"^(object|str|string)$|\b[mun]?s\b", "", dtype)) for name, dtype in shape.columns]
    return hashlib.sha256(json.dumps([shape.type, columns]).encode()).hexdigest()[:16]


class _Hasher:
    def __init__(self, most_items: int) -> None:
        self.sha = hashlib.sha256()
        self._bytes_left, self._items_left = HASHED_BYTES, most_items

    def add(self, value: Any) -> None:
        self._write(type(value).__name__)
        if isinstance(value, str | bytes | bytearray):
            self._write(value)
        elif is_a(value, "numpy", "generic"):
            self._write(str(value))
        elif isinstance(value, _BY_REPR) or is_a(value, "pandas", "Period", "Interval") or _is_pandas_null(value):
            self._write(repr(value))
        elif isinstance(value, list | tuple | deque):
            self._write(repr(getattr(value, "_fields", "")))
            self._items(value)
        elif isinstance(value, Mapping):
            self._items(value.items())
        elif isinstance(value, set | frozenset):
            self._items(sorted(map(self._alone, value)))
        elif is_a(value, "numpy", "ndarray"):
            self._array(value)
        elif is_a(value, "pandas", "DataFrame", "Series", "Index"):
            self._pandas(value)
        elif is_a(value, "polars", "DataFrame", "Series"):
            self._polars(value.to_frame() if is_a(value, "polars", "Series") else value)
        elif is_a(value, "pyarrow", "Table", "RecordBatch", "Array", "ChunkedArray"):
            self._arrow(value)
        else:
            self._other(value)

    def _other(self, value: Any) -> None:
        if inspect.isfunction(value) or inspect.isclass(value):
            self._write(inspect.getsource(value))
        elif image := image_of(value):
            self._write(image.base64)
        elif dataclasses.is_dataclass(value):
            self.add({field.name: getattr(value, field.name) for field in dataclasses.fields(value)})
        elif is_a(value, "pydantic", "BaseModel"):
            self.add(dict(value))
        else:
            raise _TooCostly

    def _array(self, array: Any) -> None:
        self._write(f"{array.shape} {array.dtype}")
        if array.dtype.hasobject or array.dtype.kind == "T" or is_a(array, "numpy.ma", "MaskedArray"):
            self._items(array.ravel().tolist())
        else:
            self._spend(array.nbytes)
            self.sha.update(sys.modules["numpy"].ascontiguousarray(array).ravel().view("u1"))

    def _pandas(self, value: Any) -> None:
        pd = sys.modules["pandas"]
        if isinstance(value, pd.DataFrame):
            return self._items([value.columns, value.index, *(column.array for _, column in value.items())], self._part)
        if isinstance(value, pd.Series):
            return self._items([repr(value.name), value.index, value.array], self._part)
        self._write(repr(list(value.names)))
        if isinstance(value, pd.RangeIndex):
            return self._write(repr(value))
        self._items([value.get_level_values(level).array for level in range(value.nlevels)], self._part)

    def _part(self, part: Any) -> None:
        """A column, or a frame's index or name."""
        pd = sys.modules["pandas"]
        if not isinstance(part, pd.api.extensions.ExtensionArray):
            return self.add(part)
        series = pd.Series(part, copy=False)
        self._write(str(series.dtype))
        if isinstance(part, pd.Categorical):
            return self._items([part.ordered, part.categories, part.codes])
        self._array(series.isna().to_numpy())  # or a null and the text "nan" would be the same
        if series.dtype == object and pd.api.types.infer_dtype(series, skipna=False) != "string":
            return self._items(series.tolist())  # pandas' own hash takes 1 and "1" for the same
        if isinstance(series.dtype, pd.ArrowDtype) and series.dtype.type is list:  # which pandas cannot hash
            return self._arrow(sys.modules["pyarrow"].array(part))
        if isinstance(series.dtype, pd.ArrowDtype) and series.dtype.kind in "iu" and series.hasnans:
            whole = series.dropna().to_numpy(series.dtype.numpy_dtype)
            if (abs(whole.astype(float)) >= 2**53).any():  # beside a null pandas hashes floats, which lose digits
                self._array(whole)
        self._spend(part.nbytes)
        self._array(pd.util.hash_pandas_object(series, index=False, categorize=False).to_numpy())

    def _polars(self, frame: Any) -> None:
        pl = sys.modules["polars"]
        if pl.Object in frame.dtypes:
            raise _TooCostly
        self._spend(frame.estimated_size())
        self._write(str(frame.schema))
        for column in frame.cast({pl.Categorical: pl.String}):
            self._polars_column(column)

    def _polars_column(self, column: Any) -> None:
        if column.dtype.is_nested():  # which older versions of Polars cannot hash
            self._items(column.to_list())
        else:
            self._array(column.to_frame().hash_rows(seed=0).to_numpy())

    def _arrow(self, value: Any) -> None:
        pa = sys.modules["pyarrow"]
        self._spend(value.nbytes)
        table = pa.table(value if hasattr(value, "schema") else {"value": value}).combine_chunks()
        with pa.ipc.new_stream(sink := pa.BufferOutputStream(), table.schema) as writer:
            writer.write_table(table)
        self.sha.update(sink.getvalue())

    def _items(self, items: Any, add: Any = None) -> None:
        self._items_left -= len(items)
        self._write(str(len(items)))
        kinds = set(map(type, items)) if type(items) is list and len(items) > 4 else None
        if kinds == {float}:
            self.sha.update(_as_added_floats(items))
        elif kinds == {int}:
            self.sha.update("".join([f"3:int{len(text)}:{text}" for text in map(repr, items)]).encode())
        else:
            for item in items:
                (add or self.add)(item)

    def _alone(self, value: Any) -> str:
        hasher = _Hasher(_MOST_ITEMS)
        hasher.add(value)
        return hasher.sha.hexdigest()

    def _write(self, data: str | bytes | bytearray) -> None:
        raw = data.encode("utf-8", "surrogatepass") if isinstance(data, str) else data
        self._spend(len(raw))
        self.sha.update(b"%d:" % len(raw) + raw)

    def _spend(self, size: int) -> None:
        self._bytes_left -= size
        if self._bytes_left < 0 or self._items_left < 0:
            raise _TooCostly


class _BulkHasher(_Hasher):
    def __init__(self) -> None:
        super().__init__(_MOST_ITEMS_BESIDE_BULK)
        self._plain_left = _MOST_PLAIN_ITEMS
        self._write("in bulk")

    def add(self, value: Any) -> None:
        if isinstance(value, set | frozenset) and len(value) > self._items_left:
            raise _TooCostly
        super().add(value)

    def _array(self, array: Any) -> None:
        if is_a(array, "numpy.ma", "MaskedArray"):
            return self._items([array.filled(), sys.modules["numpy.ma"].getmaskarray(array)])
        super()._array(array)

    def _items(self, items: Any, add: Any = None) -> None:
        if len(items) > self._plain_left:
            raise _TooCostly
        size = None if add else plain_size(items := list(items), self._plain_left)
        if size is None:
            lists = [item for item in items if type(item) is list and item]
            if sum(len(one) for one in lists if plain_size(one[:1], self._plain_left) is None) > self._items_left:
                raise _TooCostly
            return super()._items(items, add)
        self._plain_left -= size
        if self._plain_left < 0:
            raise _TooCostly
        self._write(f"plain {len(items)}")
        for start in range(0, len(items), 1000):
            # Version 2 is the last that writes equal values alike, whether or not they are one object.
            self._write(marshal.dumps(items[start : start + 1000], 2))

    def _polars_column(self, column: Any) -> None:
        pl = sys.modules["polars"]
        if column.dtype.is_nested():
            lengths, inner = unnested(column)
            for part in (lengths, *inner):
                self._polars_column(part)
        else:
            super()._polars_column(column.cast(pl.String) if column.dtype == pl.Categorical else column)


def _as_added_floats(values: list[float]) -> bytes:
    """The bytes that adding them one by one would hash. JSON has the digits of `repr`, and is far quicker to write."""
    from pydantic_core import to_json  # not at the top, where %load_ext would wait for it

    whole = to_json(values)[1:-1]
    texts = whole.split(b",")
    if whole.translate(None, b"0123456789.,-") or b"0.0000" in whole:  # exponents and infinities are spelt otherwise
        pairs = zip(values, texts, strict=True)
        texts = [text if 1e-4 <= abs(value) < 1e15 else repr(value).encode() for value, text in pairs]
    pieces = texts * 2
    pieces[::2], pieces[1::2] = [_FLOAT_LABELS[len(text)] for text in texts], texts
    return b"".join(pieces)


def _is_pandas_null(value: Any) -> bool:
    return "pandas" in sys.modules and value is sys.modules["pandas"].NA
