"""What IPython ran, as a notebook: each cell's latest run. It stands in where no page gives the open document."""

from __future__ import annotations

import threading
from collections.abc import Iterable
from dataclasses import dataclass, field

from .._core.transcript import Json
from .cell_outputs import CellOutputs

_KEPT_CHARS = 30_000_000  # of all outputs together; those of the cells that ran longest ago go first


@dataclass
class _RanCell:
    source: str
    count: int | None
    request: str | None = None  # what its outputs name as their cause; None if they were not seen
    outputs: CellOutputs = field(default_factory=CellOutputs)


class RanCells:
    """Any thread may call any method."""

    def __init__(self, earlier_sources: Iterable[str]) -> None:
        self._cells = {f"ran-{count}": _RanCell(source, count) for count, source in enumerate(earlier_sources, 1)}
        self._unseen = list(self._cells)
        self._by_request: dict[str, _RanCell] = {}  # in the order in which they ran
        self._size = 0
        self._lock = threading.RLock()

    def begin(self, cell_id: str | None, source: str, count: int | None, request: str) -> None:
        with self._lock:
            if cell_id and cell_id not in self._cells:
                self._recognise(cell_id, source)
            key = cell_id or f"ran-{len(self._cells) + 1}-{count}"
            self._release(self._cells.get(key))
            self._cells[key] = self._by_request[request] = _RanCell(source, count, request)

    def forget(self, cell_ids: Iterable[str]) -> None:
        with self._lock:
            for cell_id in cell_ids:
                self._release(self._cells.pop(cell_id, None))

    def take(self, request: str, kind: str, content: Json) -> None:
        """An output message. An update may be for any cell."""
        with self._lock:
            if kind == "update_display_data":
                for cell in self._by_request.values():
                    cell.outputs.update(content)
                self._size = sum(cell.outputs.size for cell in self._by_request.values())
            elif request in self._by_request:
                outputs = self._by_request[request].outputs
                before = outputs.size
                outputs.take(kind, content)
                self._size += outputs.size - before
            for cell in self._by_request.values():
                if self._size <= _KEPT_CHARS:
                    break
                self._size -= cell.outputs.size
                cell.outputs.drop()

    def cells(self, page_order: list[str]) -> list[Json]:
        """In the order of their first runs, except that those which a page has listed take its order."""
        with self._lock:
            listed = dict.fromkeys(key for key in page_order if key in self._cells)
            in_page_order = iter(listed)
            keys = [next(in_page_order) if key in listed else key for key in self._cells]
            return [_as_json(key, self._cells[key]) for key in keys]

    def _recognise(self, cell_id: str, source: str) -> None:
        """A cell from before we were loaded has no id, so it is known again by its source."""
        same = [key for key in self._unseen if self._cells[key].source.strip() == source.strip()]
        if same:
            self._unseen = [key for key in self._unseen if key not in same]
            self._cells = {cell_id if key in same else key: cell for key, cell in self._cells.items()}

    def _release(self, cell: _RanCell | None) -> None:
        if cell and cell.request:
            self._by_request.pop(cell.request, None)
            self._size -= cell.outputs.size


def _as_json(key: str, cell: _RanCell) -> Json:
    return {
        "id": key,
        "cell_type": "code",
        "source": cell.source,
        "metadata": {} if cell.request else {"agent_notebook": {"outputs_unknown": True}},
        "execution_count": cell.count,
        "outputs": cell.outputs.as_list(),
    }
