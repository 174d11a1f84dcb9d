"""The IPython shell that this process runs in, if any, and the cell that it is running."""

from __future__ import annotations

import sys
import threading
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Cell:
    """One execution of a cell."""

    id: str | None  # some front ends give none
    execution: int
    repeated: bool  # the same cell was also the last to run
    previous_source: str


def current_shell() -> Any:
    ipython = sys.modules.get("IPython")
    return ipython.get_ipython() if ipython else None


def current_kernel() -> Any:
    return getattr(current_shell(), "kernel", None)


def on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def cell_is_running() -> bool:
    shell = current_shell()
    return shell is not None and shell.displayhook.exec_result is not None


def is_result_of(execution: int | None) -> bool:
    """Whether what is being displayed now is the last expression of that execution."""
    shell = current_shell()
    hook = shell.displayhook
    return shell.execution_count == execution and bool(getattr(hook, "msg", None) or getattr(hook, "is_active", False))


def current_cell() -> Cell | None:
    if not (cell_is_running() and on_main_thread()):
        return None
    shell, kernel = current_shell(), current_kernel()
    cell_id = kernel.get_parent().get("metadata", {}).get("cellId") if kernel else None
    before = getattr(shell.last_execution_result, "info", None)
    repeated = cell_id is not None and getattr(before, "cell_id", None) == cell_id
    return Cell(cell_id, shell.execution_count, repeated, getattr(before, "raw_cell", ""))
