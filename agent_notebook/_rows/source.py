"""The frame, Series or list that is mapped over: its rows in, and a new frame of its kind out."""

from __future__ import annotations

import copy
import math
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path
from types import NoneType
from typing import Any

from .._core.errors import BadInput
from .._core.limits import one_line
from .._core.progress import ERROR_COLUMN
from .._core.transcript import Column, Json
from .._output.render.grid import value_text
from .._requests.settings import check_count
from .._values.optional_types import is_a
from .._values.sampling import sampled_rows, take_rows
from .._values.tables.added_columns import with_columns
from .._values.tables.dtype_labels import dtype_label
from .._values.tables.kinds import Kind
from .._values.variables.outline import library_of
from .new_columns import joined_errors

CHUNK_ROWS = 1000
_BINARY_CHUNK_ROWS = 8  # reading a binary column copies its bytes
_LABEL_CHARS = 60


class Source:
    """With `among`, only the rows at those positions count, and `limit` or `sample` takes from them."""

    def __init__(
        self,
        given: Any,
        limit: int | None,
        backend: str,
        sample: int | None = None,
        seed: int = 0,
        among: Sequence[int] | None = None,
    ) -> None:
        if limit is not None and sample is not None:
            raise BadInput("limit takes the first rows, and sample takes random ones. Keep one of the two.")
        frame = _as_frame(given, backend)
        frame = frame if among is None else take_rows(frame, among)
        self.full_length = len(frame)
        self._library = library_of(frame).removeprefix("geo")
        self._positions: Sequence[int] = range(len(frame)) if among is None else among  # of the rows, in what was given
        if sample is None:
            self._frame = frame.iloc[:limit] if self._library == "pandas" else frame[:limit]
        else:
            check_count(sample, "sample")
            drawn = sampled_rows(len(frame), sample, seed)
            self._frame, self._positions = take_rows(frame, drawn), [self._positions[row] for row in drawn]
        self.columns = [str(name) for name in (frame.column_names if self._library == "pyarrow" else frame.columns)]
        self._width = len(self.columns)
        # After groupby or set_index, what a row is about is in its index.
        names = frame.index.names if self._library == "pandas" else ()
        self._levels = [level for level, name in enumerate(names) if name is not None and str(name) not in self.columns]
        self.index_columns = [str(names[level]) for level in self._levels]
        self.columns += self.index_columns
        # With several levels of headers, a new column is named in the first level.
        headers = list(map(str, frame.columns.get_level_values(0))) if self._library == "pandas" else self.columns
        self.taken_names = list(dict.fromkeys([*self.columns, *headers]))
        errors = [place for place, name in enumerate(headers) if name == ERROR_COLUMN]
        self._earlier_errors = errors[0] if errors else None  # the position of an earlier map's column
        self.data_columns = [name for place, name in enumerate(self.columns) if place not in errors]
        if len(errors) > 1 or ERROR_COLUMN in self.index_columns or not all(map(self._holds_text, errors)):
            raise BadInput(f"The result would have two columns named {ERROR_COLUMN!r}. Rename the input's, or drop it.")
        dtypes = self._frame.schema.types if self._library == "pyarrow" else self._frame.dtypes
        self.chunk_rows = _BINARY_CHUNK_ROWS if any("binary" in str(it).lower() for it in dtypes) else CHUNK_ROWS

    def __len__(self) -> int:
        return len(self._frame)

    @property
    def positions(self) -> Sequence[int]:
        """Of its rows, in what was given."""
        return self._positions[: len(self)]

    @property
    def frame(self) -> Any:
        """Its rows, in the library that they came in."""
        return self._frame

    def detach(self) -> None:
        """From here on, what the user does to the frame in place does not reach the job. Only pandas allows that."""
        if self._library == "pandas":
            self._frame = self._frame.copy()

    def at(self, rows: Sequence[int]) -> Source:
        """Only these rows, under the labels that they had."""
        part = copy.copy(self)
        vars(part).update(_frame=take_rows(self._frame, rows), _positions=[self._positions[row] for row in rows])
        return part

    def to_pandas(self) -> Any:
        """Where there is no index, the rows' positions become it."""
        if self._library == "pandas":
            return self._frame
        import pandas as pd

        columns = {place: self._values_at(place, slice(None)) for place in range(self._width)}  # it needs no pyarrow
        return pd.DataFrame(columns, index=list(self.positions)).set_axis(self.columns, axis="columns")

    def values(self, name: str, start: int, count: int) -> list[Any]:
        """A chunk of one column. Going by column lets each value keep its own type."""
        if self.columns.count(name) > 1:
            raise BadInput(f"The input has two columns named {name!r}. Rename one, or use only other columns.")
        return self._values_at(self.columns.index(name), slice(start, start + count))

    def failed_before(self, start: int, count: int) -> list[int]:
        """In this chunk, the rows that an earlier map did not answer."""
        if self._earlier_errors is None:
            return []
        return [
            at for at, error in enumerate(self._values_at(self._earlier_errors, slice(start, start + count))) if error
        ]

    def is_widened(self, name: str) -> bool:
        """Whether the column is whole numbers with a blank among them, which pandas turns into floats."""
        if self._library != "pandas":
            return False
        has_blank = False
        for start in range(0, len(self), self.chunk_rows):
            values = self.values(name, start, self.chunk_rows)
            if not all(value is None or (type(value) is float and value.is_integer()) for value in values):
                return False
            has_blank = has_blank or None in values
        return has_blank

    def _holds_text(self, position: int) -> bool:
        return all(value is None or isinstance(value, str) for value in self._values_at(position, slice(None)))

    def _column(self, position: int, rows: slice) -> Any:
        """Of a Polars or Arrow frame. Arrow allows two columns of one name, and narwhals does not."""
        import narwhals

        part = self._frame[rows]
        one = part.column(position) if self._library == "pyarrow" else part.to_series(position)
        return narwhals.from_native(one, series_only=True)

    def _values_at(self, position: int, rows: slice) -> list[Any]:
        if self._library != "pandas":
            column = self._column(position, rows)
            values = column.to_list()
            if "Float32" in str(column.dtype):
                values = [_narrowed(value, column.dtype) for value in values]
            return list(map(_plain, values))
        if position < self._width:
            return _pandas_values(self._frame.iloc[rows, position])
        return _pandas_values(self._frame.index[rows].get_level_values(self._levels[position - self._width]))

    def dtype(self, name: str) -> str:
        """Of a column that is not in the index."""
        position = self.columns.index(name)
        if self._library == "pandas":
            return dtype_label(self._frame.dtypes.iloc[position])
        label = dtype_label(self._column(position, slice(0)).dtype)
        return label.partition("(")[0] if "(" in label else label

    def choices(self, name: str) -> tuple[str, ...]:
        """Of a column whose dtype lists the texts that it may hold."""
        position = self.columns.index(name)
        if self._library == "pyarrow":
            column = self._frame.column(position)
            found = [it for part in column.chunks if hasattr(part, "dictionary") for it in part.dictionary.to_pylist()]
        else:
            dtype = list(self._frame.dtypes)[position] if position < self._width else None
            found = [] if str(dtype).startswith("Categorical") else list(getattr(dtype, "categories", ()))
        return tuple(dict.fromkeys(found)) if all(isinstance(it, str) for it in found) else ()

    def labels(self, start: int, stop: int) -> list[tuple[Column, list[Any]]]:
        """What these rows are called: each level of the index, or their positions where there is no index."""
        unnamed = "row"
        while unnamed in self.columns:
            unnamed += " #"
        if self._library != "pandas":
            return [(Column(unnamed, "int"), list(self._positions[start:stop]))]
        index = self._frame.index[start:stop]
        labels = []
        for number, name in enumerate(index.names):
            level = index.get_level_values(number)
            if name is None or str(name) not in self.index_columns:
                name = unnamed if index.nlevels == 1 else f"{unnamed} {number}"
            labels.append((Column(str(name), dtype_label(level.dtype)), _pandas_values(level)))
        return labels

    def label(self, row: int) -> str:
        parts = [one_line(value_text(values[0]), _LABEL_CHARS) for _, values in self.labels(row, row + 1)]
        return parts[0] if len(parts) == 1 else f"({', '.join(parts)})"

    def with_results(
        self,
        results: list[Json],
        columns: dict[str, Kind],
        place_of_row: Sequence[int],
        rows: Sequence[int] | None = None,
        renamed: Mapping[str, str] | None = None,
    ) -> Any:
        """The input, or these `rows` of it, with the result at `place_of_row[i]` beside row `i`."""
        given = self._frame if rows is None else take_rows(self._frame, rows)
        if self._earlier_errors is not None:
            earlier = self._values_at(self._earlier_errors, slice(None))
            later = [results[place].get(ERROR_COLUMN) for place in place_of_row]
            errors = joined_errors(earlier if rows is None else [earlier[row] for row in rows], later)
            results = [results[place] | {ERROR_COLUMN: it} for place, it in zip(place_of_row, errors, strict=True)]
            place_of_row, given = range(len(results)), self._without(given, self._earlier_errors)
        if renamed:
            given = self._renamed(given, renamed)
        nullable = {name: replace(kind, nullable=True) for name, kind in columns.items()}
        return with_columns(given, results, nullable, place_of_row)

    def _without(self, frame: Any, position: int) -> Any:
        kept = [place for place in range(self._width) if place != position]
        if self._library == "pandas":
            return frame.iloc[:, kept]
        return frame.select(kept) if self._library == "pyarrow" else frame[:, kept]

    def _renamed(self, frame: Any, names: Mapping[str, str]) -> Any:
        if self._library == "pyarrow":
            return frame.rename_columns([names.get(name, name) for name in frame.column_names])
        return frame.rename(columns=names) if self._library == "pandas" else frame.rename(dict(names))


