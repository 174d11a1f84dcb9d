"""Asking for one row, on a CLI process that is cleared and used again. Runs on the shared loop."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from .. import _shared_loop as shared_loop
from .._engine.contract import Exchange
from .._engine.endpoint import is_scripted
from .._errors import Failure
from .._runs.lifecycle import Lifecycle
from .._runs.process import import_sdk
from .._runs.toolbox import Toolbox
from .._settings import Settings
from .._transcript import Block, Json, Summary, Transcript, walk_calls

if TYPE_CHECKING:
    from .._engine.session import Session

_ROWS_PER_PROCESS = 500  # a process keeps a little of every conversation that it clears


@dataclass
class RowResult:
    """Plain data, since it may come from another machine."""

    summary: Summary
    answer: str = ""
    structured: Any = None
    raw_structured: str = ""
    blocks: list[Block] = field(default_factory=list)
    saw_secrets: bool = False

    @classmethod
    def failed(cls, failure: Failure) -> RowResult:
        return cls(Summary("failed", failure=failure, duration=0.0))


class Pool:
    def __init__(self, settings: Settings, schema: Json | None) -> None:
        self._settings, self._setup = settings, settings.setup(schema, remember=False)
        self._idle: list[Session] = []
        self._served: dict[Session, int] = {}
        self.busy: set[Lifecycle] = set()

    async def ask(self, prompt: str) -> RowResult:
        transcript = Transcript(prompt)
        transcript.set_scripted(is_scripted(self._settings.environ))
        lifecycle = Lifecycle(transcript)
        lifecycle.questioner.attended = False
        toolbox = Toolbox(lifecycle, self._settings, set())
        exchange = Exchange(prompt, transcript, toolbox)

        async def converse() -> None:
            session = await self._take()
            try:
                async with toolbox:
                    await session.ask(exchange)
            finally:
                self._idle.append(session)

        self.busy.add(lifecycle)
        try:
            await lifecycle.drive(converse)
        finally:
            self.busy.remove(lifecycle)
        secrets = self._settings.saw_secrets(walk_calls(transcript.blocks))
        answer = transcript.answer, exchange.structured, exchange.raw_structured
        return RowResult(transcript.summary, *answer, transcript.blocks, secrets)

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
