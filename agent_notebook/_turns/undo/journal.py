"""All that one turn changed, in order, and taking it back."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from ..._core.transcript import Change, Json
from .files import FileCopies, FileStep, WrittenFile
from .report import Report
from .step import VariableStep
from .variables import Copies


class Unrestored(NamedTuple):
    """A change that could not be taken out."""

    name: str
    reason: str
    step: VariableStep | FileStep
    namespace: Json
    value_id: int  # of what the name was bound to then

    def stands(self, *, sees_cells: bool) -> bool:
        """Not once the user has made the variable anew, or put the file back. In a script, any assignment counts."""
        if isinstance(self.step, FileStep):
            return self.step.may_hold_change
        if id(self.namespace.get(self.name)) != self.value_id and not (sees_cells and self.name in self.namespace):
            return False
        return self.name not in self.step.assigned_afresh() or self.step.has_left_traces(self.name)


class Reworked(NamedTuple):
    """A variable that a turn created, and that has been changed in place since."""

    name: str
    step: VariableStep
    namespace: Json

    @property
    def is_at_risk(self) -> bool:
        """Not once it is gone, or has a second name. IPython's own names, such as `_3`, do not last."""
        value = self.namespace.get(self.name)
        names = [name for name, it in list(self.namespace.items()) if it is value and not str(name).startswith("_")]
        return names == [self.name] and self.step.is_still_bound(self.name)


class Journal:
    def __init__(self, copies: Copies, file_copies: FileCopies) -> None:
        self.copies, self.file_copies = copies, file_copies
        self.steps: list[VariableStep | FileStep] = []
        self.effects: list[str] = []  # what it did that cannot be taken back
        # Variables that are there only because earlier attempts created them, each with a step that removes it.
        self.leftovers: dict[str, VariableStep] = {}
        self.inherited: set[str] = set()  # those that earlier attempts created, and the user then changed
        self.namespace: Json = {}  # where its variables are
        self.reads: set[str] = set()  # the names in its prompt, inputs and code
        self._results: set[VariableStep] = set()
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
        self.namespace = namespace
        self._results.add(step)
        self._placeholder = (step, namespace, name) if for_now else None

    @contextmanager
    def without_placeholder(self) -> Iterator[None]:
        """Earlier turns would take it for a change by the user."""
        held = self._placeholder
        self._lift_placeholder()
        yield
        if held:
            self.bind(held[1], held[2], None, for_now=True)

    def reworked(self) -> list[Reworked]:
        """Ask before anything is taken back."""
        steps = [step for step in self.steps if isinstance(step, VariableStep)]
        last_step = self.leftovers | {change.name: step for step in steps for change in step.changes}
        names = sorted((self._own() | self.inherited) & last_step.keys())
        return [Reworked(it, last_step[it], self.namespace) for it in names if last_step[it].is_changed_in_place(it)]

    def undo(self, report: Report) -> list[Unrestored]:
        """Everything, also what earlier attempts created."""
        return self._take_back([*self.leftovers.values(), *self.steps], set(), report)

    def rewind(self, report: Report, *, at_once: bool = False) -> tuple[list[Unrestored], dict[str, VariableStep]]:
        """All but the variables that it created. Also returns those of them that are as it left them.

        Files that its code wrote are restored only `at_once`, when no cell can have read them.
        """
        steps = [step for step in self.steps if isinstance(step, VariableStep)]
        own = self._own() | {it.name for it in (self.reworked() if self.inherited else [])}
        last_step = self.leftovers | {change.name: step for step in steps for change in step.changes}
        left = {name for name in own & last_step.keys() if name in self.namespace and last_step[name].is_as_left(name)}
        to_restore = [step for step in self.steps if at_once or not isinstance(step, WrittenFile)]
        unrestored = self._take_back(to_restore, own, report)
        report.note("stays", left)
        return unrestored, {name: self.copies.bind(self.namespace, name, self.namespace.pop(name)) for name in left}

    def _own(self) -> set[str]:
        return self.leftovers.keys() | _only_created([step for step in self.steps if isinstance(step, VariableStep)])

    def _take_back(self, steps: list[VariableStep | FileStep], skip: set[str], report: Report) -> list[Unrestored]:
        """Returns the changes that a second run would add to: not new variables, nor an `-o` that it never reads."""
        own, unrestored = self._own(), []
        for step in reversed(steps):
            kept = _restore(step, skip, report) if isinstance(step, VariableStep) else _restore_file(step, report)
            for name, reason in kept.items():
                report.kept.setdefault(name, reason)
                if name not in own and (step not in self._results or name in self.reads):
                    unrestored.append(Unrestored(name, reason, step, self.namespace, id(self.namespace.get(name))))
            if isinstance(step, FileStep) and not kept:  # so the later edits are out too
                unrestored = [change for change in unrestored if change.name != step.name]
        put_back = [step for step in steps if isinstance(step, WrittenFile) and step.name not in report.kept]
        report.effects[:0] = [it for it in self.effects if not any(step.is_named_in(it) for step in put_back)]
        return unrestored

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


def _restore(step: VariableStep, skip: set[str], report: Report) -> dict[str, str]:
    restored = step.restore(skip)
    report.note("restored", restored.restored)
    report.note("removed", restored.removed)
    return restored.kept


def _restore_file(step: FileStep, report: Report) -> dict[str, str]:
    if step.is_as_before:
        step.discard()
    elif reason := step.restore():
        return {step.name: reason}
    else:
        report.note("removed" if step.change.summary == "created" else "restored", [step.name])
    report.kept.pop(step.name, None)
    return {}
