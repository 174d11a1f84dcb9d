"""The input's rows as Python values, for the user's own code. Nothing is read until a row is asked for."""

from __future__ import annotations

from collections.abc import Collection
from functools import cached_property
from typing import Any

from .._values.tables.row_context import Row
from .source import CHUNK_ROWS, Source


class RowValues:
    def __init__(self, source: Source, hidden: Collection[str] = ()) -> None:
        self._source, self._hidden = source, hidden

    def at(self, row: int) -> Row:
        if self._source.chunk_rows < CHUNK_ROWS:  # reading a whole binary column would copy all its bytes
            return Row({name: self._source.values(name, row, 1)[0] for name in self._names})
        return Row({name: held[row] for name, held in self._columns.items()})

    @cached_property
    def _names(self) -> list[str]:
        names = self._source.columns
        return [name for name in names if names.count(name) == 1 and name not in self._hidden]

    @cached_property
    def _columns(self) -> dict[str, list[Any]]:
        return {name: self._source.values(name, 0, len(self._source)) for name in self._names}
