"""Work that must happen where the user's code does: on the main thread, while it waits or between cells."""

from __future__ import annotations

import asyncio
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

from . import private_ipykernel
from .cells import cell_is_running, current_kernel, current_shell, on_main_thread

_POLL_SECONDS = 0.02
_INSIST_SECONDS = 0.4


@dataclass(eq=False)
class Errand:
    function: Callable[[], Any]
    owner: object
    interrupted: Callable[[], None] = lambda: None  # told of an Interrupt Kernel that lands in this errand
    future: Future[Any] = field(default_factory=Future)
    signals: int = 0
    ending: bool = False  # any signal from now on is our own
    by_user: bool = False
    interruptible: bool = False
    lock: threading.Lock = field(default_factory=threading.Lock)


@dataclass(eq=False)
class _Waiter:
    owner: object
    main: bool
    wake: threading.Event = field(default_factory=threading.Event)


_queue: list[Errand] = []
_waiters: list[_Waiter] = []
_here = threading.local()


def submit(errand: Errand) -> None:
    _queue.append(errand)
    for waiter in list(_waiters):
        waiter.wake.set()
    if kernel := current_kernel():
        kernel.io_loop.add_callback(_run_between_cells)
    elif shell := current_shell():
        if _run_after_cell not in shell.events.callbacks["post_run_cell"]:
            shell.events.register("post_run_cell", _run_after_cell)
    elif not is_awaited(errand.owner):
        threading.Thread(target=_run, args=(errand,), daemon=True).start()  # a script has no time between cells


async def perform(errand: Errand) -> Any:
    """Submit `errand` and await its result. Cancelling this interrupts the errand, and waits for it to give way."""
    submit(errand)
    result = asyncio.wrap_future(errand.future)
    try:
        await asyncio.wait([result])
        return result.result()
    except asyncio.CancelledError:
        errand.ending = True
        if errand.future.cancel():
            _claim(errand)
        elif not errand.signals:
            _signal(errand)
        while not (await asyncio.wait([result], timeout=_INSIST_SECONDS))[0]:
            _signal(errand)
        if not result.cancelled():
            result.exception()
        raise


def wait(done: Future[Any], owner: object) -> None:
    """Block until `done`, running errands and receiving clicks meanwhile."""
    interrupts: list[int] = []
    # An interrupt is raised from here, never from the middle of reading a message.
    with _waiting(owner) as waiter, _handling_sigint(lambda number, _: interrupts.append(number)):
        while getattr(_here, "held", None):
            interrupts.append(_here.held.pop())
        done.add_done_callback(lambda _: waiter.wake.set())
        while not done.done() and not interrupts:
            waiter.wake.wait(_POLL_SECONDS)
            waiter.wake.clear()
            _serve(waiter)
    if interrupts:
        raise KeyboardInterrupt


async def wait_async(done: Future[Any], owner: object) -> None:
    with _waiting(owner) as waiter:
        while not done.done():
            _serve(waiter)
            await asyncio.sleep(_POLL_SECONDS)


@contextmanager
def holding_interrupts() -> Iterator[list[int]]:
    """Keep interrupts for the next `wait`. Those that no wait took are left in the list."""
    held: list[int] = []
    outer, _here.held = getattr(_here, "held", []), held
    try:
        with _handling_sigint(lambda number, _: held.append(number)):
            yield held
    finally:
        _here.held = outer


def is_awaited(owner: object) -> bool:
    """Whether some thread is waiting in a way that would run this owner's errands."""
    return any(waiter.main or waiter.owner is owner for waiter in list(_waiters))


def is_blocked() -> bool:
    return any(waiter.main for waiter in list(_waiters))


def can_receive_clicks() -> bool:
    return private_ipykernel.clicks_arrive_while_busy() or is_blocked() or not cell_is_running()


def running_owner() -> object:
    """The owner of the errand that this thread is in the middle of."""
    return errand.owner if (errand := getattr(_here, "errand", None)) else None


def was_interrupted() -> bool:
    return bool((errand := getattr(_here, "errand", None)) and errand.signals)


@contextmanager
def _waiting(owner: object) -> Iterator[_Waiter]:
    _waiters.append(waiter := _Waiter(owner, on_main_thread()))
    try:
        yield waiter
    finally:
        _waiters.remove(waiter)


def _serve(waiter: _Waiter) -> None:
    if waiter.main:
        private_ipykernel.pump()
    for errand in list(_queue):
        if errand.owner is waiter.owner or (waiter.main and running_owner() is None):
            _run(errand)
            if errand.by_user:
                raise KeyboardInterrupt


def _run_between_cells() -> None:
    # The loop also turns in the middle of a cell that awaits, and of an errand that does.
    if _queue and (cell_is_running() or running_owner() is not None):
        current_kernel().io_loop.call_later(0.05, _run_between_cells)
    else:
        _run_after_cell()


def _run_after_cell(_result: object = None) -> None:
    for errand in list(_queue):
        _run(errand)


def _claim(errand: Errand) -> bool:
    with suppress(ValueError):
        _queue.remove(errand)
        return True
    return False


def _run(errand: Errand) -> None:
    if not (_claim(errand) and errand.future.set_running_or_notify_cancel()):
        return
    outer, _here.errand, trace = getattr(_here, "errand", None), errand, sys.gettrace()
    with _handling_sigint(lambda _, frame: _on_sigint(errand, frame)):
        try:
            try:
                errand.interruptible = on_main_thread()
                result = errand.function()
            finally:
                errand.interruptible = False
        except BaseException as error:
            # asyncio lets SystemExit and KeyboardInterrupt stop the loop that receives them.
            errand.future.set_exception(error if isinstance(error, Exception) else InterruptedError())
        else:
            errand.future.set_result(result)
        with errand.lock:  # no signal is on its way once this is held
            _here.errand = outer
    if errand.signals > 1:
        sys.settrace(trace)


def _signal(errand: Errand) -> None:
    with errand.lock:
        if not errand.interruptible:
            return
        if sys.platform == "win32":
            signal.raise_signal(signal.SIGINT)
        else:
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)


def _on_sigint(errand: Errand, frame: FrameType | None) -> None:
    errand.signals += 1
    if not errand.ending:
        errand.by_user = True
        errand.interrupted()
    if not errand.interruptible:
        return
    if errand.signals > 1:
        _raise_again_on_next_line(frame)
    raise KeyboardInterrupt


def _raise_again_on_next_line(frame: FrameType | None) -> None:
    """Code that survived an interrupt has a bare `except` in a loop. This one is raised in that handler."""

    def trace(_frame: FrameType, event: str, _argument: object) -> Any:
        if event == "line":
            raise KeyboardInterrupt
        return trace

    frames = []
    while frame and frame.f_code is not _run.__code__:
        frames.append(frame)
        frame = frame.f_back
    for users in frames:
        if not users.f_globals.get("__name__", "").startswith(("agent_notebook", "asyncio", "nest_asyncio")):
            users.f_trace = trace
    sys.settrace(lambda *_: None)


@contextmanager
def _handling_sigint(handler: Callable[[int, FrameType | None], None]) -> Iterator[None]:
    if not on_main_thread():
        yield
        return
    previous = signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
