"""PRIVATE NAMES: every use of what IPython does not document."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .redirect import Diversion


def tracebacks(shell: Any) -> Diversion:
    """%run, %%capture and a failing repr show their errors themselves instead of raising them."""
    return Diversion(shell, "_showtraceback", lambda capture, kind, error, lines: capture.error(error))


def cell_is_running(shell: Any) -> bool:
    return shell.displayhook.exec_result is not None


@contextmanager
def cell_kept_running(shell: Any) -> Iterator[None]:
    """%%capture runs a cell within ours, and would leave ours looking finished."""
    ours = shell.displayhook.exec_result
    try:
        yield
    finally:
        shell.displayhook.exec_result = ours


def is_showing_result_of(shell: Any, execution: int) -> bool:
    """Whether what is being displayed now is the last expression of that execution."""
    hook = shell.displayhook
    return shell.execution_count == execution and bool(getattr(hook, "msg", None) or getattr(hook, "is_active", False))
