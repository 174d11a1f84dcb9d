"""Sending a thread's output, errors and requests for input to a `Capture` instead of the cell or the terminal.

The patches are shared, and go by thread, because agents on several threads can run code at once while the user's own
code goes on. Streams are patched rather than swapped, because logging handlers hold on to them.
They stay for as long as a call, or a thread that one has started, is going.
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
from weakref import WeakSet

from .capture import Capture

_ABSENT = object()
_captures: dict[int, list[Capture | None]] = {}
_calls: list[Capture] = []
_holds: set[object] = set()
_dispatchers: WeakSet[Callable[..., Any]] = WeakSet()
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
    release = keep_patches()
    try:
        with _lock:
            _calls.append(capture)
            if len(_calls) == 1:
                _install(diversions, partial(_capture_here, speaks_for_main_thread))
        with captured_by(capture):
            yield
    finally:
        _calls.remove(capture)
        release()


@contextmanager
def captured_by(capture: Capture | None) -> Iterator[None]:
    """Who gets this thread's output, wherever the patches are in place. With None, it goes its usual way."""
    thread = threading.get_ident()
    stack = _captures.setdefault(thread, [])
    stack.append(capture)
    try:
        yield
    finally:
        stack.pop()
        if not stack:
            del _captures[thread]


def keep_patches() -> Callable[[], None]:
    """Until the function that this returns is called."""

    def release() -> None:
        with _lock:
            _holds.discard(release)
            if not _holds:
                _patches.close()

    with _lock:
        _holds.add(release)
    return release


def renew_patches(speaks_for_main_thread: Callable[[], bool]) -> None:
    """For between cells. At the end of each, IPython 9 puts back the `write` that the streams had at its start."""
    with _lock:
        if _holds and not _calls:
            _install((), partial(_capture_here, speaks_for_main_thread))


def is_diverted(owner: Any, name: str) -> bool:
    return getattr(owner, name, None) in _dispatchers


def _install(diversions: Iterable[Diversion], capture_here: Callable[[], Capture | None]) -> None:
    def divert(owner: Any, name: str, instead: Callable[..., Any]) -> None:
        if is_diverted(owner, name):
            return
        original = getattr(owner, name)

        def dispatch(*arguments: Any, **keywords: Any) -> Any:
            capture = capture_here()
            return instead(capture, *arguments, **keywords) if capture else original(*arguments, **keywords)

        _dispatchers.add(dispatch)
        _patches.enter_context(_replaced(owner, name, dispatch))

    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if not hasattr(stream, "__dict__"):  # None, or an object that takes no patch
            stand_in = io.StringIO() if stream is None else _StandIn(lambda stream=stream: stream)  # type: ignore[misc]
            _patches.enter_context(_replaced(sys, name, stand_in))
        divert(getattr(sys, name), "write", partial(_write, stderr=name == "stderr"))
    for diversion in (Diversion(builtins, "input", _no_input), Diversion(getpass, "getpass", _no_input), *diversions):
        divert(*diversion)
    if (stdin := sys.stdin) is not None and not isinstance(stdin, _StandIn):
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
    if speaks_for_main_thread() and None not in _captures.get(thread, []):
        thread = threading.main_thread().ident or 0
    capture = next(reversed(_captures.get(thread, [])), None)
    return capture if capture and capture.is_listening() else None


def _write(capture: Capture, text: str, *, stderr: bool) -> int:
    return capture.write(text, stderr=stderr)


def _no_input(*_: object, **__: object) -> NoReturn:
    raise EOFError("Agent code cannot read input. Ask the user in your reply instead.")


@contextmanager
def _replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    own = vars(owner).get(name, _ABSENT)
    setattr(owner, name, value)
    try:
        yield
    finally:
        if vars(owner).get(name) is not value:
            pass  # another patch lies over ours, which from now on passes everything through
        elif own is _ABSENT:
            delattr(owner, name)
        else:
            setattr(owner, name, own)
