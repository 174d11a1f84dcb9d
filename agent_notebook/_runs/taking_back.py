"""An agent's copies, and taking back the turns that leave its conversation."""

from __future__ import annotations

from contextlib import nullcontext

from .._transcript import Transcript
from .._undo.files import FileCopies
from .._undo.journal import Journal
from .._undo.report import Report
from .._undo.variables import Copies


class Journals:
    """Restoring touches the user's variables, so `rewind` and `undo` are for the thread that runs their code."""

    def __init__(self) -> None:
        self._copies, self._file_copies = Copies(0), FileCopies(0)
        self._set_aside: list[Journal] = []  # oldest first; they wait here if the run that replaces them is stopped
        self._remains: list[str] = []

    def begin(self, budget_bytes: int) -> Journal:
        if not budget_bytes:
            return Journal.without_copies()
        self._copies.budget_bytes = self._file_copies.budget_bytes = budget_bytes
        return Journal(self._copies, self._file_copies)

    def set_aside(self, journals: list[Journal]) -> None:
        self._set_aside = [*journals, *self._set_aside]

    @property
    def owe_variables(self) -> bool:
        return any(journal.touched_variables for journal in self._set_aside)

    def rewind(self, successor: Journal, transcript: Transcript) -> bool:
        """Restore what the turns set aside had changed, and say so. True if any variable is different now."""
        report = Report()
        with successor.without_placeholder() if self.owe_variables else nullcontext():
            successor.leftovers = self._rewind_into(report)
        self._remains += report.remains()
        for notice in report.notices():
            transcript.add(notice)
        return report.changed_anything

    def undo(self, journals: list[Journal]) -> Report:
        self._rewind_into(report := Report())
        for journal in reversed(journals):
            journal.undo(report)
            self._remains += journal.told
        self._remains += report.remains()
        return report

    def to_tell(self) -> list[str]:
        """What the model has yet to hear of. It stays here until `told`."""
        return list(dict.fromkeys(self._remains))

    def told(self, journal: Journal) -> None:
        journal.told, self._remains = self.to_tell(), []

    def _rewind_into(self, report: Report) -> set[str]:
        leftovers: set[str] = set()
        while self._set_aside:
            journal = self._set_aside.pop()
            leftovers |= journal.rewind(report)
            self._remains += journal.told
        return leftovers
