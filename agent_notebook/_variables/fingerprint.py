"""Hashes of a value's whole content, which are the same in every process. Nothing is pickled."""

from __future__ import annotations

import dataclasses
import datetime
import decimal
import enum
import fractions
import hashlib
import inspect
import json
import pathlib
import re
import sys
import uuid
from collections import deque
from collections.abc import Mapping
from typing import Any

from .._limits import HASHED_BYTES
from .describe import image_of
from .outline import Outline, is_a

_BY_REPR = (
    *(type(None), bool, int, float, complex, range, enum.Enum, decimal.Decimal, fractions.Fraction, uuid.UUID),
    *(datetime.date, datetime.time, datetime.timedelta, pathlib.PurePath),
)
_MOST_ITEMS = 5_000_000


class _TooCostly(Exception):
    pass


def fingerprint(value: Any) -> str | None:
    """None for a value that cannot be hashed cheaply, or not at all."""
    hasher = _Hasher()
    try:
        hasher.add(value)
    except Exception:
        return None
    return hasher.sha.hexdigest()


def signature(shape: Outline) -> str:
    """A variable's type and columns, leaving out what differs between versions of pandas."""
    columns = [(name, re.sub(r"^(object|str|string)$|\b[mun]?s\b", "", dtype)) for name, dtype in shape.columns]
    return hashlib.sha256(json.dumps([shape.type, columns]).encode()).hexdigest()[:16]


class _Hasher:
    def __init__(self) -> None:
        self.sha = hashlib.sha256()
        self._bytes_left, self._items_left = HASHED_BYTES, _MOST_ITEMS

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
        self._spend(part.nbytes)
        self._array(pd.util.hash_pandas_object(series, index=False, categorize=False).to_numpy())

    def _polars(self, frame: Any) -> None:
        pl = sys.modules["polars"]
        if pl.Object in frame.dtypes:
            raise _TooCostly
        self._spend(frame.estimated_size())
        self._write(str(frame.schema))
        for column in frame.cast({pl.Categorical: pl.String}):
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
        for item in items:
            (add or self.add)(item)

    def _alone(self, value: Any) -> str:
        if (digest := fingerprint(value)) is None:
            raise _TooCostly
        return digest

    def _write(self, data: str | bytes | bytearray) -> None:
        raw = data.encode("utf-8", "surrogatepass") if isinstance(data, str) else data
        self._spend(len(raw))
        self.sha.update(b"%d:" % len(raw) + raw)

    def _spend(self, size: int) -> None:
        self._bytes_left -= size
        if self._bytes_left < 0 or self._items_left < 0:
            raise _TooCostly


def _is_pandas_null(value: Any) -> bool:
    return "pandas" in sys.modules and value is sys.modules["pandas"].NA