def _pandas_values(column: Any) -> list[Any]:
    if column.dtype.name == "category":
        used = column.array.remove_unused_categories()
        labels = [*_pandas_values(used.categories), None]
        return [labels[code] for code in used.codes.tolist()]
    # tolist is many times faster, but would widen a float32.
    size = getattr(getattr(column.dtype, "subtype", column.dtype), "itemsize", 8) if column.dtype.kind == "f" else 8
    values = column.to_numpy(f"f{size}", na_value=math.nan) if size < 8 else column.tolist()
    return [None if null else _plain(value) for value, null in zip(values, column.isna().tolist(), strict=True)]


def _narrowed(value: Any, dtype: Any) -> Any:
    """Polars and Arrow hand over a float32 as a Python float, in which 4.3 reads 4.300000190734863."""
    import narwhals
    import numpy as np

    if isinstance(value, list) and isinstance(dtype, narwhals.List | narwhals.Array):
        return [_narrowed(item, dtype.inner) for item in value]
    if isinstance(value, dict) and isinstance(dtype, narwhals.Struct):
        return {field.name: _narrowed(value[field.name], field.dtype) for field in dtype.fields}
    return np.float32(value) if value is not None and dtype == narwhals.Float32 else value


def _plain(value: Any) -> Any:
    """`value` in types whose text is whole and exact. The text of an array or a frame leaves most of it out."""
    if isinstance(value, (str, int, date, timedelta, Decimal, NoneType)):
        return value
    if type(value) is float:
        return None if math.isnan(value) else value
    if isinstance(value, os.DirEntry):
        return Path(value)
    if is_a(value, "numpy", "floating"):
        return _plain(float(str(value)))  # a float32's 4.3, not 4.300000190734863
    if is_a(value, "numpy", "datetime64", "timedelta64"):  # `item` would give a count of nanoseconds
        return value
    if is_a(value, "numpy", "generic"):
        return value.item()
    if is_a(value, "pandas", "DataFrame"):
        return _plain(value.to_dict("records"))
    if is_a(value, "polars", "DataFrame"):
        return _plain(value.to_dicts())
    if isinstance(value, Mapping) or is_a(value, "pandas", "Series"):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple) or is_a(value, "polars", "Series") or is_a(value, "numpy", "ndarray"):
        return [_plain(item) for item in value] if getattr(value, "ndim", 1) else _plain(value[()])
    return value


