"""Sending a thread's output, errors and requests for input to a `Capture` instead of the cell or the terminal.

The patches are shared, and go by thread, because agents on several threads can run code at once while the user's own
code goes on. Streams are patched rather than swapped, because logging handlers hold on to them.
"""

from __future__ import annotations

import builtins
import getpass
import io
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, NamedTuple, NoReturn

from .capture import Capture

_ABSENT = object()
_captures: dict[int, list[Capture]] = {}
_patches = ExitStack()
_lock = threading.RLock()


class Diversion(NamedTuple):
    """On a thread that is being captured, `owner.name(...)` becomes `instead(capture, ...)`."""

    owner: Any
    name: str
    instead: Callable[..., Any]


@contextmanager
def redirected(
    capture: Capture, diversions: Iterable[Diversion] = (), speaks_for_main_thread: Callable[[], bool] = lambda: False
) -> Iterator[None]:
    thread = threading.get_ident()
    try:
        with _lock:
            first = not _captures
            _captures.setdefault(thread, []).append(capture)
            if first:
                _install(diversions, partial(_capture_here, speaks_for_main_thread))
        yield
    finally:
        with _lock:
            _captures[thread].pop()
            if not _captures[thread]:
                del _captures[thread]
            if not _captures:
                _patches.close()


def _install(diversions: Iterable[Diversion], capture_here: Callable[[], Capture | None]) -> None:
    def divert(owner: Any, name: str, instead: Callable[..., Any]) -> None:
        original = getattr(owner, name)

        def dispatch(*arguments: Any, **keywords: Any) -> Any:
            capture = capture_here()
            return instead(capture, *arguments, **keywords) if capture else original(*arguments, **keywords)

        _patches.enter_context(_replaced(owner, name, dispatch))

    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if not hasattr(stream, "__dict__"):  # None, or an object that takes no patch
            stand_in = io.StringIO() if stream is None else _StandIn(lambda stream=stream: stream)  # type: ignore[misc]
            _patches.enter_context(_replaced(sys, name, stand_in))
        divert(getattr(sys, name), "write", partial(Capture.write, stderr=name == "stderr"))
    for diversion in (Diversion(builtins, "input", _no_input), Diversion(getpass, "getpass", _no_input), *diversions):
        divert(*diversion)
    if (stdin := sys.stdin) is not None:
        _patches.enter_context(_replaced(sys, "stdin", _StandIn(lambda: io.StringIO() if capture_here() else stdin)))


class _StandIn:
    """Acts as whichever stream `choose` gives at that moment."""

    def __init__(self, choose: Callable[[], Any]) -> None:
        self._choose = choose

    def __getattr__(self, name: str) -> Any:
        return getattr(self._choose(), name)

    def __iter__(self) -> Any:
        return iter(self._choose())

    def __next__(self) -> Any:
        return next(self._choose())


def _capture_here(speaks_for_main_thread: Callable[[], bool]) -> Capture | None:
    thread = threading.get_ident()
    if thread not in _captures and speaks_for_main_thread():
        thread = threading.main_thread().ident or 0
    return next(reversed(_captures.get(thread, [])), None)


def _no_input(*_: object, **__: object) -> NoReturn:
    raise EOFError("Agent code cannot read input. Ask the user in your reply instead.")


@contextmanager
def _replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    own = vars(owner).get(name, _ABSENT)
    setattr(owner, name, value)
    try:
        yield
    finally:
        if own is _ABSENT:
            delattr(owner, name)
        else:
            setattr(owner, name, own)
