"""One engine for the scheduler, with an engine for each variant, and the judge's, behind it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any
from weakref import WeakKeyDictionary

from .._requests.lifecycle import Lifecycle
from .._requests.request import Reply, Request
from .._rows.asking import Asking
from .._rows.scheduler import RowEngine


class Engines:
    def __init__(self, engines: Iterable[tuple[Asking, RowEngine]]) -> None:
        self._by_settings = {id(asking.request.settings): engine for asking, engine in engines}
        self.can_stop_rows = all(engine.can_stop_rows for engine in self._by_settings.values())
        self.last_replies: WeakKeyDictionary[Lifecycle[Any], Reply] = WeakKeyDictionary()

    async def ask(self, request: Request, lifecycle: Lifecycle[Any]) -> Reply:
        reply = self.last_replies[lifecycle] = await self._by_settings[id(request.settings)].ask(request, lifecycle)
        return reply

    def withdraw(self) -> None:
        for engine in self._by_settings.values():
            engine.withdraw()

    def close(self) -> None:
        for engine in self._by_settings.values():
            engine.close()
