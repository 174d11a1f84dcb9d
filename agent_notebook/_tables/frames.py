"""Validated rows as pandas and Polars frames. Dtypes follow the schema, never the values that happened to come."""

from __future__ import annotations

from datetime import timezone
from typing import TYPE_CHECKING, Any

from .._transcript import Json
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


def to_pandas(rows: list[Json], columns: dict[str, Kind]) -> pd.DataFrame:
    import pandas as pd

    series = {name: _pandas_column([row.get(name) for row in rows], kind) for name, kind in columns.items()}
    return pd.DataFrame(series, index=pd.RangeIndex(len(rows)))


def _pandas_column(values: list[Any], kind: Kind) -> pd.Series[Any]:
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

    series = []
    for name, kind in columns.items():
        values = [row.get(name) for row in rows]
        series.append(pl.Series(name, values, dtype=_polars_dtype(values, kind) or pl.Object))
    return pl.DataFrame(series)


def _polars_dtype(values: list[Any], kind: Kind) -> Any:
    """None where no Polars type holds the values exactly."""
    import polars as pl

    present = [value for value in values if value is not None]
    if kind.name == "enum":
        return pl.Enum(kind.choices)
    if kind.name == "datetime":
        mixed = len({value.tzinfo is None for value in present}) > 1
        return None if mixed else pl.Datetime("us", "UTC" if _has_zone(present) else None)
    if kind.item:
        item = _polars_dtype([item for value in present for item in value], kind.item)
        return item and pl.List(item)
    if kind.fields and all(value.keys() <= kind.fields.keys() for value in present):
        fields = {key: _polars_dtype([v.get(key) for v in present], child) for key, child in kind.fields.items()}
        return None if any(dtype is None for dtype in fields.values()) else pl.Struct(fields)
    return {"str": pl.String, "int": pl.Int64, "float": pl.Float64, "bool": pl.Boolean, "date": pl.Date}.get(kind.name)


def _has_zone(values: list[Any]) -> bool:
    return any(value is not None and value.tzinfo is not None for value in values)
