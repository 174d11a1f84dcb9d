"""Undo and Insert as cell, under a finished turn.

A widget lives as long as the kernel, so its buttons hold the agent only weakly.
"""

from __future__ import annotations

import time
import weakref
from collections.abc import Callable
from typing import Any

from .._core import shared_loop
from .._core.errors import BadInput
from .._core.transcript import Notice, walk_calls
from .._hosts.errands import Errand
from .._output.live import painter
from .._output.live.protocols import Button
from .._requests.lifecycle import Lifecycle
from .code_that_ran import code_that_ran
from .conversation import Turn

_INSERTED = {"added": "Inserted", "already there": "Already below"}
_OUTCOME_SECONDS = 3


class AgentButtons:
    """The buttons of all of an agent's turns. `undo` is its method that takes back so many."""

    def __init__(self, undo: Callable[[int], list[Notice]]) -> None:
        self._undo = weakref.WeakMethod(undo)
        self._turns: dict[TurnButtons, Turn] = {}
        self._offering: TurnButtons | None = None

    def add(self, turn: Turn, lifecycle: Lifecycle[Any]) -> None:
        lifecycle.buttons = buttons = TurnButtons(self, lifecycle)
        self._turns[buttons] = turn
        lifecycle.at_end(buttons.changed)
        lifecycle.transcript.watch_revisions(buttons.changed)
        buttons.changed()

    def can_undo(self, buttons: TurnButtons) -> bool:
        """Only while undoing one turn would take back this one, and no other."""
        standing = [turn for turn in self._turns.copy().values() if not turn.set_aside]
        turn = self._turns[buttons]
        is_running = any(it.transcript is None or it.transcript.summary.status == "running" for it in standing)
        left_a_mark = bool(turn.entries or turn.journal.steps or turn.journal.effects)
        return standing[-1:] == [turn] and left_a_mark and not is_running

    def undo(self, buttons: TurnButtons) -> list[Notice]:
        if not (self.can_undo(buttons) and (undo := self._undo())):
            raise BadInput("An earlier press of Undo did nothing, since this was no longer the last turn.")
        return undo(1)

    def move_undo(self) -> None:
        standing = [buttons for buttons, turn in self._turns.copy().items() if not turn.set_aside]
        before, self._offering = self._offering, standing[-1] if standing else None
        for buttons in filter(None, (before, self._offering)):
            buttons.publish()


class TurnButtons:
    """Any thread may call any method."""

    def __init__(self, agent: AgentButtons, lifecycle: Lifecycle[Any]) -> None:
        self._agent = weakref.ref(agent)
        self._transcript, self._host, self._anchor = lifecycle.transcript, lifecycle.host, lifecycle.anchor
        self._views: list[Callable[[list[Button]], None]] = []
        self._is_undoing = False
        self._insert_state = ""

    def watch(self, view: Callable[[list[Button]], None]) -> None:
        self._views.append(view)
        self.changed()

    def press(self, action: str) -> None:
        if action == "undo" and not self._is_undoing:
            self._is_undoing = True
            self._host.submit(Errand(self._undo, self))  # only the main thread may touch the variables
        elif action == "insert" and not self._insert_state:
            self._insert_state = "Inserting"
            shared_loop.submit(shared_loop.in_thread(self._insert))
        self.changed()

    def changed(self) -> None:
        painter.schedule(self._refresh, 0)

    def publish(self) -> None:
        for view in self._views:
            view(self._offered())

    def _refresh(self) -> None:
        self.publish()
        if agent := self._agent():
            agent.move_undo()

    def _offered(self) -> list[Button]:
        offered: list[Button] = []
        if self._transcript.summary.status == "running":
            return offered
        if self._anchor and not self._host.front_end.has_no_document and self._cells():
            offered.append(Button("insert", self._insert_state or "Insert as cell", bool(self._insert_state)))
        if (agent := self._agent()) and agent.can_undo(self):
            offered.append(
                Button("undo", "Undo waits for the kernel" if self._is_undoing else "Undo", self._is_undoing)
            )
        return offered

    def _undo(self) -> None:
        try:
            agent = self._agent()
            notices = agent.undo(self) if agent else [Notice("Nothing was undone, since the agent is gone.", True)]
        except BadInput as error:
            notices = [Notice(str(error), warning=True)]
        finally:
            self._is_undoing = False
        for notice in notices:
            self._transcript.add_after_end(notice)

    def _cells(self) -> list[str]:
        calls = [call for call in walk_calls(self._transcript.blocks) if call.code]
        parts = [code_that_ran(call, lambda code: self._host.to_python(code)[0]).finished for call in calls]
        parts = [part for part in parts if part.strip()]
        has_cell_magic = any(part.lstrip().startswith("%%") for part in parts)  # it works only on a cell's first line
        return parts if has_cell_magic or not parts else ["\n\n".join(parts)]

    def _insert(self) -> None:
        outcomes = [self._host.insert_cell(code, self._anchor or "") for code in self._cells()]
        self._insert_state = _INSERTED.get(outcomes[-1] or "", "No cell could be added") if outcomes else ""
        self.changed()
        painter.schedule(self._offer_insert_again, time.monotonic() + _OUTCOME_SECONDS)

    def _offer_insert_again(self) -> None:
        self._insert_state = ""
        self.publish()
