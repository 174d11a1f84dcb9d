"""The warm CLI process of one conversation, replaced whenever it cannot serve the next run."""

from __future__ import annotations

import asyncio
import atexit
import sys
from functools import cache
from typing import TYPE_CHECKING

from .._claude.contract import Setup
from .._core import shared_loop
from .conversation import Turn

if TYPE_CHECKING:
    from .._claude.session import Session


@cache
def _session_class() -> type[Session]:
    from .._claude.session import Session

    return Session


@atexit.register
def _finish_import() -> None:
    """Python ends a daemon thread where it stands, and within pydantic's Rust that aborts the process."""
    if "claude_agent_sdk" in sys.modules:
        _session_class()  # it waits for the thread that is importing


async def import_sdk() -> type[Session]:
    """The first import takes seconds, which the shared loop must not spend."""
    if _session_class.cache_info().currsize:
        return _session_class()
    return await shared_loop.in_thread(_session_class)


class WarmProcess:
    def __init__(self) -> None:
        self._session: Session | None = None
        self._retired: list[Session] = []
        self._knows: list[Turn] = []

    async def ready(self, setup: Setup, turns: list[Turn]) -> Session:
        start = await import_sdk()
        session = self._session
        # The CLI counts a budget over its whole life, so a run with one needs a process that has spent nothing.
        budget_used = session and session.spent and "max_budget_usd" in setup.options
        if not (session and session.alive and session.setup == setup and self._knows == turns and not budget_used):
            self.retire()
            session = self._session = start(setup, [entry for turn in turns for entry in turn.entries])
            self._knows = turns
        return session

    async def going_on(self, setup: Setup, turns: list[Turn]) -> Session:
        """For more of the last turn. The same process, where it lives, so that the turn's budget still holds."""
        return self._session if self._session and self._session.alive else await self.ready(setup, turns)

    @property
    def is_running(self) -> bool:
        return bool(self._session or self._retired)

    def heard(self, turn: Turn) -> None:
        self._knows = [*self._knows, turn]

    def retire(self) -> None:
        if self._session:
            self._session.abandon()
            self._retired = [*(old for old in self._retired if not old.closed), self._session]
        self._session = None

    async def close(self) -> None:
        self.retire()
        retired, self._retired = self._retired, []
        await asyncio.gather(*(session.close() for session in retired))
