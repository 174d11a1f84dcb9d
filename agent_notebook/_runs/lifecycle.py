"""The life of something that runs on the worker, a run or a map: it starts, may be halted, and ends exactly once."""

from __future__ import annotations

import asyncio
import logging
import threading
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, NoReturn

from .. import _shared_loop as shared_loop
from .._engine.contract import Halted
from .._errors import AgentError, BadInput, Failure
from .._hosts import errands
from .._transcript import Transcript
from .questioner import Questioner

Work = Callable[[], Coroutine[Any, Any, None]]
_log = logging.getLogger("agent_notebook")


class Lifecycle:
    def __init__(self, transcript: Transcript) -> None:
        self.transcript = transcript
        self.questioner = Questioner(transcript, self, self.stop)
        self.done: Future[None] = Future()
        self.error: AgentError | None = None
        self.blocks_a_cell = False
        self.proposals: list[str] = []
        self.on_halt: Callable[[], None] | None = None
        self._halted: Failure | None = None
        self._task: asyncio.Task[None] | None = None
        self._endings: list[Callable[[], None]] | None = []
        self._lock = threading.Lock()

    @contextmanager
    def starting(self) -> Iterator[None]:
        """Launch and wait in here. An interrupt between the two would leave the work running, or its widget live."""
        with errands.holding_interrupts() as held:
            yield
        if held:
            self._interrupt()

    def launch(self, work: Work, *, display: bool) -> None:
        if display:
            from .._widget.display import show

            show(self, start=lambda: shared_loop.submit(self.drive(work)))
        else:
            shared_loop.submit(self.drive(work))

    def stop(self) -> None:
        """From any thread."""
        shared_loop.call_soon(self.halt, Failure("stopped", "The run was stopped."))

    def halt(self, failure: Failure) -> None:
        if self._halted is None:
            self._halted = failure
            if self._task:
                self._task.cancel()
            if self.on_halt:
                self.on_halt()

    def at_end(self, ending: Callable[[], None]) -> None:
        """Call `ending` after the transcript is finished and before any waiter wakes; at once if that is past."""
        with self._lock:
            if self._endings is not None:
                return self._endings.append(ending)
        ending()

    def wait(self) -> None:
        """Block to the end. Interrupt Kernel stops the work, and is then raised without a traceback."""
        if errands.running_owner() is self:
            raise BadInput("Agent code cannot wait for the run that it is part of.")
        try:
            errands.wait(self.done, self)
        except KeyboardInterrupt:
            self._interrupt()

    def _interrupt(self) -> NoReturn:
        self.stop()
        errands.wait(self.done, self)
        interrupt = KeyboardInterrupt()
        vars(interrupt)["_render_traceback_"] = lambda: ["KeyboardInterrupt: the run was stopped."]
        raise interrupt from None

    async def drive(self, work: Work) -> None:
        failure = self._halted
        if failure is None:
            self._task = asyncio.create_task(work())
            try:
                await self._task
            except (asyncio.CancelledError, Halted):
                failure = self._halted
            except Failure as raised:
                failure = Failure(raised.cause, raised.message)  # without the traceback, which holds the process
            except Exception as error:
                _log.debug("A run failed unexpectedly", exc_info=True)
                failure = Failure("process", f"agent-notebook failed ({type(error).__name__}: {error}). Run again.")
        self._task = self.on_halt = None
        self.error = failure.to_error() if failure else None
        await shared_loop.in_thread(self._end, failure)

    def _end(self, failure: Failure | None) -> None:
        self.transcript.finish(failure)
        with self._lock:
            endings, self._endings = self._endings or [], None
        for ending in endings:
            try:
                ending()
            except Exception:
                _log.exception("agent-notebook could not show the end of a run")
        self.done.set_result(None)
