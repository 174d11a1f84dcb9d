"""A computed frame's columns, cast exactly to a schema's dtypes: whole where the dtype allows, else value by value."""

from __future__ import annotations

from contextlib import suppress
from datetime import timezone
from typing import Any

import numpy as np
import pandas as pd
from pydantic_core import to_jsonable_python

from .frames import pandas_column
from .kinds import Kind, Mismatch, convert, time_zone_clashes

_LARGEST_WHOLE_FLOAT = 2**53


def from_polars(column: Any) -> Any:
    """Without PyArrow, which Polars' own conversion needs."""
    name = column.dtype.base_type().__name__
    if name == "Datetime" and column.dtype.time_zone:
        return pd.Series(column.dt.convert_time_zone("UTC").dt.replace_time_zone(None).to_numpy()).dt.tz_localize("UTC")
    if name in ("Date", "Datetime", "Float32", "Float64") or (name == "Int64" and not column.null_count()):
        return pd.Series(column.to_numpy())
    return pd.Series(column.to_list(), dtype=object)


def cast(column: Any, kind: Kind) -> Any:
    """A new column. Raises `Mismatch`, whose path starts with the row."""
    column = column.reset_index(drop=True)
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    nulls = column.isna()
    if nulls.any() and not kind.nullable:
        raise Mismatch(f"it is null, as {nulls.sum():,} in this column are", [int(nulls.argmax())])
    whole = None
    with suppress(TypeError, ValueError, OverflowError):  # the values then show which of them is at fault
        whole = _cast_whole(column, nulls, kind)
    return _cast_each(column, nulls, kind) if whole is None else whole


def _cast_whole(column: Any, nulls: Any, kind: Kind) -> Any:
    """None where the dtype does not show that every value fits."""
    present, dtype = column[~nulls].infer_objects(), pandas_column([], kind).dtype
    holds = pd.api.types.infer_dtype(present)
    if kind.name in ("date", "datetime"):
        return _cast_times(column.infer_objects(), kind) if holds == "datetime64" else None
    if kind.name == "int" and holds == "integer":
        fits = int(present.min()) >= -(2**63) and int(present.max()) < 2**63
    elif (kind.name, holds) in (("int", "floating"), ("float", "integer")):
        fits = present.between(-_LARGEST_WHOLE_FLOAT, _LARGEST_WHOLE_FLOAT).all() and (present % 1 == 0).all()
    elif kind.choices:
        fits = holds == "string" and present.isin(kind.choices).all()
    else:
        fits = (kind.name, holds) in (("str", "string"), ("float", "floating"), ("bool", "boolean"))
    return present.astype(dtype).reindex(column.index) if fits else None


def _cast_times(column: Any, kind: Kind) -> Any:
    has_zone = column.dt.tz is not None
    if has_zone:
        column = column.dt.tz_localize(None) if kind.name == "date" else column.dt.tz_convert(None)
    times = column.to_numpy()
    rounded = times.astype("datetime64[D]" if kind.name == "date" else "datetime64[us]")
    if (lost := (rounded != times) & ~np.isnat(times)).any():
        problem = "has a time of day, so it is not a date" if kind.name == "date" else "is finer than microseconds"
        raise Mismatch(f"{column.iloc[lost.argmax()]} {problem}", [int(lost.argmax())])
    if kind.name == "date":
        return pd.Series(rounded.astype("datetime64[s]"))
    return pd.Series(rounded).dt.tz_localize("UTC") if has_zone else pd.Series(rounded)


def _cast_each(column: Any, nulls: Any, kind: Kind) -> Any:
    values = []
    for row, (value, is_null) in enumerate(zip(column.tolist(), nulls.tolist(), strict=True)):
        try:
            values.append(None if is_null else convert(as_json(value), kind))
        except Mismatch as mismatch:
            raise Mismatch(mismatch.problem, [row, *mismatch.path]) from None
        except (TypeError, ValueError):
            raise Mismatch(f"this {type(value).__name__} is not plain data", [row]) from None
    if kind.name == "datetime":
        for row, clash in time_zone_clashes([{"it": value} for value in values], {"it": kind}).items():
            raise Mismatch(clash, [row])
    return pandas_column(values, kind)


def as_json(value: Any) -> Any:
    if isinstance(value, pd.Timestamp):
        return value.isoformat()  # with its nanoseconds
    return to_jsonable_python(value, fallback=_from_numpy)


def _from_numpy(value: Any) -> Any:
    if value is pd.NA:
        return None
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind not in "Mm":
        return value.tolist()
    raise TypeError


def values_of(column: Any, kind: Kind) -> list[Any]:
    """A cast column, as the values that a typed answer has."""
    values: list[Any]
    if kind.name not in ("date", "datetime"):
        values = column.astype(object).where(column.notna(), None).tolist()
    elif column.dt.tz is None:
        values = column.to_numpy().astype("datetime64[D]" if kind.name == "date" else "datetime64[us]").tolist()
    else:
        values = [time and time.replace(tzinfo=timezone.utc) for time in values_of(column.dt.tz_convert(None), kind)]
    return values
