"""What undo does to pandas frames through the public interface alone."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from .arrays import checksum
from .state import Past, not_primitive
from .tables import FrameState, unchanged


class PandasState(FrameState):
    @property
    def index(self) -> Any:
        raise NotImplementedError

    def holds_containers(self, name: str) -> bool:
        values = self.values(name)
        return values.dtype == object and any(issubclass(type(it), list | dict | set | np.ndarray) for it in values)

    def rows_in(self, earlier: PandasState) -> Any:
        if self.index.equals(earlier.index):
            return np.arange(self.rows)
        if not (self.index.is_unique and earlier.index.is_unique and self.index.nlevels == earlier.index.nlevels):
            return None
        rows = earlier.index.get_indexer(self.index)
        return rows if (rows >= 0).all() else None

    def take(self, values: Any, rows: Any) -> Any:
        return values.take(rows).reset_index(drop=True)

    def hashes(self, values: Any) -> Any:
        values = values.map(repr) if values.dtype == object else values
        return pd.util.hash_pandas_object(values, index=False).to_numpy()

    def with_columns(self, frame: Any, columns: dict[str, Any]) -> Any:
        result = frame.copy(deep=False)
        for name, values in columns.items():
            if values is not None:
                result[name] = values.set_axis(frame.index)
        return result.reindex(columns=list(columns))


class CopiedFrame(PandasState):
    """A full copy of a DataFrame or a Series whose insides are not as private_pandas.py expects."""

    def __init__(self, frame: Any) -> None:
        self._copy, self.is_series, self.rows = frame.copy(), frame.ndim == 1, len(frame)
        named = [(None, self._copy)] if self.is_series else list(self._copy.items())
        self.labels = [label if type(label) is str else None for label, _ in named]
        self.columns = [values.reset_index(drop=True) for _, values in named]
        self.naming = repr(([list(axis.names) for axis in frame.axes], [label for label, _ in named], frame.attrs))
        self.naming += repr(frame.name) if self.is_series else ""
        self.size = int(np.sum(frame.memory_usage()))

    @property
    def index(self) -> Any:
        return self._copy.index

    def children(self) -> Iterable[Any]:
        return [cell for values in self.columns if values.dtype == object for cell in not_primitive(values.tolist())]

    def data_sizes(self) -> dict[object, int]:
        return {id(self): self.size}

    def same_column(self, old: Any, new: Any, past: Past) -> bool:
        return self.equal(old, new)

    def mark_column(self, column: Any) -> object:
        return str(column.dtype), checksum(self.hashes(column))

    def mark_rest(self) -> object:
        return self.naming, checksum(pd.util.hash_pandas_object(self.index).to_numpy())

    def other_changes(self, now: CopiedFrame, past: Past) -> list[str]:
        return [] if self.index.equals(now.index) else ["index changed"]

    def differs(self, now: Any, past: Past) -> bool:
        return self.naming != now.naming or super().differs(now, past)

    def values(self, name: str, past: Past = unchanged) -> Any:
        return self.columns[self.labels.index(name)]

    def select(self, names: list[str]) -> CopiedFrame:
        return CopiedFrame(self._copy[names])

    def put_back(self, target: Any) -> None:
        kind: Any = pd.Series if self.is_series else pd.DataFrame
        kind.__init__(target, self._copy)
        target.attrs = self._copy.attrs
