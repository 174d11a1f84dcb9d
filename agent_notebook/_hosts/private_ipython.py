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


def running_cell_info(shell: Any) -> Any:
    """What `pre_run_cell` was given for the cell that is running, if one is."""
    return shell.displayhook.exec_result.info if cell_is_running(shell) else None


def running_count(shell: Any) -> int:
    count: int = shell.displayhook.exec_result.execution_count
    return count


def starting_count(shell: Any) -> int:
    """During `pre_run_cell`, the cell's number. `execution_count` is already past it in newer versions."""
    return len(shell.history_manager.input_hist_raw)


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
