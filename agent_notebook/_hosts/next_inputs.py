"""New cells by IPython's `set_next_input`, for where no page can add them. They arrive when the running cell ends."""

from __future__ import annotations

import threading
from typing import Any

from .._core.tools.tool import NewCell
from .._output.live.front_end import FrontEnd


class NextInputs:
    """VS Code makes a cell of each payload, and puts each directly below the running cell. Others take only one."""

    def __init__(self, shell: Any, front_end: FrontEnd) -> None:
        self._shell, self._front_end, self._lock = shell, front_end, threading.Lock()
        self._cell_id: str | None = None
        self._promised: list[str] = []
        self._sent: set[tuple[str, str]] = set()  # the id of the cell that proposed it, and the code

    def begin(self, cell_id: str | None) -> None:
        self._cell_id = cell_id

    def promise(self, code: str) -> NewCell:
        """From any thread."""
        with self._lock:
            if (self._cell_id, code) in self._sent:
                return "added before"
            if code not in self._promised:
                if self._promised and not self._front_end.takes_several_new_cells:
                    return "not added"
                self._promised.append(code)
            return "added as the cell ends"

    def send(self, *, succeeded: bool) -> None:
        with self._lock:
            codes, self._promised = self._promised, []
            # JupyterLab drops a failed cell's payloads.
            if self._cell_id and (succeeded or self._front_end.takes_several_new_cells):
                self._sent |= {(self._cell_id, code) for code in codes}
        for code in reversed(codes):
            if self._front_end.takes_several_new_cells:
                payload = {"source": "set_next_input", "text": code, "replace": False}
                self._shell.payload_manager.write_payload(payload, single=False)
            else:
                self._shell.set_next_input(code)
