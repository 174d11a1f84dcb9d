"""An engine holds one schema, so a packed job has two."""

from __future__ import annotations

from typing import Any

from .._requests.lifecycle import Lifecycle
from .._requests.request import Reply, Request
from .scheduler import RowEngine


class PairedEngine:
    def __init__(self, single: RowEngine, packs: RowEngine) -> None:
        self._single, self._packs = single, packs
        self.can_stop_rows = single.can_stop_rows

    async def ask(self, request: Request, lifecycle: Lifecycle[Any]) -> Reply:
        return await (self._packs if request.row_count > 1 else self._single).ask(request, lifecycle)

    def withdraw(self) -> None:
        self._single.withdraw()
        self._packs.withdraw()

    def close(self) -> None:
        self._single.close()
        self._packs.close()
