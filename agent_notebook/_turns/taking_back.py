"""An agent's copies, and taking back the turns that leave its conversation."""

from __future__ import annotations

from contextlib import nullcontext

from .._core.transcript import Notice, Transcript
from .._records import past_changes
from .conversation import Origin, Turn
from .debts import Debt, edit_of, paid_of
from .undo.files import FileCopies, FileStep, WrittenFile
from .undo.journal import Journal, Reworked, Unrestored
from .undo.report import Report
from .undo.step import VariableStep
from .undo.variables import Copies


class Journals:
    """Restoring touches the user's variables, so it is for the thread that runs their code."""

    def __init__(self, *, sees_cells: bool) -> None:
        self._sees_cells = sees_cells
        self._copies, self._file_copies = Copies(0), FileCopies(0)
        self._set_aside: list[Turn] = []  # oldest first; they wait here if the run that replaces them is stopped
        self._remains: list[str] = []
        self._debts: list[Debt] = []
        self._reworked: dict[str, tuple[Origin, Reworked]] = {}
        self._leftovers: dict[str, tuple[Turn, VariableStep]] = {}  # until their turns run again

    def begin(self, budget_bytes: int) -> Journal:
        if not budget_bytes:
            return Journal.without_copies()
        self._copies.budget_bytes = self._file_copies.budget_bytes = budget_bytes
        return Journal(self._copies, self._file_copies)

    def set_aside(self, turns: list[Turn]) -> None:
        self._set_aside = [*turns, *self._set_aside]

    def needs_variables(self, successor: Turn) -> bool:
        """Whether `rewind` will look at any."""
        origins = [turn.origin for turn, _ in self._leftovers.values()] + [
            d.origin for d in self._debts if not d.is_file
        ]
        origins += [origin for origin, _ in self._reworked.values()]
        touched = any(turn.journal.touched_variables or turn.journal.leftovers for turn in self._set_aside)
        return touched or any(origin.matches(successor.origin) for origin in origins)

    def rewind(self, successor: Turn, transcript: Transcript) -> bool:
        """Restore what the turns set aside had changed, and say so. True if anything is different now."""
        report, journal = Report(), successor.journal
        with journal.without_placeholder() if self.needs_variables(successor) else nullcontext():
            self._rewind_into(report)
            for name, (turn, step) in list(self._leftovers.items()):
                if turn.origin.matches(successor.origin) and self._leftovers.pop(name) and step.is_as_left(name):
                    journal.leftovers[name], journal.namespace = step, turn.journal.namespace
            for name in self.reworked_of(successor):
                if not self._reworked[name][1].is_at_risk:
                    del self._reworked[name]
                    journal.inherited.add(name)
            self.forgive(paid_of(self.debts_of(successor), sees_cells=self._sees_cells))
        self._remains += report.remains()
        for notice in report.notices():
            transcript.add(notice)
        return report.changed_anything

    def begin_again(self, turn: Turn) -> list[Notice]:
        """Take out what a turn has changed so far, as when its replay differs."""
        report, journal = Report(), turn.journal
        with journal.without_placeholder():
            unrestored, journal.leftovers = journal.rewind(report, at_once=True)
            self._note(turn, unrestored)
            journal.steps = []
        return report.notices()

    def undo(self, turns: list[Turn]) -> Report:
        self._rewind_into(report := Report())
        for turn in reversed(turns):
            self._note_reworked(turn)
            self._note(turn, turn.journal.undo(report))
            self._remains += turn.journal.told
        self._remains += report.remains()
        return report

    def debts_of(self, turn: Turn) -> list[Debt]:
        return [debt for debt in self._debts if debt.origin.matches(turn.origin)]

    def reworked_of(self, turn: Turn) -> list[str]:
        """The variables that its earlier attempts created, and that now hold the user's work."""
        return [name for name, (origin, _) in self._reworked.items() if origin.matches(turn.origin)]

    def let_overwrite(self, turn: Turn) -> None:
        for name in self.reworked_of(turn):
            del self._reworked[name]
            turn.journal.inherited.add(name)

    def forgive(self, debts: list[Debt]) -> None:
        self._debts = [debt for debt in self._debts if debt not in debts]
        for step in (debt.change.step for debt in debts):
            if isinstance(step, FileStep):
                _settle(step)

    def to_tell(self) -> list[str]:
        """What the model has yet to hear of. It stays here until `told`."""
        return list(dict.fromkeys(self._remains))

    def told(self, journal: Journal) -> None:
        journal.told, self._remains = self.to_tell(), []

    def _rewind_into(self, report: Report) -> None:
        while self._set_aside:
            turn = self._set_aside.pop()
            self._note_reworked(turn)
            unrestored, leftovers = turn.journal.rewind(report)
            self._leftovers |= {name: (turn, step) for name, step in leftovers.items()}
            self._note(turn, unrestored)
            self._remains += turn.journal.told

    def _note_reworked(self, turn: Turn) -> None:
        self._reworked |= {it.name: (turn.origin, it) for it in turn.journal.reworked()}

    def _note(self, turn: Turn, unrestored: list[Unrestored]) -> None:
        self._debts += [Debt(turn.origin, change) for change in reversed(unrestored)]
        for step in turn.journal.steps:
            if isinstance(step, WrittenFile) and step.may_hold_change:
                continue
            if isinstance(step, FileStep) and all(step is not change.step for change in unrestored):
                _settle(step)


def _settle(step: FileStep) -> None:
    (past_changes.settle_write if isinstance(step, WrittenFile) else past_changes.settle_edit)(edit_of(step))
