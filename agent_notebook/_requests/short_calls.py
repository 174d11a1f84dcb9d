"""Getting off the shared loop for calls that are nearly always short, and come by the thousand in a map.

A thread for each costs more than the call, and holds up the loop while it starts. So they queue for one thread. A call
can be slow all the same, or wait for another run, so one that is kept waiting moves to a new thread.
"""

from __future__ import annotations

import asyncio
import contextvars
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

from .._core.shared_loop import settle

T = TypeVar("T")
_PATIENCE_SECONDS = 0.05
_IDLE_SECONDS = 0.5


class _Worker(threading.Thread):
    """It ends when it is idle. A call that comes just then runs out of patience like any other."""

    def __init__(self) -> None:
        super().__init__(name="agent-notebook-task", daemon=True)
        self.calls: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()

    def run(self) -> None:
        with suppress(queue.Empty):
            while True:
                self.calls.get(timeout=_IDLE_SECONDS)()


_worker = _Worker()


async def short_call(function: Callable[..., T], *arguments: Any) -> T:
    result: Future[T] = Future()
    context, taken = contextvars.copy_context(), threading.Lock()

    def call() -> None:
        if taken.acquire(blocking=False):
            context.run(settle, result, function, *arguments)

    def move() -> None:
        if not taken.locked():
            _replace_worker().calls.put(call)

    worker = _worker if _worker.is_alive() else _replace_worker()
    worker.calls.put(call)
    timer = asyncio.get_running_loop().call_later(_PATIENCE_SECONDS, move)
    try:
        return await asyncio.wrap_future(result)
    finally:
        timer.cancel()


def _replace_worker() -> _Worker:
    global _worker
    _worker = _Worker()
    contextvars.Context().run(_worker.start)
    return _worker
