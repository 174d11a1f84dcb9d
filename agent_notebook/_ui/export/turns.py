"""One use of the magic as cells: its prompt, the code that succeeded, its answer, and what `-o` bound."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..._core.limits import one_line, plural
from ..._core.tools.catalog import tool_named
from ..._core.tools.propose_cell import PROPOSE_CELL
from ..._core.transcript import Call, Json, Notice, Output, Text, Transcript, walk_calls
from ..._turns.code_that_ran import code_that_ran
from ..._turns.conversation import Turn
from ..._turns.debts import RAN_ANYWAY
from ..._turns.undo.effects import effects_in
from .cells import CodeCell, DataCell, Mark, Piece, Prose, call_outputs, named, value_outputs
from .data import assignment, conversion
from .literals import Unwritable
from .maps import MapResult, map_code
from .prose import code_span, fenced, inert, quoted
from .statements import Transform, statements_in

_BROKE_OFF = ("failed", "stopped")
_RAN_OVER = (
    "This turn ran over its own earlier change, which may so have been made twice. The code here makes it once, "
    "so it may give other figures than the outputs and answers from here on."
)
_STALE = (
    "This turn is, or rests on, a record that no longer matched the data. The words below may be out of date, "
    "and the code may give other figures. Its outputs are left out."
)


class AskedTurn(NamedTuple):
    flags: Json
    prompt: str


@dataclass(frozen=True, eq=False)
class Use:
    cell_id: str | None
    execution: int
    asked: AskedTurn
    turn: Turn | None  # None for a map
    value: Callable[[], Any]  # its result, as it was then; for a map, a MapResult
    works_here: bool  # its code ran in the notebook's own namespace
    is_cast: bool  # its result is a computed frame that a table schema gave its dtypes
    is_kept: bool  # its code assigned the name that -o gave, so nothing was bound
    is_running: bool = False  # a map that has no frame yet

    @property
    def stands(self) -> bool:
        return not (self.turn and self.turn.set_aside)


def prompt_cell(asked: AskedTurn) -> Prose:
    over = f", for each row of {code_span(asked.flags['map'])}" if "map" in asked.flags else ""
    return Prose(f"**Prompt**{over}\n\n{quoted(asked.prompt)}")


class TurnWriter:
    def __init__(self, namespace: Mapping[str, Any], transform: Transform) -> None:
        self._namespace, self._transform = namespace, transform

    def pieces(self, use: Use, assigned_to: set[str]) -> Iterator[Piece]:
        """`assigned_to` are the names on the left of a line magic."""
        yield prompt_cell(use.asked)
        if use.turn and use.turn.transcript:
            yield from _doubts(use.turn.transcript)
            with use.turn.transcript.lock:
                pieces = list(self._story(use, use.turn.transcript))
            yield from pieces
            yield from self._ending(use, use.turn.transcript)
        elif use.is_running:
            out = f", and nothing sets {code_span(use.asked.flags['out'])}" if "out" in use.asked.flags else ""
            yield Mark(f"This map is still running, so it has no result{out}. Export again once it has ended.")
        else:
            yield from self._map(use, assigned_to)

    def _map(self, use: Use, assigned_to: set[str]) -> Iterator[Piece]:
        flags, result = use.asked.flags, use.value()
        if flags.get("tools", "none").strip().lower() != "none":
            yield Mark(f"What the rows did with their tools ({code_span(flags['tools'])}) is not done again.")
        if gaps := _gaps_in(result):
            yield Mark(gaps)
        name, *others = [flags["out"]] if "out" in flags else sorted(assigned_to) or ["_mapped"]
        try:
            rows, answers = map_code(name, flags["map"], result, self._namespace)
        except Unwritable as reason:
            yield _unwritable(name, reason)
            return
        yield CodeCell(rows)
        yield DataCell(name, answers, value_outputs(result.added))
        yield from (DataCell(other, f"{other} = {name}") for other in others)

    def _story(self, use: Use, transcript: Transcript) -> Iterator[Piece]:
        blocks = [it for it in transcript.blocks if isinstance(it, Call) or (isinstance(it, Text) and not it.thinking)]
        for block, following in zip(blocks, [*blocks[1:], None], strict=False):
            if isinstance(block, Call):
                for call in walk_calls([block]):
                    yield from self._call(call, use)
            elif block.text.strip() and not (isinstance(following, Call) and following.status == "failed"):
                yield Prose(inert(block.text))

    def _call(self, call: Call, use: Use) -> Iterator[Piece]:
        tool = tool_named(call.name)
        if call.code is not None and not use.works_here:
            if call.status == "done":
                yield Mark(f"This code ran in the agent's own namespace.\n\n{fenced(call.code)}")
        elif call.code is not None and call.status == "done":
            yield CodeCell(call.code.strip("\n"), _outputs_in(use, call.outputs))
        elif call.code is not None and call.status in _BROKE_OFF:
            yield from self._broken_off(call)
        elif tool is PROPOSE_CELL and call.status == "done":
            yield Prose(inert(f"Proposed, and not run:\n\n{fenced(str(call.input.get('code')))}"))
        elif tool.may_change != "nothing" and tool.code(call.input) is None and _may_have_acted(call):
            what = code_span(f"{call.name}: {tool.gist(call.input)}")
            yield Mark(f"The agent's call {what} is not made again, so the code here must find its effects in place.")

    def _broken_off(self, call: Call) -> Iterator[Piece]:
        """The statements that finished are kept. The one that did not is marked, if it may have left a trace."""
        finished, broken = code_that_ran(call, self._transform)
        if finished.strip():
            yield CodeCell(finished)
        try:
            effects = effects_in(self._transform(broken), self._namespace)
        except SyntaxError:
            effects = []
        explained, suspect = self._names_in(finished), self._names_in(broken)
        changed = [it.name for it in call.changes if it.name in suspect or it.name not in explained]
        traces = [f"changed {named(changed)}"] if changed else []
        if effects:
            traces.append(f"run {named(effects)}")
        if traces:
            ended = "failed" if call.status == "failed" else "was stopped"
            yield Mark(f"Code that {ended} is left out. By then it may have {', and '.join(traces)}.")

    def _names_in(self, code: str) -> set[str]:
        return {name for it in statements_in(code, self._transform) for name in it.reads | it.binds | it.alters}

    def _ending(self, use: Use, transcript: Transcript) -> Iterator[Piece]:
        summary, flags = transcript.summary, use.asked.flags
        name = flags.get("out")
        if summary.status != "done":
            reason = f" ({code_span(one_line(summary.failure.message, 100))})" if summary.failure else ""
            ended = {"running": "was still going", "stopped": "was stopped", "failed": f"failed{reason}"}
            yield Mark(f"This turn {ended[summary.status]}, so it has no result.")
            if name and flags.keys() & {"bg", "no_raise_error"} and summary.status != "running":
                yield DataCell(name, f"{name} = None")
        elif transcript.data and transcript.data.variable and use.works_here:
            yield from self._handed_over(use, transcript.data.variable, transcript.data.figures or [])
        elif "schema" in flags:
            yield self._data(name, use.value(), shown=True)
        elif name and not use.is_kept:
            yield self._data(name, use.value(), shown=False)

    def _handed_over(self, use: Use, variable: str, figures: list[Output]) -> Iterator[Piece]:
        name, outputs = use.asked.flags.get("out"), _outputs_in(use, figures)
        if not variable.isidentifier():  # the model chose it
            yield self._data(name, use.value(), shown=True)
        elif name is None:
            yield DataCell(None, variable, outputs)
        elif not use.is_cast:
            yield DataCell(name, name if name == variable else f"{name} = {variable}\n{name}", outputs)
        else:
            source, is_same = conversion(name, variable, frame := use.value(), self._namespace)
            # Where -o took the variable's place, the trial cannot show what a model's validators did to its values.
            if is_same and (name != variable or ":" in use.asked.flags["schema"]):
                yield DataCell(name, f"{source}\n{name}", value_outputs(frame))
            elif isinstance(data := self._data(name, frame, shown=True), DataCell):
                yield data
            else:
                yield Mark(f"{code_span(name)} gets the schema's dtypes, but none of its other checks or changes.")
                yield DataCell(name, f"{source}\n{name}")

    def _data(self, name: str | None, value: Any, *, shown: bool) -> DataCell | Mark:
        try:
            source = assignment(name, value, self._namespace)
        except Unwritable as reason:
            return _unwritable(name, reason)
        return DataCell(name, f"{source}\n{name}" if name and shown else source, value_outputs(value) if shown else [])


def _may_have_acted(call: Call) -> bool:
    """A failed write has changed nothing, where a failed command or function may have."""
    return call.status == "done" or (call.status in _BROKE_OFF and not tool_named(call.name).file_is_copied)


def _doubts(transcript: Transcript) -> Iterator[Mark]:
    """Why the turn's words may not fit what its code gives. They go above those words."""
    if transcript.summary.stale:
        yield Mark(_STALE)
    if any(isinstance(block, Notice) and block.text.endswith(RAN_ANYWAY) for block in transcript.blocks):
        yield Mark(_RAN_OVER)
    if count := transcript.summary.not_repeated:
        yield Mark(
            f"This turn is pinned, and did not repeat {plural(count, 'call')} of its record. Nor does this code."
        )


def _outputs_in(use: Use, outputs: list[Output]) -> list[Json]:
    is_stale = use.turn and use.turn.transcript and use.turn.transcript.summary.stale
    return [] if is_stale else call_outputs(outputs)


def _gaps_in(result: MapResult) -> str:
    ended = {"stopped": "This map was stopped. ", "failed": "This map failed. "}.get(result.status, "")
    missing = (
        f"It has no answer for {plural(result.unanswered, 'row')}: see `agent_error`." if result.unanswered else ""
    )
    return (ended + missing).strip()


def _unwritable(name: str | None, reason: Unwritable) -> Mark:
    return Mark(f"{code_span(name) if name else 'The result'} {reason}.")
