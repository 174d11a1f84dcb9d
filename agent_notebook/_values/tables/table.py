"""`Table`: validated rows that know their column types."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from . import frames
from .kinds import ANY, Kind

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl


class Table(list[dict[str, Any]]):
    """A list of row dicts. `to_pandas()` and `to_polars()` take their dtypes and column order from the schema."""

    def __init__(self, rows: Iterable[dict[str, Any]] = (), _columns: dict[str, Kind] | None = None) -> None:
        super().__init__(rows)
        self._columns = _columns or {name: ANY for row in self for name in row}

    def to_pandas(self) -> pd.DataFrame:
        return frames.to_pandas(self, self._columns)

    def to_polars(self) -> pl.DataFrame:
        return frames.to_polars(self, self._columns)

    def _repr_html_(self) -> str:
        from ..._output.render.saved import table_html

        return table_html(self, {name: str(kind) for name, kind in self._columns.items()})

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        from ..._output.render.plain import table_text

        printer.text(table_text(self, list(self._columns)))
