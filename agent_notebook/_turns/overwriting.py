"""Asking before a turn makes anew a variable of its own that has been changed in place since."""

from __future__ import annotations

from typing import Any

from .._core import shared_loop
from .._core.errors import Failure
from .._core.transcript import Choice, Question
from .._requests.lifecycle import Lifecycle
from .._values.variables.context import words_in
from .conversation import Turn


async def ask_to_overwrite(names: list[str], turn: Turn, lifecycle: Lifecycle[Any]) -> None:
    """Returns only if the user says so, or a Run All is about to make their changes again."""
    if names and turn.in_run_all:
        cells = await shared_loop.in_thread(lambda: list(lifecycle.host.cells_run()))
        below = {cell["id"]: cell["source"] for cell in cells if cell["id"] in turn.below}
        redone = words_in("\n".join(below.values()))
        names = [name for name in names if name not in redone]
    if not names:
        return
    listed = ", ".join(names)
    what = f"This turn made {listed}, which {'has' if len(names) == 1 else 'have'} been changed since."
    keep = "; ".join(f"my_{name} = {name}" for name in names)
    fix = f"To keep those changes, first run `{keep}`. To drop them, run `del {listed}`."
    choices = [Choice("cancel", "Don't run"), Choice("run", "Run anyway")]
    question = Question(f"{what} Running it again could overwrite those changes.", choices, warnings=[fix])
    answer = await lifecycle.questioner.ask(question)
    if answer is None or answer.values != ("run",):
        raise Failure("replay", f"{what} It was not run, so that nothing is overwritten. {fix}")
