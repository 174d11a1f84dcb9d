"""SIGINT on the main thread: who handles it, sending it, and getting it past code that swallows it."""

from __future__ import annotations

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import CodeType, FrameType
from typing import Any

_here = threading.local()


def on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


@contextmanager
def handling_sigint(handler: Callable[[int, FrameType | None], None]) -> Iterator[None]:
    if not on_main_thread():
        yield
        return
    previous = signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


@contextmanager
def holding_interrupts() -> Iterator[list[int]]:
    """Keep interrupts for `take_held`. Those that nobody took are left in the list."""
    held: list[int] = []
    outer, _here.held = getattr(_here, "held", []), held
    try:
        with handling_sigint(lambda number, _: held.append(number)):
            yield held
    finally:
        _here.held = outer


def take_held() -> list[int]:
    held = getattr(_here, "held", [])
    return [held.pop() for _ in range(len(held))]


def interrupt(thread: threading.Thread) -> None:
    """Only the main thread takes signals. Another raises at its next line of Python, so after a sleep, not in it."""
    if thread is not threading.main_thread():
        _set_pending_exception(thread, KeyboardInterrupt)
    elif sys.platform == "win32":
        signal.raise_signal(signal.SIGINT)
    else:
        signal.pthread_kill(thread.ident or 0, signal.SIGINT)


def withdraw_interrupt(thread: threading.Thread) -> None:
    if thread is not threading.main_thread():
        _set_pending_exception(thread, None)


def _set_pending_exception(thread: threading.Thread, kind: type[BaseException] | None) -> None:
    import ctypes

    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident or 0), kind and ctypes.py_object(kind))


def raise_again_on_next_line(frame: FrameType | None, outermost: CodeType) -> None:
    """Code that survived an interrupt has a bare `except` in a loop. This one is raised in that handler."""

    def trace(_frame: FrameType, event: str, _argument: object) -> Any:
        if event == "line":
            raise KeyboardInterrupt
        return trace

    frames = []
    while frame and frame.f_code is not outermost:
        frames.append(frame)
        frame = frame.f_back
    for users in frames:
        if not users.f_globals.get("__name__", "").startswith(("agent_notebook", "asyncio", "nest_asyncio")):
            users.f_trace = trace
    sys.settrace(lambda *_: None)
