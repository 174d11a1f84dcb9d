"""The private event loop on which every run of every agent is driven, and the ways to get off it.

Whatever waits on this loop holds up all runs. So the user's code and long scans go through `in_thread` or `call_users`.
"""

from __future__ import annotations

import asyncio
import contextvars
import inspect
import os
import sys
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")
_SHARED, _CALLBACKS = "agent-notebook", "agent-notebook-callbacks"
_lock = threading.RLock()  # a finalizer or a signal handler may come in while it is held
_loops: dict[str, asyncio.AbstractEventLoop] = {}
_tasks: set[asyncio.Task[Any]] = set()


def submit(coroutine: Coroutine[Any, Any, T]) -> Future[T]:
    # An empty context, or the kernel would credit later output to the cell that called this.
    return contextvars.Context().run(asyncio.run_coroutine_threadsafe, _kept(coroutine), _started_loop(_SHARED))


def call_soon(function: Callable[..., object], *arguments: Any) -> None:
    _started_loop(_SHARED).call_soon_threadsafe(function, *arguments, context=contextvars.Context())


async def in_thread(function: Callable[..., T], *arguments: Any) -> T:
    """Each call has a new thread. A pool would fill up with validators that wait for other runs, which need it too."""
    result: Future[T] = Future()
    context, work = contextvars.copy_context(), (settle, result, function, *arguments)
    threading.Thread(target=context.run, args=work, name="agent-notebook-task", daemon=True).start()
    return await asyncio.wrap_future(result)


def settle(result: Future[T], function: Callable[..., T], *arguments: Any) -> None:
    """Give `result` what the call returns or raises, unless it has been cancelled."""
    if result.set_running_or_notify_cancel():
        try:
            result.set_result(function(*arguments))
        except BaseException as error:
            result.set_exception(_harmless(error))


async def in_steps(steps: Iterable[object]) -> None:
    """Go through `steps` on another thread. If this is cancelled, the step in hand is the last."""
    given_up = threading.Event()

    def work() -> None:
        for _ in steps:
            if given_up.is_set():
                return

    try:
        await in_thread(work)
    finally:
        given_up.set()


async def call_users(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function of the user's, sync or async. Coroutines share one loop, so their clients and locks last."""

    async def finish(awaitable: Awaitable[Any]) -> Any:
        try:
            return await awaitable
        except (SystemExit, KeyboardInterrupt) as error:
            raise _harmless(error) from error

    result = await in_thread(function, *arguments)
    if not inspect.isawaitable(result):
        return result
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(_kept(finish(result)), _started_loop(_CALLBACKS)))


def tell_user(function: Callable[..., object], *arguments: Any) -> None:
    """Call a function of the user's soon, in order with other such calls, without waiting for it."""
    _started_loop(_CALLBACKS).call_soon_threadsafe(function, *arguments)


def _harmless(error: BaseException) -> Exception:
    """SystemExit and KeyboardInterrupt would stop the loop that receives them, and a future takes no StopIteration."""
    return error if isinstance(error, Exception) and not isinstance(error, StopIteration) else RuntimeError(repr(error))


async def _kept(coroutine: Coroutine[Any, Any, T]) -> T:
    # A loop holds its tasks weakly.
    if task := asyncio.current_task():
        _tasks.add(task)
        task.add_done_callback(_tasks.discard)
    return await coroutine


def _started_loop(name: str) -> asyncio.AbstractEventLoop:
    with _lock:
        if name not in _loops:
            # Jupyter sets a Windows policy whose loops cannot start subprocesses, so the class is named here.
            if sys.platform == "win32":
                _loops[name] = asyncio.ProactorEventLoop()
            else:
                _loops[name] = asyncio.SelectorEventLoop()
            thread = threading.Thread(target=_loops[name].run_forever, name=name, daemon=True)
            contextvars.Context().run(thread.start)
        return _loops[name]


def _forget_after_fork() -> None:
    global _lock
    _lock = threading.RLock()
    _loops.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_after_fork)
