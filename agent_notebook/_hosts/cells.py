"""The IPython shell that this process runs in, if any, the cell that it is running, and those that it ran before."""

from __future__ import annotations

import re
import sys
import threading
from dataclasses import dataclass
from typing import Any

AGENT_CELL = re.compile(r"\s*%%?agent\b")


@dataclass(frozen=True)
class Cell:
    """One execution of a cell."""

    id: str | None  # some front ends give none
    execution: int
    repeated: bool  # the same cell was also the last to run
    previous_source: str
    previous_error: BaseException | None
    lead_up: str | None  # if the cells above it were run again just before, as in a Run All: their sources


class _Executions:
    """IPython's own `last_execution_result` also counts the silent requests of variable inspectors."""

    def __init__(self, shell: Any) -> None:
        self.shell, self.last = shell, shell.last_execution_result
        self.unseen = max(len(shell.history_manager.input_hist_raw) - 2, 0)  # cells from before we were imported
        self.cells: list[tuple[str | None, str]] = []
        shell.events.register("post_run_cell", self._ran)

    def _ran(self, result: Any) -> None:
        if result is None:
            return
        mistyped = type(result.error_in_exec).__name__ == "UsageError" and AGENT_CELL.match(result.info.raw_cell)
        if not mistyped:
            self.last = result
            self.cells.append((result.info.cell_id, result.info.raw_cell))

    def lead_up(self, cell_id: str | None) -> str | None:
        ids = [ran for ran, _ in self.cells]
        if cell_id is None or cell_id not in ids:
            return None
        above, since = set(ids[: ids.index(cell_id)]), len(ids) - ids[::-1].index(cell_id)
        start = next((i for i in range(since, len(ids)) if ids[i] and ids[i] in above), None if above else len(ids))
        if start is None:
            return None
        return "\n".join(source for _, source in self.cells[max(since, start - self.unseen) :])


_executions: _Executions | None = None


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


def watch_cells() -> None:
    global _executions
    if (shell := current_shell()) and not (_executions and _executions.shell is shell):
        _executions = _Executions(shell)


def current_cell() -> Cell | None:
    if not (_executions and cell_is_running() and on_main_thread()):
        return None
    kernel, last = current_kernel(), _executions.last
    cell_id = kernel.get_parent().get("metadata", {}).get("cellId") if kernel else None
    return Cell(
        cell_id,
        _executions.shell.execution_count,
        repeated=bool(cell_id and last and last.info.cell_id == cell_id),
        previous_source=last.info.raw_cell if last else "",
        previous_error=(last.error_before_exec or last.error_in_exec) if last else None,
        lead_up=_executions.lead_up(cell_id),
    )
