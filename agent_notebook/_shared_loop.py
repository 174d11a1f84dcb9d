"""The one thread, with a private event loop, on which every run is driven."""

from __future__ import annotations

import asyncio
import contextvars
import os
import sys
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")
_lock = threading.RLock()  # a finalizer or a signal handler may come in while it is held
_loop: asyncio.AbstractEventLoop | None = None
_tasks: set[asyncio.Task[Any]] = set()


def submit(coroutine: Coroutine[Any, Any, T]) -> Future[T]:
    # An empty context, or the kernel would credit later output to the cell that called this.
    return contextvars.Context().run(asyncio.run_coroutine_threadsafe, _kept(coroutine), _started_loop())


def call_soon(function: Callable[..., object], *arguments: Any) -> None:
    _started_loop().call_soon_threadsafe(function, *arguments, context=contextvars.Context())


async def _kept(coroutine: Coroutine[Any, Any, T]) -> T:
    # A loop holds its tasks weakly.
    if task := asyncio.current_task():
        _tasks.add(task)
        task.add_done_callback(_tasks.discard)
    return await coroutine


def _started_loop() -> asyncio.AbstractEventLoop:
    global _loop
    with _lock:
        if _loop is None:
            # Jupyter sets a Windows policy whose loops cannot start subprocesses, so the class is named here.
            if sys.platform == "win32":
                _loop = asyncio.ProactorEventLoop()
            else:
                _loop = asyncio.SelectorEventLoop()
            thread = threading.Thread(target=_loop.run_forever, name="agent-notebook", daemon=True)
            contextvars.Context().run(thread.start)
        return _loop


def _forget_after_fork() -> None:
    global _lock, _loop
    _lock, _loop = threading.RLock(), None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_after_fork)
