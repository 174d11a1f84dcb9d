"""Errands: functions that must run where the user's code does, such as agent code and `input()`.

An errand waits in one queue. It is run by a thread that is waiting for its owner; by the main thread, if that waits
for anything of ours; or else when the host finds time. It runs at most once.

To stop an errand is to interrupt it, again and again until it gives way; `perform` returns only then. An interrupt
that we did not send is the user's, and is passed to `Errand.interrupted`. None of ours lands outside the errand.
"""

from __future__ import annotations

import asyncio
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

from .interrupts import (
    handling_sigint,
    interrupt,
    on_main_thread,
    raise_again_on_next_line,
    take_held,
    withdraw_interrupt,
)

_POLL_SECONDS = 0.02
_INSIST_SECONDS = 0.4


@dataclass(eq=False)
class Errand:
    function: Callable[[], Any]
    owner: object
    interrupted: Callable[[], None] = lambda: None  # told of an Interrupt Kernel that lands in this errand
    afterwards: Callable[[], object] = lambda: None  # follows `function` however that ends, and is never interrupted
    future: Future[Any] = field(default_factory=Future)
    signals: int = 0
    ending: bool = False  # any interrupt from now on is our own
    by_user: bool = False
    thread: threading.Thread | None = None  # set while it can be interrupted
    lock: threading.Lock = field(default_factory=threading.Lock)


@dataclass(eq=False)
class _Waiter:
    owner: object
    main: bool
    wake: threading.Event = field(default_factory=threading.Event)


_queue: list[Errand] = []
_waiters: list[_Waiter] = []
_here = threading.local()


def enqueue(errand: Errand) -> None:
    _queue.append(errand)
    for waiter in list(_waiters):
        waiter.wake.set()


async def perform(errand: Errand, submit: Callable[[Errand], None]) -> Any:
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
            _interrupt(errand)
        while not (await asyncio.wait([result], timeout=_INSIST_SECONDS))[0]:
            _interrupt(errand)
        if not result.cancelled():
            result.exception()
        raise


def wait(done: Future[Any], owner: object, read_clicks: Callable[[], None]) -> None:
    """Block until `done`, running errands and receiving clicks meanwhile."""
    interrupts: list[int] = []
    # An interrupt is raised from here, never from the middle of reading a message.
    with _waiting(owner) as waiter, handling_sigint(lambda number, _: interrupts.append(number)):
        interrupts += take_held()
        done.add_done_callback(lambda _: waiter.wake.set())
        while not done.done() and not interrupts:
            waiter.wake.wait(_POLL_SECONDS)
            waiter.wake.clear()
            _serve(waiter, read_clicks)
    if interrupts:
        raise KeyboardInterrupt


async def wait_async(done: Future[Any], owner: object, read_clicks: Callable[[], None]) -> None:
    with _waiting(owner) as waiter:
        while not done.done():
            _serve(waiter, read_clicks)
            await asyncio.sleep(_POLL_SECONDS)


def are_waiting() -> bool:
    return bool(_queue)


def is_awaited(owner: object) -> bool:
    """Whether some thread is waiting in a way that would run this owner's errands."""
    return any(waiter.main or waiter.owner is owner for waiter in list(_waiters))


def is_blocked() -> bool:
    return any(waiter.main for waiter in list(_waiters))


def running_owner() -> object:
    """The owner of the errand that this thread is in the middle of."""
    return errand.owner if (errand := getattr(_here, "errand", None)) else None


def was_interrupted() -> bool:
    return bool((errand := getattr(_here, "errand", None)) and (errand.signals or errand.ending))


def run_all() -> None:
    for errand in list(_queue):
        run(errand)


def run(errand: Errand) -> None:
    if not (_claim(errand) and errand.future.set_running_or_notify_cancel()):
        return
    outer, _here.errand, trace = getattr(_here, "errand", None), errand, sys.gettrace()
    with handling_sigint(lambda _, frame: _on_sigint(errand, frame)):
        try:
            try:
                result = _call_interruptibly(errand)
            finally:
                errand.thread = None
                errand.afterwards()
        except BaseException as error:
            # asyncio lets SystemExit and KeyboardInterrupt stop the loop that receives them.
            errand.future.set_exception(error if isinstance(error, Exception) else InterruptedError())
        else:
            errand.future.set_result(result)
        _here.errand = outer
    if errand.signals > 1:
        sys.settrace(trace)


def _call_interruptibly(errand: Errand) -> Any:
    thread = threading.current_thread()
    try:
        errand.thread = thread
        return errand.function()
    finally:
        errand.thread = None
        with errand.lock:  # no interrupt is on its way once this is held
            if errand.ending:
                withdraw_interrupt(thread)


@contextmanager
def _waiting(owner: object) -> Iterator[_Waiter]:
    _waiters.append(waiter := _Waiter(owner, on_main_thread()))
    try:
        yield waiter
    finally:
        _waiters.remove(waiter)


def _serve(waiter: _Waiter, read_clicks: Callable[[], None]) -> None:
    if waiter.main:
        read_clicks()
    for errand in list(_queue):
        if errand.owner is waiter.owner or (waiter.main and running_owner() is None):
            run(errand)
            if errand.by_user:
                raise KeyboardInterrupt


def _claim(errand: Errand) -> bool:
    with suppress(ValueError):
        _queue.remove(errand)
        return True
    return False


def _interrupt(errand: Errand) -> None:
    with errand.lock:
        if thread := errand.thread:
            interrupt(thread)


def _on_sigint(errand: Errand, frame: FrameType | None) -> None:
    errand.signals += 1
    if not errand.ending:
        errand.by_user = True
        errand.interrupted()
    if errand.thread is None:
        return
    if errand.signals > 1:
        raise_again_on_next_line(frame, run.__code__)
    raise KeyboardInterrupt
