"""What a table's heading says of a frame's dtype."""

from __future__ import annotations

from typing import Any

from ..._core.transcript import OrderedDtype


def dtype_label(dtype: Any) -> str:
    """Of pandas, Polars or narwhals."""
    if type(dtype).__name__ == "Enum":
        return OrderedDtype("Enum", map(str, dtype.categories))
    if getattr(dtype, "ordered", False):
        return OrderedDtype(str(dtype), map(str, dtype.categories))
    return str(dtype)
