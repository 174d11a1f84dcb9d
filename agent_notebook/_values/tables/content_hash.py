"""A hash of a computed answer's values, which is the same on every version of pandas and Polars."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..optional_types import is_a
from ..variables.fingerprint import fingerprint
from .computed import as_pandas


def content_hash(value: Any) -> str | None:
    """None for a value that cannot be hashed."""
    if not any(is_a(value, library, "DataFrame", "Series") for library in ("pandas", "polars")):
        return fingerprint(value)
    try:
        frame: Any = as_pandas(value if len(value.shape) == 2 else value.to_frame())
        levels = [frame.index.get_level_values(level).to_series() for level in range(frame.index.nlevels)]
        columns = [_values(column) for column in (*levels, *(column for _, column in frame.items()))]
    except Exception:
        return None
    return fingerprint([list(map(str, frame.columns)), columns])


def _values(column: Any) -> Any:
    """Versions differ in the dtype of text, in what stands for missing text, and in the unit of times."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufc":
        return column.to_numpy()
    if column.dtype.kind in "mM" and not is_a(column.dtype, "pandas", "ArrowDtype"):
        return column.array.as_unit("us").asi8
    return column.astype(object).where(column.notna().to_numpy(), None).tolist()
