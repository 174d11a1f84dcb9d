"""Changes that could not be taken out, and asking the user before their turn runs over them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .._core import shared_loop
from .._core.errors import Failure
from .._core.limits import one_line
from .._core.transcript import Choice, Notice, Question
from .._hosts.cells import AGENT_CELL
from .._hosts.host import Host
from .._records import past_changes
from .._records.dependencies import names_in_code
from .._requests.lifecycle import Lifecycle
from .._values.variables.context import words_in
from .conversation import Origin
from .undo.files import FileStep, WrittenFile
from .undo.journal import Unrestored

RAN_ANYWAY = "You ran it anyway."  # an export marks the turn that has this notice


@dataclass(frozen=True, eq=False)
class Debt:
    origin: Origin
    change: Unrestored

    @property
    def is_file(self) -> bool:
        return isinstance(self.change.step, FileStep)


def edit_of(step: FileStep) -> past_changes.Edit:
    return past_changes.Edit(str(step.path), step.before, step.after)


def paid_of(debts: list[Debt], *, sees_cells: bool) -> list[Debt]:
    """Given oldest first. Once a name is rid of its first change, it is rid of those made on top of that."""
    first = {debt.change.name: debt.change for debt in reversed(debts)}
    paid = {name for name, change in first.items() if not change.stands(sees_cells=sees_cells)}
    return [debt for debt in debts if debt.change.name in paid]


def explained(debts: list[Debt], host: Host, cell_id: str | None) -> tuple[str, str]:
    """What is wrong, and its fix."""
    by_name = {debt.change.name: debt for debt in debts}
    named = ", ".join(f"{name} ({debt.change.reason})" for name, debt in by_name.items())
    fixes = []
    for name, debt in by_name.items():
        if isinstance(debt.change.step, WrittenFile):
            fixes.append(f"put {name} back as it was and run any cell that reads it")
        elif debt.is_file:
            fixes.append(f"put {name} back as it was")
        else:
            fixes.append(f"run the cell that makes {name}{_cell_that_makes(name, host, cell_id)}")
    return f"This turn's earlier change may still be in {named}.", f"First {', and '.join(fixes)}."


def _cell_that_makes(name: str, host: Host, cell_id: str | None) -> str:
    """The nearest cell above that assigns it without reading it, by its number and that line."""
    found = ""
    for cell in host.cells_run():
        if cell["id"] == cell_id:
            break
        if not AGENT_CELL.match(source := cell["source"]) and name in names_in_code([source])[1]:
            line = next(line for line in source.splitlines() if name in words_in(line))
            found = f" ([{cell['execution_count']}]: {one_line(line, 60)})"
    return found


async def ask_to_run_over(debts: list[Debt], lifecycle: Lifecycle[Any], cell_id: str | None) -> None:
    """Returns only if the user says so."""
    what, fix = await shared_loop.in_thread(explained, debts, lifecycle.host, cell_id)
    choices = [Choice("cancel", "Don't run"), Choice("run", "Run anyway")]
    question = Question(f"{what} Running it again could make that change twice.", choices, warnings=[fix])
    answer = await lifecycle.questioner.ask(question)
    if answer is None or answer.values != ("run",):
        raise Failure("replay", f"{what} It was not run, so that the change is not made twice. {fix}")
    lifecycle.transcript.add(Notice(f"{what} {RAN_ANYWAY}", warning=True))
