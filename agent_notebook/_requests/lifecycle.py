"""The life of a run, a map or a row on the shared loop: it starts, may be halted, and ends exactly once."""

from __future__ import annotations

import asyncio
import logging
import threading
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import Any, Generic, NoReturn, TypeVar

from .._claude.contract import Halted
from .._core import shared_loop
from .._core.errors import AgentError, BadInput, Failure, StoppedError
from .._core.tools.tool import NewCell
from .._core.transcript import Answer, Transcript
from .._hosts import errands
from .._hosts.host import Host
from .._hosts.interrupts import holding_interrupts
from .._output.live.protocols import Buttons, Screen
from .questioner import Questioner

T = TypeVar("T")
_STOPPED = "The run was stopped."
_log = logging.getLogger("agent_notebook")
_serving: ContextVar[object] = ContextVar("serving", default=None)  # whose work this task or thread is doing


class Lifecycle(Generic[T]):
    """`result` is what the work returned. Unless it says otherwise, a method may be called from any thread."""

    def __init__(self, transcript: Transcript, host: Host, *, may_ask: bool = True) -> None:
        self.transcript, self.host = transcript, host
        self.questioner = Questioner(transcript, host, self, self.stop, attended=may_ask and host.someone_can_type())
        self.result: T | None = None
        self.error: AgentError | None = None
        self.holds_cell = False  # a cell waits for it, and can add another when it ends
        self.anchor = host.anchor()  # the cell that proposed cells go below
        self.buttons: Buttons | None = None  # under a finished turn
        self.on_halt: Callable[[], None] | None = None
        self._done: Future[None] = Future()
        self._halted: Failure | None = None
        self._task: asyncio.Future[T] | None = None
        self._endings: list[Callable[[], object]] | None = []
        self._lock = threading.Lock()

    @property
    def has_ended(self) -> bool:
        return self._done.done()

    @property
    def is_halted(self) -> bool:
        return self._halted is not None

    @property
    def is_caller(self) -> bool:
        """Whether the code that asks is part of this work: agent code, a validator or `approve`."""
        return not self.has_ended and self in (errands.running_owner(), _serving.get())

    @contextmanager
    def starting(self) -> Iterator[None]:
        """Launch and wait in here. An interrupt between the two would leave the work running, or its widget live."""
        with holding_interrupts() as held:
            yield
        if held:
            self._interrupt()

    def launch(self, work: Callable[[], Awaitable[T]], *, display: bool) -> None:
        if display:
            self.host.show(self, start=lambda: shared_loop.submit(self.drive(work)))
        else:
            shared_loop.submit(self.drive(work))

    def run_to_end(self, work: Callable[[], Awaitable[T]], *, display: bool) -> BaseException | None:
        """Block. It returns what the caller is to raise, once that has been given the work done so far."""
        self.transcript.expect_raise()
        try:
            with self.starting():
                self.launch(work, display=display)
                self.wait()
        except KeyboardInterrupt as interrupt:
            return interrupt
        return self.error

    def stop_and_wait(self) -> None:
        if not self.has_ended:
            self.stop()
            if not self.is_caller:
                self.wait()

    def stop(self) -> None:
        shared_loop.call_soon(self.halt, Failure("stopped", _STOPPED))

    def answer(self, question_id: str, answer: Answer) -> None:
        self.questioner.answer(question_id, answer)

    def add_screen(self, screen: Screen) -> None:
        self.questioner.add_screen(screen)

    def at_end(self, ending: Callable[[], object]) -> None:
        """Call `ending` after the transcript is finished and before any waiter wakes; at once if that is past."""
        with self._lock:
            if self._endings is not None:
                return self._endings.append(ending)
        ending()

    def wait(self) -> None:
        """Block to the end. Interrupt Kernel stops the work, and is then raised without a traceback."""
        if self.is_caller:
            raise BadInput("Code cannot wait for the run that it is part of.")
        try:
            self.host.wait(self._done, self)
        except KeyboardInterrupt:
            self._interrupt()

    async def wait_async(self) -> None:
        try:
            await self.host.wait_async(self._done, self)
        except (asyncio.CancelledError, KeyboardInterrupt):
            self.stop()
            raise

    def halt(self, failure: Failure) -> None:
        """On the shared loop."""
        if self._halted is None:
            self._halted = failure
            if self._task:
                self._task.cancel()
            if self.on_halt:
                self.on_halt()

    def spawn(self, work: Awaitable[Any]) -> asyncio.Future[Any]:
        """On the shared loop: a task that counts as part of this work."""
        context = copy_context()
        context.run(_serving.set, self)
        return context.run(asyncio.ensure_future, work)

    async def propose_cell(self, code: str) -> NewCell:
        """On the shared loop. The page adds the cell if it can; else the waiting cell does, as it ends."""
        if self.anchor and (outcome := await shared_loop.in_thread(self.host.insert_cell, code, self.anchor)):
            return outcome
        if self.holds_cell and not (self.anchor and self.host.was_reopened(self.anchor)):
            return self.host.promise_cell(code)
        return "not added"

    async def perform_whole(self, function: Callable[[], object]) -> None:
        """On the shared loop: an errand that must not be left half done. A halt withdraws it if it has not begun."""
        await errands.perform(errands.Errand(lambda: None, self, self.stop, afterwards=function), self.host.submit)

    async def drive(self, work: Callable[[], Awaitable[T]]) -> None:
        """On the shared loop."""
        failure = self._halted
        if failure is None:
            self._task = self.spawn(work())
            try:
                self.result = await self._task
            except (asyncio.CancelledError, Halted):
                failure = self._halted or Failure("process", "The run was cancelled from inside. Run again.")
            except Failure as raised:
                # A plain copy, since its traceback would hold the process.
                failure = Failure(raised.cause, raised.message, raised.frame, raised.retry_after)
            except Exception as error:
                _log.debug("A run failed unexpectedly", exc_info=True)
                failure = Failure("process", f"agent-notebook failed ({type(error).__name__}: {error}). Run again.")
        self._task = self.on_halt = None
        self.error = failure.to_error() if failure else None
        self.transcript.finish(failure)
        with self._lock:
            endings, self._endings = self._endings or [], None
        if endings:
            # On a pool, since a kernel opens a socket for every thread that displays. No ending is the user's code.
            await asyncio.to_thread(_call_each, endings)
        self._done.set_result(None)

    def _interrupt(self) -> NoReturn:
        self.stop()
        self.host.wait(self._done, self)
        # The work may have more to say, such as that something goes on elsewhere.
        more = [str(self.error)] if isinstance(self.error, StoppedError) and str(self.error) != _STOPPED else []
        interrupt, words = KeyboardInterrupt(*more), more[0] if more else "the run was stopped."
        vars(interrupt)["_render_traceback_"] = lambda: [f"KeyboardInterrupt: {words}"]
        raise interrupt from None


def _call_each(endings: list[Callable[[], object]]) -> None:
    for ending in endings:
        try:
            ending()
        except BaseException:  # or nobody who waits would ever wake
            _log.exception("agent-notebook could not show the end of a run")
