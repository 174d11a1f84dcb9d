"""Undo and Insert as cell, under a finished turn.

A widget lives as long as the kernel, so its buttons hold the agent only weakly.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any

from .._core.errors import BadInput
from .._core.transcript import Notice, walk_calls
from .._hosts.errands import Errand
from .._output.live.protocols import Button
from .._requests.insert_button import InsertButton
from .._requests.lifecycle import Lifecycle
from .code_that_ran import code_that_ran
from .conversation import Turn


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


class TurnButtons(InsertButton):
    """It adds Undo."""

    def __init__(self, agent: AgentButtons, lifecycle: Lifecycle[Any]) -> None:
        super().__init__(lifecycle, "Insert as cell", self._code)
        self._agent = weakref.ref(agent)
        self._is_undoing = False

    def press(self, action: str) -> None:
        if action == "undo" and not self._is_undoing:
            self._is_undoing = True
            self._host.submit(Errand(self._undo, self))  # only the main thread may touch the variables
        super().press(action)

    def _refresh(self) -> None:
        self.publish()
        if agent := self._agent():
            agent.move_undo()

    def _offered(self) -> list[Button]:
        offered = super()._offered()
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

    def _code(self) -> list[str]:
        calls = [call for call in walk_calls(self._transcript.blocks) if call.code]
        parts = [code_that_ran(call, lambda code: self._host.to_python(code)[0]).finished for call in calls]
        parts = [part for part in parts if part.strip()]
        has_cell_magic = any(part.lstrip().startswith("%%") for part in parts)  # it works only on a cell's first line
        return parts if has_cell_magic or not parts else ["\n\n".join(parts)]
