"""The whole export: the notebook's cells with code in place of its agent cells, and an account of what is missing."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import nbformat

from ..._core.limits import plural
from ..._core.transcript import Json, walk_calls
from ..._output.render.safe import encodable
from ..._turns.conversation import Turn
from .agent_cells import AgentCells
from .cells import Mark, Piece, Unbound, as_cell, named
from .loose_ends import Leftovers, LooseEnds
from .statements import Magic, Transform, statements_in
from .target import DIGEST_KEY, export_digest
from .turns import AskedTurn, TurnWriter, Use

_METADATA: Json = {
    "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
    "language_info": {"name": "python"},
}


@dataclass(frozen=True)
class KernelHistory:
    """All that an export reads. `turns` are those of every agent, whoever asked for them."""

    cells: list[Json]  # in nbformat 4
    uses: list[Use]
    turns: list[Turn]
    namespace: Mapping[str, Any]
    transform: Transform
    read_magic: Callable[[Magic], AskedTurn]
    notebook_name: str
    unrestored: list[str]  # what turns that are set aside changed, and that may still have that change


@dataclass(frozen=True)
class Export:
    text: str
    cell_count: int
    prompt_count: int
    marks: list[tuple[int, str]]  # with the number of the cell, from 1


def export(session: KernelHistory) -> Export:
    writer = TurnWriter(session.namespace, session.transform)
    agent_cells = AgentCells(session.cells, session.uses, writer, session.transform, session.read_magic)
    pieces = list(agent_cells.pieces())
    placed = {use.turn for use in agent_cells.exported}
    left_out = [turn for turn in session.turns if turn not in placed]
    pieces[:0] = _without_a_cell([turn for turn in left_out if not turn.set_aside])
    if session.unrestored:
        cause = f"A turn that is left out changed {named(session.unrestored)}, which could not be restored."
        pieces.insert(0, Mark(f"{cause} Outputs and answers below may rest on that change."))
    leftovers = _leftovers(session, left_out)
    leftovers.names |= {use.asked.flags.get("out", "") for use in session.uses if use not in agent_cells.exported}
    loose_ends = LooseEnds(pieces, leftovers, session.namespace, session.transform)
    final = [piece for piece in loose_ends.tied() if not isinstance(piece, Unbound)]
    cells = [{"id": f"cell-{number}", **as_cell(piece)} for number, piece in enumerate(final, 1)]
    metadata = _METADATA | {DIGEST_KEY: export_digest(cells, session.notebook_name)}
    notebook = {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}
    text = nbformat.writes(nbformat.from_dict(notebook))  # type: ignore[no-untyped-call]
    marks = [(number, piece.text) for number, piece in enumerate(final, 1) if isinstance(piece, Mark)]
    return Export(encodable(text) + "\n", len(final), len(agent_cells.exported), marks)


def _without_a_cell(turns: list[Turn]) -> Iterator[Piece]:
    """Their words are not quoted: the user may have deleted a cell so as not to hand it on."""
    if acted := [turn for turn in turns if turn.journal.changes or turn.journal.effects]:
        sentences = [f"Left out: {plural(len(acted), 'turn')} from Python code, a widget or a cell that is gone."]
        if changed := named(change.name for turn in acted for change in turn.journal.changes):
            sentences.append(f"Changed there: {changed}.")
        if any(turn.journal.effects for turn in acted):
            sentences.append("There may have been effects outside the kernel.")
        yield Mark(" ".join(sentences))


def _leftovers(session: KernelHistory, left_out: list[Turn]) -> Leftovers:
    leftovers = Leftovers()
    for turn in session.turns:
        calls = list(walk_calls(turn.transcript.blocks)) if turn.transcript else []
        if turn in left_out:
            leftovers.names |= {change.name for change in turn.journal.changes}
        for call in calls:
            if call.code is not None and (turn in left_out or call.status != "done"):
                leftovers.add(statements_in(call.code, session.transform), {change.name for change in call.changes})
    return leftovers
