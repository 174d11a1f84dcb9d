"""What a value is, without any of its contents: type, shape, columns and dtypes."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .._limits import LISTING_CHARS, one_line, plural

_SHOWN_COLUMNS = 60
_FRAME_LIBRARIES = {"pandas", "geopandas", "polars", "pyarrow", "dask", "modin", "cudf", "ibis", "duckdb", "_duckdb"}
_SIZED = (list, tuple, set, frozenset, dict, str, bytes)


@dataclass(frozen=True)
class Outline:
    type: str
    size: str = ""
    columns: tuple[tuple[str, str], ...] = ()
    lazy: bool = False

    def text(self, most_columns: int = _SHOWN_COLUMNS) -> str:
        columns = [f"{one_line(name, 80)}: {dtype}" if name else dtype for name, dtype in self.columns[:most_columns]]
        if len(self.columns) > most_columns:
            columns.append(f"… {len(self.columns) - most_columns:,} more")
        size = "lazy, not collected" if self.lazy else self.size
        return self.type + (f", {size}" if size else "") + (f" ({', '.join(columns)})" if columns else "")


def library_of(value: object) -> str:
    """Goes by the type alone, since touching an unknown object can run its code."""
    homes = [str(cls.__module__).partition(".")[0] for cls in type(value).__mro__]
    return next((home for home in homes if home in _FRAME_LIBRARIES), homes[0])


def is_a(value: object, module: str, *names: str) -> bool:
    """`isinstance`, for a library that may not be imported."""
    return issubclass(type(value), tuple(getattr(sys.modules.get(module), name, ()) for name in names))


def outline(value: Any) -> Outline:
    library = library_of(value)
    name = type(value).__name__ if library in ("builtins", "__main__") else f"{library}.{type(value).__name__}"
    try:
        return _outline(value, name, library)
    except Exception:
        return Outline(name)


def _outline(value: Any, name: str, library: str) -> Outline:
    if type(value) in _SIZED:
        return Outline(name, f"length {len(value):,}")
    if is_a(value, "numpy", "ndarray"):
        return Outline(name, f"shape {value.shape}", (("", str(value.dtype)),))
    if is_a(value, "pandas", "Series", "Index") or is_a(value, "polars", "Series"):
        return Outline(name, f"length {len(value):,}", (("", _dtype_name(value.dtype)),))
    if is_a(value, "pyarrow", "Array", "ChunkedArray"):
        return Outline(name, f"length {len(value):,}", (("", str(value.type)),))
    if is_a(value, "pandas", "DataFrame"):
        return Outline(name, plural(len(value), "row"), _columns(value.dtypes.items()))
    # narwhals reads these two as well, but importing it takes longer than describing a frame may.
    if is_a(value, "polars", "DataFrame"):
        return Outline(name, plural(len(value), "row"), _columns(value.schema.items()))
    if is_a(value, "pyarrow", "Table", "RecordBatch"):
        return Outline(name, plural(len(value), "row"), _columns((field.name, field.type) for field in value.schema))
    if library not in _FRAME_LIBRARIES:
        return Outline(name)
    import narwhals

    frame = narwhals.from_native(value)
    lazy = isinstance(frame, narwhals.LazyFrame)
    return Outline(name, "" if lazy else plural(len(frame), "row"), _columns(frame.collect_schema().items()), lazy)


def _columns(pairs: Any) -> tuple[tuple[str, str], ...]:
    return tuple((str(name), _dtype_name(dtype)) for name, dtype in pairs)


def _dtype_name(dtype: object) -> str:
    text = str(dtype)
    # An enum's dtype spells out its categories, which are values.
    return text.partition("(")[0] if "categories" in text else one_line(text, 120)


def user_variables(namespace: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: value
        for name, value in list(namespace.items())
        if isinstance(name, str) and not name.startswith("_") and not issubclass(type(value), type(inspect))
    }


def listing(variables: Mapping[str, Any], first: set[str]) -> list[str]:
    """A line for each variable, within a fixed size. Those in `first` go first, and then the newest."""
    names = sorted(variables, key=first.__contains__)[::-1]
    lines: list[str] = []
    room = LISTING_CHARS
    for name in names:
        line = f"{name}: {outline(variables[name]).text()}"
        room -= len(line)
        if room < 0:
            return [*lines, f"… and {len(names) - len(lines):,} more"]
        lines.append(line)
    return lines
