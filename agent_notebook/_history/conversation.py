"""The turns that the model remembers, and which cell each came from."""

from __future__ import annotations

from dataclasses import dataclass, field

from .._transcript import Json


@dataclass(eq=False)
class Turn:
    cell_id: str | None = None
    execution: int | None = None
    fresh: bool = False  # it began a new conversation
    entries: list[Json] = field(default_factory=list)  # empty if the model is not to remember it
    digest: str = ""  # of this turn and all before it, answers included
    set_aside: bool = False


class Conversation:
    """Turns from before a fresh start are kept too, so that a second Run All finds every cell where it was."""

    def __init__(self) -> None:
        self._turns: list[Turn] = []

    def earlier_attempt(self, turn: Turn) -> Turn | None:
        """The first turn of an earlier execution of the same cell, unless this execution already has one."""
        same_cell = [old for old in self._turns if old.cell_id == turn.cell_id] if turn.cell_id else []
        return same_cell[0] if same_cell and same_cell[-1].execution != turn.execution else None

    def rewind(self, turn: Turn) -> list[Turn]:
        """Set aside `turn` and all that followed it, and return them."""
        at = self._turns.index(turn) if turn in self._turns else len(self._turns)
        self._turns, dropped = self._turns[:at], self._turns[at:]
        for old in dropped:
            old.set_aside = True
        return dropped

    def add(self, turn: Turn) -> None:
        self._turns.append(turn)

    def remembered(self) -> list[Turn]:
        start = max((i for i, turn in enumerate(self._turns) if turn.fresh), default=0)
        return [turn for turn in self._turns[start:] if turn.entries]
