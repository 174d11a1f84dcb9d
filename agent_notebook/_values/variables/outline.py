"""What a value is, without any of its contents: type, shape, columns and dtypes, or parameters."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from ..._core.limits import one_line, plural
from ..optional_types import is_a
from .parameters import parameters_of

_SHOWN_COLUMNS = 60
_FRAME_LIBRARIES = {"pandas", "geopandas", "polars", "pyarrow", "dask", "modin", "cudf", "ibis", "duckdb", "_duckdb"}
_SIZED = (list, tuple, set, frozenset, dict, str, bytes)


@dataclass(frozen=True)
class Outline:
    """Records hold a hash of `type` and `columns`, so what is in those two must not change."""

    type: str
    size: str = ""
    columns: tuple[tuple[str, str], ...] = ()
    lazy: bool = False
    index: tuple[tuple[str, str], ...] = ()
    label: str = ""  # shown in place of `type`

    def text(self, most_columns: int = _SHOWN_COLUMNS) -> str:
        text = self.label or self.type
        if size := "lazy, not collected" if self.lazy else self.size:
            text += f", {size}"
        if self.columns:
            text += f" ({_listed(self.columns, most_columns)})"
        if self.index:
            text += f", index ({_listed(self.index, most_columns)})"
        return text


def _listed(columns: tuple[tuple[str, str], ...], most: int) -> str:
    shown = [f"{one_line(name, 80)}: {dtype}" if name else dtype for name, dtype in columns[:most]]
    if len(columns) > most:
        shown.append(f"… {len(columns) - most:,} more")
    return ", ".join(shown)


def library_of(value: object) -> str:
    """Goes by the type alone, since touching an unknown object can run its code."""
    homes = [str(cls.__module__).partition(".")[0] for cls in type(value).__mro__]
    return next((home for home in homes if home in _FRAME_LIBRARIES), homes[0])


def outline(value: Any) -> Outline:
    library = library_of(value)
    name = type(value).__name__ if library in ("builtins", "__main__") else f"{library}.{type(value).__name__}"
    try:
        shape = _outline(value, name, library)
    except Exception:
        return Outline(name)
    with suppress(Exception):
        shape = replace(shape, label=_label(value, library), index=_named_index(value))
    return shape


def _label(value: Any, library: str) -> str:
    if parameters := parameters_of(value):
        return parameters
    if library in _FRAME_LIBRARIES:
        base = next(cls for cls in type(value).__mro__ if str(cls.__module__).partition(".")[0] == library)
        if base is not type(value):
            return f"{type(value).__name__} (a {library}.{base.__name__})"
    return ""


def _named_index(value: Any) -> tuple[tuple[str, str], ...]:
    if not is_a(value, "pandas", "DataFrame", "Series") or all(name is None for name in value.index.names):
        return ()
    levels = value.index.levels if is_a(value.index, "pandas", "MultiIndex") else [value.index]
    return _columns(("" if level.name is None else level.name, level.dtype) for level in levels)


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
