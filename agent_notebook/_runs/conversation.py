"""The turns that the model remembers, and which cell each came from."""

from __future__ import annotations

from dataclasses import dataclass, field

from .._limits import plural
from .._transcript import Json


@dataclass(eq=False)
class Turn:
    cell_id: str | None = None
    execution: int | None = None
    fresh: bool = False  # it began a new conversation
    entries: list[Json] = field(default_factory=list)  # empty if the model is not to remember it
    digest: str = ""  # of this turn and all before it, answers included
    set_aside: bool = False
    replaces: Turn | None = None  # for a retry


class Conversation:
    """Turns from before a fresh start are kept too, so that a second Run All finds every cell where it was."""

    def __init__(self) -> None:
        self._turns: list[Turn] = []

    def make_room(self, turn: Turn, *, rewind: bool) -> str:
        """Set aside the attempt that `turn` replaces, with all that followed it, and say so in a sentence."""
        old = turn.replaces
        while old and old not in self._turns:  # it was retried before it began
            old.set_aside, old = True, old.replaces
        if rewind and turn.cell_id and not turn.replaces:
            same_cell = [earlier for earlier in self._turns if earlier.cell_id == turn.cell_id]
            old = same_cell[0] if same_cell and same_cell[-1].execution != turn.execution else None
        if old is None:
            return ""
        at = self._turns.index(old)
        self._turns, dropped = self._turns[:at], self._turns[at:]
        for gone in dropped:
            gone.set_aside = True
        count, later = sum(bool(gone.entries) for gone in dropped), sum(bool(gone.entries) for gone in dropped[1:])
        which = ["its earlier attempt"] * bool(old.entries) + [f"{later} later"] * bool(later)
        return f"Rewound: {plural(count, 'turn')} set aside ({' and '.join(which)})." if count else ""

    def add(self, turn: Turn) -> None:
        self._turns.append(turn)

    def remembered(self) -> list[Turn]:
        start = max((i for i, turn in enumerate(self._turns) if turn.fresh), default=0)
        return [turn for turn in self._turns[start:] if turn.entries]
