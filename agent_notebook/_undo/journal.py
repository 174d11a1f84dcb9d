"""All that one turn changed, in order, and the two ways to take it back."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .._transcript import Change, Json
from .files import FileCopies, FileStep
from .report import Report
from .step import VariableStep
from .variables import Copies


class Journal:
    def __init__(self, copies: Copies, file_copies: FileCopies) -> None:
        self.copies, self.file_copies = copies, file_copies
        self.steps: list[VariableStep | FileStep] = []
        self.effects: list[str] = []  # what it did that cannot be taken back
        self.leftovers: set[str] = set()  # variables that are there only because earlier attempts created them
        self.told: list[str] = []  # what the model was told in this turn of turns that were taken back
        self._placeholder: tuple[VariableStep, Json, str] | None = None

    @classmethod
    def without_copies(cls) -> Journal:
        return cls(Copies(0), FileCopies(0))

    @property
    def changes(self) -> list[Change]:
        return [c for step in self.steps for c in ([step.change] if isinstance(step, FileStep) else step.changes)]

    @property
    def touched_variables(self) -> bool:
        return any(isinstance(step, VariableStep) for step in self.steps)

    def bind(self, namespace: Json, name: str, value: Any, *, for_now: bool = False) -> None:
        """The turn's `-o`. A value that is only `for_now` gives way to the next, which makes one change of the two."""
        self._lift_placeholder()
        self.steps.append(step := self.copies.bind(namespace, name, value))
        self._placeholder = (step, namespace, name) if for_now else None

    @contextmanager
    def without_placeholder(self) -> Iterator[None]:
        """Earlier turns would take it for a change by the user."""
        held = self._placeholder
        self._lift_placeholder()
        yield
        if held:
            self.bind(held[1], held[2], None, for_now=True)

    def undo(self, report: Report) -> None:
        """Variables and files."""
        for step in reversed(self.steps):
            if isinstance(step, VariableStep):
                _restore(step, set(), report)
            elif reason := step.restore():
                report.kept.setdefault(step.name, reason)
            else:
                report.note("removed" if step.change.summary == "created" else "restored", [step.name])
        report.effects[:0] = self.effects

    def rewind(self, report: Report) -> set[str]:
        """Only the variables that were there before. Returns those that it created and that are as it left them."""
        steps = [step for step in self.steps if isinstance(step, VariableStep)]
        own = self.leftovers | _only_created(steps)
        last_step = {change.name: step for step in steps for change in step.changes if change.name in own}
        left = {name for name, step in last_step.items() if step.is_as_left(name)}
        gone = {
            change.name for step in set(last_step.values()) for change in step.changes if change.summary == "deleted"
        }
        for step in reversed(self.steps):
            if isinstance(step, VariableStep):
                _restore(step, own, report)
            else:
                step.discard()
                report.note("stays", [step.name])
        report.note("stays", left - gone)
        report.effects[:0] = self.effects
        return left

    def _lift_placeholder(self) -> None:
        held, self._placeholder = self._placeholder, None
        if held and held[0].is_as_left(held[2]):
            self.steps.remove(held[0])
            held[0].restore()


def _only_created(steps: list[VariableStep]) -> set[str]:
    """Not a name that one call deleted and a later one made again."""
    created: set[str] = set()
    seen: set[str] = set()
    for step in steps:
        created |= step.created - seen
        seen |= {change.name for change in step.changes}
    return created


def _restore(step: VariableStep, skip: set[str], report: Report) -> None:
    restored = step.restore(skip)
    report.note("restored", restored.restored)
    report.note("removed", restored.removed)
    for name, reason in restored.kept.items():
        report.kept.setdefault(name, reason)
