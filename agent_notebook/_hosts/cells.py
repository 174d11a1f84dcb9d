"""The cell that IPython is running, and those that it ran before."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from .._core.errors import AgentError
from .._core.limits import INPUT_CHARS, cut
from .._values.variables.assignments import moment, note_cell
from .errors import error_text
from .origins import NO_CELL, Origins
from .private_ipython import running_cell_info

AGENT_CELL = re.compile(r"\s*%%?agent\b")
_WRAPPING_MAGIC = re.compile(r"\A\s*%%(time|capture)\b.*")


@dataclass(frozen=True)
class Cell:
    """One execution of a cell."""

    id: str | None  # some front ends give none
    execution: int
    repeated: bool  # the same cell was also the last to run
    previous_source: str
    previous_error: BaseException | None
    lead_up: str | None  # if the cells above it were run again just before, as in a Run All: their sources
    # Variables from earlier attempts, or from cells first run after this one, which may have been inserted above it.
    maybe_left_over: frozenset[str]
    above: frozenset[str]  # the ids of the cells that are known to be
    below: frozenset[str]
    left_by_agents: frozenset[str]  # those that only agent cells, from this one on, have bound


def _failure_text(source: str, error: BaseException | None) -> str:
    if error is None or isinstance(error, AgentError | KeyboardInterrupt) or AGENT_CELL.match(source):
        return ""
    return f"{cut(source.strip(), INPUT_CHARS)}\n\nIt raised:\n{error_text(error)}"


@dataclass(frozen=True)
class _SentError:
    text: str
    failed_cell: str | None
    asking_source: str


class CellHistory:
    """What is kept out of IPython's history is no cell.

    Editors run completions and variable inspectors that way, and %%capture its body. IPython's own
    `last_execution_result` and its events count those too.
    """

    def __init__(self, shell: Any, id_of: Callable[[Any], str | None]) -> None:
        self._shell, self._id_of, self._last = shell, id_of, shell.last_execution_result
        if self._last and not self._last.info.store_history:
            self._last = None
        self._last_id = self._last.info.cell_id if self._last else None
        self._unseen = max(len(shell.history_manager.input_hist_raw) - 2, 0)  # cells from before we were imported
        self._cells: list[tuple[str | None, str]] = []
        self._errors_sent: dict[str, _SentError] = {}  # by the id of the cell that sent each
        self._failing: set[str | None] = set()  # the cells whose latest run failed
        self._running: list[Any] = [info] if (info := running_cell_info(shell)) and info.store_history else []
        self._places: dict[str, int] = {}
        self.page_order: list[str] = []  # the ids of the notebook's cells, where a page has told us
        self._origins = Origins(shell.user_ns)
        self._began = moment()
        shell.events.register("pre_run_cell", self._starting)
        shell.events.register("post_run_cell", self._ran)

    @property
    def is_in_cell(self) -> bool:
        return bool(self._running)

    def current(self, cell_id: str | None) -> Cell:
        last = self._last
        newer = self._origins.from_here_on(self._places[cell_id]) if cell_id in self._places else {}
        # Without a page's word, the order in which cells first ran is the best guess at their order in the notebook.
        order = self.page_order if cell_id in self.page_order else list(self._places)
        at = order.index(cell_id) if cell_id in order else len(order)
        return Cell(
            cell_id,
            self._shell.execution_count,
            repeated=bool(cell_id and self._last_id == cell_id),
            previous_source=last.info.raw_cell if last else "",
            previous_error=(last.error_before_exec or last.error_in_exec) if last else None,
            lead_up=self._lead_up(cell_id),
            maybe_left_over=frozenset({*newer, *self._origins.abandoned}),
            above=frozenset(order[:at]),
            below=frozenset(order[at + 1 :]),
            left_by_agents=frozenset(name for name, by_agent in newer.items() if by_agent),
        )

    def error_before(self, cell: Cell) -> str:
        """A re-run replaces its turn, so it gets the error of its last attempt, unless a cell has just failed."""
        text = _failure_text(cell.previous_source, cell.previous_error)
        if cell.id is None:
            return text
        source, sent = self._running[-1].raw_cell, self._errors_sent.pop(cell.id, None)
        if text and not (cell.repeated and sent):
            sent = _SentError(text, self._last_id, source)
        # An edited prompt, once the failed cell works, is about something else.
        if sent is None or (source != sent.asking_source and sent.failed_cell not in self._failing):
            return ""
        self._errors_sent[cell.id] = sent
        return sent.text

    def last_error(self) -> tuple[int, str]:
        last = self._last
        text = _failure_text(last.info.raw_cell, last.error_before_exec or last.error_in_exec) if last else ""
        return len(self._cells), text

    def _starting(self, info: Any) -> None:
        if info.store_history:
            self._running.append(info)
            self._began = moment()
            self._origins.credit(NO_CELL, by_agent=False)

    def _ran(self, result: Any) -> None:
        if result is None:  # it was cancelled
            return self._running.clear()
        if not result.info.store_history:
            return
        self._running = [info for info in self._running if info is not result.info]
        cell_id = self._id_of(result.info)
        (self._failing.discard if result.success else self._failing.add)(cell_id)
        place = self._places.setdefault(cell_id, len(self._places)) if cell_id else NO_CELL
        self._note_assignments(result)
        self._origins.credit(place, by_agent=bool(AGENT_CELL.match(result.info.raw_cell)))
        mistyped = type(result.error_in_exec).__name__ == "UsageError" and AGENT_CELL.match(result.info.raw_cell)
        if not mistyped:
            self._last, self._last_id = result, cell_id
            self._cells.append((cell_id, result.info.raw_cell))

    def _note_assignments(self, result: Any) -> None:
        with suppress(SyntaxError):
            code = self._shell.input_transformer_manager.transform_cell(_WRAPPING_MAGIC.sub("", result.info.raw_cell))
            note_cell(self._shell.user_ns, code, self._began, self._origins.rebound(), succeeded=result.success)

    def _lead_up(self, cell_id: str | None) -> str | None:
        ids = [ran for ran, _ in self._cells]
        if cell_id is None or cell_id not in ids:
            return None
        above, since = set(ids[: ids.index(cell_id)]), len(ids) - ids[::-1].index(cell_id)
        start = next((i for i in range(since, len(ids)) if ids[i] and ids[i] in above), None if above else len(ids))
        if start is None:
            return None
        return "\n".join(source for _, source in self._cells[max(since, start - self._unseen) :])
