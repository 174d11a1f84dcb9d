"""Asking for rows on CLI processes that are cleared and used again. Runs on the shared loop."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .._claude.contract import Setup
from .._claude.direct.replies import read_prose
from .._claude.endpoint import is_scripted
from .._claude.failures import NOT_STRUCTURED
from .._core import shared_loop
from .._core.errors import Failure
from .._core.transcript import Text
from .._requests.lifecycle import Lifecycle
from .._requests.request import Reply, Request
from .._turns.exchanges import exchange_for, reply_to
from .._turns.process import import_sdk
from .._turns.toolbox import Toolbox
from .._turns.undo.journal import Journal

if TYPE_CHECKING:
    from .._claude.session import Session

_ROWS_PER_PROCESS = 500  # a process keeps a little of every conversation that it clears


class Pool:
    can_stop_rows = True

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._idle: list[Session] = []
        self._served: dict[Session, int] = {}

    async def ask(self, request: Request, lifecycle: Lifecycle[Any]) -> Reply:
        lifecycle.transcript.set_scripted(is_scripted(self._setup.environ))
        session = await self._take()
        try:
            async with Toolbox(request, lifecycle, set(), Journal.without_copies()) as toolbox:
                await session.ask(exchange := exchange_for(request, lifecycle.transcript, toolbox, remembers=False))
            return reply_to(request, exchange)
        except Failure as failure:
            texts = [block for block in lifecycle.transcript.blocks if isinstance(block, Text)]
            if failure.message != NOT_STRUCTURED or not texts or self._setup.schema is None:
                raise
            reading = read_prose("".join(texts[-1].parts), self._setup.schema)
            if reading.failure:
                raise
            return Reply(reading.text, reading.structured, reading.raw_structured)
        finally:
            self._idle.append(session)

    def withdraw(self) -> None:
        """Every row has a process at once, so none is queued."""

    def close(self) -> None:
        # Nobody waits: each /clear queues for a lock on the CLI's settings, so a pool can take seconds to exit.
        for session in self._served:
            shared_loop.submit(session.close())
        self._served, self._idle = {}, []

    async def _take(self) -> Session:
        start = await import_sdk()
        while self._idle:
            session = self._idle.pop()
            if session.alive and self._served[session] < _ROWS_PER_PROCESS:
                await session.clear()
                if session.alive:
                    self._served[session] += 1
                    return session
            await session.close()
            self._served.pop(session, None)
        self._served[session := start(self._setup, [])] = 1
        return session
