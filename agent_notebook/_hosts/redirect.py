"""Sending a thread's output, errors and requests for input to a sink instead of the cell.

The patches are shared, and go by thread, because agents on several threads can run code at once. Streams are
patched rather than swapped, because logging handlers hold on to them.
"""

from __future__ import annotations

import asyncio
import builtins
import getpass
import io
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, NoReturn, Protocol

from .._transcript import Json


class Sink(Protocol):
    def write(self, text: str, *, stderr: bool) -> int: ...

    def display(self, bundle: Json) -> None: ...

    def error(self, error: BaseException) -> None: ...


_sinks: dict[int, list[Sink]] = {}
_patches = ExitStack()
_lock = threading.RLock()


@contextmanager
def redirected(sink: Sink, shell: Any) -> Iterator[None]:
    thread = threading.get_ident()
    try:
        with _lock:
            first = not _sinks
            _sinks.setdefault(thread, []).append(sink)
            if first:
                _install(shell)
        yield
    finally:
        with _lock:
            _sinks[thread].pop()
            if not _sinks[thread]:
                del _sinks[thread]
            if not _sinks:
                _patches.close()


def _install(shell: Any) -> None:
    def patch(owner: Any, name: str, instead: Callable[..., Any]) -> None:
        original = getattr(owner, name)

        def dispatch(*arguments: Any, **keywords: Any) -> Any:
            sink = _sink_here(shell)
            return instead(sink, *arguments, **keywords) if sink else original(*arguments, **keywords)

        _patches.enter_context(_replaced(owner, name, dispatch))

    for stream, stderr in ((sys.stdout, False), (sys.stderr, True)):
        patch(stream, "write", partial(_write, stderr=stderr))
    patch(builtins, "input", _no_input)
    patch(getpass, "getpass", _no_input)
    _patches.enter_context(_replaced(sys, "stdin", io.StringIO()))
    if shell is not None:
        patch(shell, "ask_exit", lambda sink: sys.exit())
        # %run, %%capture and a failing repr show their errors themselves instead of raising them.
        patch(shell, "_showtraceback", lambda sink, kind, error, lines: sink.error(error))
        patch(shell.payload_manager, "write_payload", lambda sink, payload, **_: sink.display(payload.get("data", {})))
        if not hasattr(shell.display_pub, "register_hook"):  # terminal IPython
            patch(shell.display_pub, "publish", lambda sink, data, *_, **__: sink.display(data))


def _sink_here(shell: Any) -> Sink | None:
    thread = threading.get_ident()
    if thread not in _sinks and shell is not None:
        # %%bash and its kin print from a loop of their own, on behalf of the main thread.
        scripts = getattr(shell.magics_manager.registry.get("ScriptMagics"), "event_loop", None)
        if scripts is not None and scripts is asyncio._get_running_loop():
            thread = threading.main_thread().ident or 0
    return next(reversed(_sinks.get(thread, [])), None)


def _write(sink: Sink, text: str, *, stderr: bool) -> int:
    return sink.write(text, stderr=stderr)


def _no_input(*_: object, **__: object) -> NoReturn:
    raise EOFError("Agent code cannot read input. Ask the user in your reply instead.")


@contextmanager
def _replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    own = vars(owner).get(name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        if own is None:
            delattr(owner, name)
        else:
            setattr(owner, name, own)