def _as_frame(given: Any, backend: str) -> Any:
    if is_a(given, "pandas", "Series", "Index") or is_a(given, "polars", "Series"):
        return given.to_frame(name="value" if given.name in (None, "") else given.name)
    if is_a(given, "pyarrow", "Array", "ChunkedArray", "RecordBatch"):
        return sys.modules["pyarrow"].table(given if hasattr(given, "schema") else {"value": given})
    if isinstance(given, list | tuple | range) or is_a(given, "numpy", "ndarray"):
        return _from_items(list(given), backend)
    if isinstance(given, Iterator):
        raise BadInput("An iterator, such as a folder's glob(), can be read only once. Make it a list first.")
    if not (
        is_a(given, "pandas", "DataFrame") or is_a(given, "polars", "DataFrame") or is_a(given, "pyarrow", "Table")
    ):
        raise BadInput(
            f"A {type(given).__name__} cannot be mapped over. "
            "Give a pandas, Polars or Arrow frame, a Series or a list; collect a lazy frame first."
        )
    if not given.shape[1]:
        raise BadInput("The input has no columns. Give it at least one.")
    return given


def _from_items(items: list[Any], backend: str) -> Any:
    columns = {"value": items}
    if all(isinstance(item, Mapping) or is_a(item, "pandas", "Series") for item in items):
        keys = dict.fromkeys(key for item in items for key, _ in item.items())
        columns = {key: [item.get(key) for item in items] for key in keys} or columns
    # Only a column of one plain type is given a dtype, so that 1 never becomes 1.0.
    if backend == "polars":
        import polars as pl

        mixed = {key: len({type(value) for value in values} - {type(None)}) > 1 for key, values in columns.items()}
        return pl.DataFrame([pl.Series(str(k), v, dtype=pl.Object if mixed[k] else None) for k, v in columns.items()])
    import numpy as np
    import pandas as pd

    uniform = {key: len(set(map(type, values))) == 1 for key, values in columns.items()}
    # Given a list, some versions of pandas ask each item for its array, which decodes every image.
    held = {key: pd.Series(np.fromiter(values, object, len(values)), dtype=object) for key, values in columns.items()}
    return pd.DataFrame({key: column.infer_objects() if uniform[key] else column for key, column in held.items()})
