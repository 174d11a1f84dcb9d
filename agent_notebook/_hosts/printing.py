"""While agent code runs, frames and arrays print as fully as the model's limit allows, not as a screen would.

A display option cannot do that, since the right one depends on the frame. So for the length of a statement the
libraries' classes have a `__repr__` that tries several. Other threads, and a frame's HTML, keep the user's options.
"""

from __future__ import annotations

import functools
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from .._core.limits import RESULT_CHARS

_ROOM = RESULT_CHARS * 2 // 3  # for all the frames of one call; the rest is for what else it prints
_LEAST_CELL_CHARS = 4
_ARRAY_ITEMS = 2_000
_USUAL_ROWS = 10


class _Size(NamedTuple):
    all_rows: bool
    columns: int
    cell_chars: int


_Options = Callable[[_Size], AbstractContextManager[object]]


class Printer:
    """One for each call, whose frames share the room."""

    def __init__(self) -> None:
        self._room = _ROOM

    @contextmanager
    def fitting(self) -> Iterator[None]:
        token = _printer.set(self)
        try:
            with _methods.replaced(), _longer_arrays():
                yield
        finally:
            _printer.reset(token)

    def text_of(self, value: Any, usual: Callable[[Any], str], options: _Options) -> str:
        for size in self._sizes(value.shape):
            with options(size):
                text = usual(value)
            if len(text) <= self._room:
                break
        else:
            text = usual(value)
        self._room -= len(text)
        return text

    def _sizes(self, shape: tuple[int, ...]) -> Iterator[_Size]:
        """From the fullest down, leaving out those that cannot fit."""
        rows, columns = shape[0], max(shape[-1] if len(shape) > 1 else 1, 1)
        cells = self._room // _LEAST_CELL_CHARS
        if rows * columns <= cells:
            yield _Size(True, columns, self._room)
        rows = min(rows, _USUAL_ROWS)
        if rows * columns <= cells:
            yield from (_Size(False, columns, chars) for chars in (self._room, 1_000, 200, 50))
        yield from (_Size(False, fewer, 50) for fewer in (200, 100, 50) if fewer < columns and rows * fewer <= cells)


_printer: ContextVar[Printer | None] = ContextVar("printer", default=None)


def _pandas_options(size: _Size) -> AbstractContextManager[object]:
    options = ["display.max_columns", size.columns, "display.max_colwidth", max(size.cell_chars, 50)]
    options += ["display.expand_frame_repr", False]
    if size.all_rows:
        options += ["display.max_rows", None, "display.max_seq_items", _ROOM]
    context: AbstractContextManager[object] = sys.modules["pandas"].option_context(*options)
    return context


def _polars_options(size: _Size) -> AbstractContextManager[object]:
    options = {"tbl_cols": size.columns, "fmt_str_lengths": max(size.cell_chars, 50), "tbl_width_chars": 65_535}
    if size.all_rows:
        options |= {"tbl_rows": -1, "fmt_table_cell_list_len": _ROOM}
    context: AbstractContextManager[object] = sys.modules["polars"].Config(**options)
    return context


_PRINTING_METHODS = (
    ("pandas", ("DataFrame", "Series", "Index"), "__repr__", _pandas_options),
    ("polars", ("DataFrame", "Series"), "__str__", _polars_options),  # which their `__repr__` calls
)


def _fitted(usual: Callable[[Any], str], options: _Options) -> Callable[[Any], str]:
    @functools.wraps(usual)
    def method(value: Any) -> str:
        if (printer := _printer.get()) is None:
            return usual(value)
        token = _printer.set(None)  # a frame inside this one is not fitted on its own
        try:
            return printer.text_of(value, usual, options)
        finally:
            _printer.reset(token)

    return method


class _Methods:
    """Several agents' code can run at once, so the last to finish puts the libraries' own methods back."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._held: dict[tuple[type, str], tuple[object, object]] = {}  # the library's, and ours

    @contextmanager
    def replaced(self) -> Iterator[None]:
        try:
            with self._lock:
                self._users += 1
                self._replace()
            yield
        finally:
            with self._lock:
                self._users -= 1
                while self._held and not self._users:
                    (kind, name), (usual, ours) = self._held.popitem()
                    if getattr(kind, name) is ours:
                        setattr(kind, name, usual)

    def _replace(self) -> None:
        for library, classes, name, options in _PRINTING_METHODS:
            for kind in (getattr(sys.modules.get(library), each, None) for each in classes):
                if kind and (kind, name) not in self._held:
                    usual = getattr(kind, name)
                    self._held[kind, name] = usual, (ours := _fitted(usual, options))
                    setattr(kind, name, ours)


_methods = _Methods()


@contextmanager
def _longer_arrays() -> Iterator[None]:
    numpy: Any = sys.modules.get("numpy")
    if not hasattr(numpy, "get_printoptions") or (usual := numpy.get_printoptions()["threshold"]) >= _ARRAY_ITEMS:
        yield
        return
    # Every option is given again, since NumPy resets a formatter that is left out.
    numpy.set_printoptions(**numpy.get_printoptions() | {"threshold": _ARRAY_ITEMS})
    try:
        yield
    finally:
        if (now := numpy.get_printoptions())["threshold"] == _ARRAY_ITEMS:  # or the code has chosen its own
            numpy.set_printoptions(**now | {"threshold": usual})
