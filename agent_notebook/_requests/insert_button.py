"""A button that puts cells below a run or a job that has ended."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import Any

from .._core import shared_loop
from .._output.live import painter
from .._output.live.protocols import Button
from .lifecycle import Lifecycle

_INSERTED = {"added": "Inserted", "already there": "Already below"}
_OUTCOME_SECONDS = 3


class InsertButton:
    """Any thread may call any method."""

    def __init__(self, lifecycle: Lifecycle[Any], label: str, cells: Callable[[], Sequence[str]]) -> None:
        self._transcript, self._host, self._anchor = lifecycle.transcript, lifecycle.host, lifecycle.anchor
        self._label, self._cells = label, cells
        self._views: list[Callable[[list[Button]], None]] = []
        self._insert_state = ""

    def watch(self, view: Callable[[list[Button]], None]) -> None:
        self._views.append(view)
        self.changed()

    def press(self, action: str) -> None:
        if action == "insert" and not self._insert_state:
            self._insert_state = "Inserting"
            shared_loop.submit(shared_loop.in_thread(self._insert))
        self.changed()

    def changed(self) -> None:
        painter.schedule(self._refresh, 0)

    def publish(self) -> None:
        for view in self._views:
            view([] if self._transcript.summary.status == "running" else self._offered())

    def _refresh(self) -> None:
        self.publish()

    def _offered(self) -> list[Button]:
        if self._anchor and not self._host.front_end.has_no_document and self._cells():
            return [Button("insert", self._insert_state or self._label, bool(self._insert_state))]
        return []

    def _insert(self) -> None:
        outcomes = [self._host.insert_cell(code, self._anchor or "") for code in self._cells()]
        self._insert_state = _INSERTED.get(outcomes[-1] or "", "No cell could be added") if outcomes else ""
        self.changed()
        painter.schedule(self._offer_insert_again, time.monotonic() + _OUTCOME_SECONDS)

    def _offer_insert_again(self) -> None:
        self._insert_state = ""
        self.publish()
