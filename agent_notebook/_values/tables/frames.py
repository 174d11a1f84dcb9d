"""Validated rows as pandas, Polars and Arrow columns. Dtypes follow the schema, not the values."""

from __future__ import annotations

import json
from datetime import timezone
from typing import TYPE_CHECKING, Any, NamedTuple

from ..._core.transcript import Json
from .kinds import Kind

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

_PANDAS = {  # not nullable, nullable
    "str": ("string", "string"),
    "int": ("int64", "Int64"),
    "float": ("float64", "Float64"),
    "bool": ("bool", "boolean"),
}


class _Types(NamedTuple):
    scalars: dict[str, Any]
    enum: Any
    datetime: Any
    list: Any
    struct: Any


def to_pandas(rows: list[Json], columns: dict[str, Kind]) -> pd.DataFrame:
    import pandas as pd

    series = {name: pandas_column([row.get(name) for row in rows], kind) for name, kind in columns.items()}
    return pd.DataFrame(series, index=pd.RangeIndex(len(rows)))


def pandas_column(values: list[Any], kind: Kind) -> pd.Series[Any]:
    import numpy as np
    import pandas as pd

    if kind.name == "date":
        return pd.Series(np.array(values, dtype="datetime64[D]").astype("datetime64[s]"))
    if kind.name == "datetime":
        if not _has_zone(values):
            return pd.Series(np.array(values, dtype="datetime64[us]"))
        utc = [value and value.astimezone(timezone.utc).replace(tzinfo=None) for value in values]
        return pd.Series(pd.DatetimeIndex(np.array(utc, dtype="datetime64[us]"), tz="UTC"))
    dtype: Any = _PANDAS.get(kind.name, (object, object))[kind.nullable]
    return pd.Series(values, dtype=pd.CategoricalDtype(list(kind.choices)) if kind.choices else dtype)


def to_polars(rows: list[Json], columns: dict[str, Kind]) -> pl.DataFrame:
    import polars as pl

    return pl.DataFrame([polars_column(name, [row.get(name) for row in rows], kind) for name, kind in columns.items()])


def polars_column(name: str, values: list[Any], kind: Kind) -> pl.Series:
    import polars as pl

    return pl.Series(name, values, dtype=_polars_dtype(values, kind) or pl.Object)


def _polars_dtype(values: list[Any], kind: Kind) -> Any:
    import polars as pl

    scalars = {"str": pl.String, "int": pl.Int64, "float": pl.Float64, "bool": pl.Boolean, "date": pl.Date}
    return _dtype(values, kind, _Types(scalars, pl.Enum, pl.Datetime, pl.List, pl.Struct))


def arrow_column(values: list[Any], kind: Kind) -> Any:
    import pyarrow as pa

    if kind.choices:
        codes = pa.array([None if value is None else kind.choices.index(value) for value in values], pa.int32())
        return pa.DictionaryArray.from_arrays(codes, list(kind.choices))
    if (dtype := _arrow_dtype(values, kind)) is None:
        return pa.array([None if value is None else json.dumps(value, default=str) for value in values], pa.string())
    return pa.array(values, dtype)


def _arrow_dtype(values: list[Any], kind: Kind) -> Any:
    import pyarrow as pa

    scalars = {"str": pa.string(), "int": pa.int64(), "float": pa.float64(), "bool": pa.bool_(), "date": pa.date32()}
    return _dtype(values, kind, _Types(scalars, lambda _: pa.string(), pa.timestamp, pa.list_, pa.struct))


def _dtype(values: list[Any], kind: Kind, types: _Types) -> Any:
    """None where no type of that library holds the values exactly."""
    present = [value for value in values if value is not None]
    if kind.choices:
        return types.enum(kind.choices)
    if kind.name == "datetime":
        mixed = len({value.tzinfo is None for value in present}) > 1
        return None if mixed else types.datetime("us", "UTC" if _has_zone(present) else None)
    if kind.item:
        item = _dtype([item for value in present for item in value], kind.item, types)
        return None if item is None else types.list(item)
    if kind.fields and all(value.keys() <= kind.fields.keys() for value in present):
        fields = {}
        for key, child in kind.fields.items():
            fields[key] = _dtype([value.get(key) for value in present], child, types)
            if fields[key] is None:
                return None  # at once, since a recursive kind has very many branches
        return types.struct(fields)
    return types.scalars.get(kind.name)


def _has_zone(values: list[Any]) -> bool:
    return any(value is not None and value.tzinfo is not None for value in values)
