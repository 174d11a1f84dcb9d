"""Puts what each use of the magic did in the place of the line or cell that asked for it."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator

from ..._core.transcript import Json
from .cells import CodeCell, Mark, Piece, Unbound, saved_outputs
from .prose import code_span
from .statements import Magic, Statement, Transform, statements_in
from .turns import AskedTurn, TurnWriter, Use, prompt_cell

_FIX = "Run it, and export again."
_COMMENTS_ABOVE = re.compile(r"(?:\s*#.*\n)*")
_AROUND_A_PROMPT = re.compile(r"\A\s*(?:%%(?:time|capture)[ \t\r]*\n|%time +)(?=\s*(?:\w+ *= *)?%%?agent\s)")
_SETS_UP = re.compile(r"(?:(?:re|un)?load_ext +agent_notebook|config +AgentMagics)\b")
_LOOKS_AFTER = re.compile(
    r"agent_(?:undo|status|prune|export) |pinfo2? +%*agent(?:_undo|_status|_prune|_export|_review)?$"
)


class AgentCells:
    """`exported` gathers the uses that found a place."""

    def __init__(
        self,
        cells: list[Json],
        uses: list[Use],
        writer: TurnWriter,
        transform: Transform,
        read: Callable[[Magic], AskedTurn],
    ) -> None:
        self._cells, self._uses, self._writer, self._transform, self._read = cells, uses, writer, transform, read
        self.exported: list[Use] = []

    def pieces(self) -> Iterator[Piece]:
        for cell in self._cells:
            if cell["cell_type"] == "code":
                yield from self._code_cell(cell)
            else:
                yield cell

    def _code_cell(self, cell: Json) -> Iterator[Piece]:
        statements = statements_in(_AROUND_A_PROMPT.sub("", cell["source"]), self._transform)
        asking = [statement for statement in statements if _is(statement, re.compile("agent "))]
        kept = [it for it in statements if not (_is(it, _SETS_UP) or _is(it, _LOOKS_AFTER))]
        if not asking:
            outputs = [] if any(_is(it, _LOOKS_AFTER) for it in statements) else saved_outputs(cell)
            source = cell["source"] if kept == statements else "".join(it.text for it in kept).strip("\n")
            if outputs and self._may_rest_on_a_left_out_turn(cell):
                outputs = []
            if source.strip():
                yield CodeCell(source, outputs, cell.get("metadata", {}))
            return
        own = [use for use in self._uses if _ran_in(use, cell)]
        latest = [use for use in own if use.execution == own[-1].execution]
        continued = [use for use in own if use not in latest and use.turn and use.stands]
        waiting = ""
        for statement in kept:
            if not any(statement is it for it in asking):
                waiting += statement.text
                continue
            comments = _COMMENTS_ABOVE.match(statement.text)
            yield from _code(waiting + (comments[0] if comments else ""))
            for use in continued:
                yield from self._export(use, set())
            waiting, continued = "", []
            yield from self._asking(statement, latest, is_alone=len(asking) == len(latest) == 1)
        yield from _code(waiting)

    def _may_rest_on_a_left_out_turn(self, cell: Json) -> bool:
        """Whether the cell may have run while the changes of a turn that is now set aside were in place."""
        ran_at = cell.get("execution_count") or 0
        for gone in self._uses:
            if gone.turn and not gone.stands and gone.turn.journal.changes:
                later = [use for use in self._uses if use.turn and use.stands and use.execution > gone.execution]
                if gone.execution < ran_at < min((use.execution for use in later), default=math.inf):
                    return True
        return False

    def _asking(self, statement: Statement, latest: list[Use], *, is_alone: bool) -> Iterator[Piece]:
        asked = self._read(statement.magics[0])
        # A cell that is cut and pasted may get a new id.
        moved = [use for use in self._uses if use.stands and not any(_ran_in(use, cell) for cell in self._cells)]
        use = next((use for use in latest + moved if use.asked == asked and use not in self.exported), None)
        if use is None and is_alone:
            use = latest[0]
            if use.stands:
                yield Mark("This agent cell was edited after it ran. What follows is the version that ran.")
        if use is None:
            out = f", and nothing sets {code_span(asked.flags['out'])}" if "out" in asked.flags else ""
            yield prompt_cell(asked)
            yield Mark(f"This prompt has not run in this kernel, so it has no code or answer{out}. {_FIX}")
        elif use.stands:
            yield from self._export(use, statement.binds)
        elif use.turn and use.turn.transcript:
            yield Mark(f"An agent cell is left out, as {use.turn.transcript.summary.set_aside}.")
        if not (use and use.turn is None and "out" not in use.asked.flags):
            yield Unbound(statement.binds)

    def _export(self, use: Use, assigned_to: set[str]) -> Iterator[Piece]:
        self.exported.append(use)
        return self._writer.pieces(use, assigned_to)


def _is(statement: Statement, pattern: re.Pattern[str]) -> bool:
    return statement.is_magic and bool(pattern.match(f"{statement.magics[0].name} {statement.magics[0].line.strip()}"))


def _ran_in(use: Use, cell: Json) -> bool:
    return use.cell_id == cell.get("id") if use.cell_id else use.execution == cell.get("execution_count")


def _code(source: str) -> Iterator[CodeCell]:
    if source.strip():
        yield CodeCell(source.strip("\n"))
