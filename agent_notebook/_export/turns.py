"""One use of the magic as cells: its prompt, the code that succeeded, its answer, and what `-o` bound."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from .._limits import one_line
from .._runs.conversation import Turn
from .._tools.catalog import tool_named
from .._tools.propose_cell import PROPOSE_CELL
from .._transcript import Call, Json, Text, Transcript, walk_calls
from .._undo.effects import effects_in
from .cells import Code, Data, Mark, Piece, Prose, call_outputs, named
from .data import assignment, conversion
from .literals import Unwritable, too_large
from .prose import code_span, fenced, inert, quoted
from .statements import Transform

_BROKE_OFF = ("failed", "stopped")


class Asked(NamedTuple):
    flags: Json
    prompt: str


@dataclass(frozen=True, eq=False)
class Use:
    cell_id: str | None
    execution: int
    asked: Asked
    turn: Turn | None  # None for a map
    value: Callable[[], Any]  # its result, as it was then
    works_here: bool  # its code ran in the notebook's own namespace
    is_cast: bool  # its result is a computed frame that a table schema gave its dtypes
    is_kept: bool  # its code assigned the name that -o gave, so nothing was bound
    is_running: bool = False  # a map that has no frame yet

    @property
    def stands(self) -> bool:
        return not (self.turn and self.turn.set_aside)


def prompt_cell(asked: Asked) -> Prose:
    over = f", for each row of {code_span(asked.flags['map'])}" if "map" in asked.flags else ""
    return Prose(f"**Prompt**{over}\n\n{quoted(asked.prompt)}")


class TurnWriter:
    def __init__(self, namespace: Mapping[str, Any], transform: Transform) -> None:
        self._namespace, self._transform = namespace, transform

    def pieces(self, use: Use, assigned_to: set[str]) -> Iterator[Piece]:
        """`assigned_to` are the names on the left of a line magic."""
        yield prompt_cell(use.asked)
        if use.turn and use.turn.transcript:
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
        flags, frame = use.asked.flags, use.value()
        if flags.get("tools", "none").strip().lower() != "none":
            yield Mark(f"What the rows did with their tools ({code_span(flags['tools'])}) is not done again.")
        names: list[str | None] = [flags["out"]] if "out" in flags else [*sorted(assigned_to)]
        for name in names or [None]:
            yield _too_large(name) if frame is None else self._data(name, frame, shown=True)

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
            yield Code(call.code.strip("\n"), call_outputs(call.outputs))
        elif call.code is not None and call.status in _BROKE_OFF:
            yield from self._broken_off(call, call.code)
        elif tool is PROPOSE_CELL and call.status == "done":
            yield Prose(inert(f"Proposed, and not run:\n\n{fenced(str(call.input.get('code')))}"))
        elif tool.may_change != "nothing" and tool.code(call.input) is None and _may_have_acted(call):
            what = code_span(f"{call.name}: {tool.gist(call.input)}")
            yield Mark(f"The agent's call {what} is not made again, so the code here must find its effects in place.")

    def _broken_off(self, call: Call, code: str) -> Iterator[Mark]:
        """A call that left no trace needs no mention."""
        try:
            effects = effects_in(self._transform(code), self._namespace)
        except SyntaxError:
            effects = []
        traces = [f"had changed {named(change.name for change in call.changes)}"] if call.changes else []
        if effects:
            traces.append(f"may have run {named(effects)}")
        if traces:
            ended = "failed" if call.status == "failed" else "was stopped"
            yield Mark(f"A call that {ended} is left out. By then it {', and '.join(traces)}.")

    def _ending(self, use: Use, transcript: Transcript) -> Iterator[Piece]:
        summary, flags = transcript.summary, use.asked.flags
        name = flags.get("out")
        if summary.stale:
            yield Mark("This turn rests on a record that no longer matched. Its code may give other results.")
        if summary.status != "done":
            reason = f" ({code_span(one_line(summary.failure.message, 100))})" if summary.failure else ""
            ended = {"running": "was still going", "stopped": "was stopped", "failed": f"failed{reason}"}
            yield Mark(f"This turn {ended[summary.status]}, so it has no result.")
            if name and flags.keys() & {"bg", "no_raise_error"} and summary.status != "running":
                yield Data(name, f"{name} = None")
        elif transcript.data and transcript.data.variable and use.works_here:
            yield from self._handed_over(use, transcript.data.variable)
        elif "schema" in flags:
            yield self._data(name, use.value(), shown=True)
        elif name and not use.is_kept:
            yield self._data(name, use.value(), shown=False)

    def _handed_over(self, use: Use, variable: str) -> Iterator[Piece]:
        name = use.asked.flags.get("out")
        if not variable.isidentifier():  # the model chose it
            yield self._data(name, use.value(), shown=True)
        elif name is None:
            yield Data(None, variable)
        elif not use.is_cast:
            yield Data(name, name if name == variable else f"{name} = {variable}\n{name}")
        else:
            source, is_same = conversion(name, variable, frame := use.value(), self._namespace)
            # Where -o took the variable's place, the trial cannot show what a model's validators did to its values.
            if is_same and (name != variable or ":" in use.asked.flags["schema"]):
                yield Data(name, f"{source}\n{name}")
            elif isinstance(data := self._data(name, frame, shown=True), Data):
                yield data
            else:
                yield Mark(f"{code_span(name)} gets the schema's dtypes, but none of its other checks or changes.")
                yield Data(name, f"{source}\n{name}")

    def _data(self, name: str | None, value: Any, *, shown: bool) -> Data | Mark:
        try:
            source = assignment(name, value, self._namespace)
        except Unwritable as reason:
            return _unwritable(name, reason)
        return Data(name, f"{source}\n{name}" if name and shown else source)


def _may_have_acted(call: Call) -> bool:
    """A failed write has changed nothing, where a failed command or function may have."""
    return call.status == "done" or (call.status in _BROKE_OFF and not tool_named(call.name).file_is_copied)


def _too_large(name: str | None) -> Mark:
    return _unwritable(name, too_large())


def _unwritable(name: str | None, reason: Unwritable) -> Mark:
    return Mark(f"{code_span(name) if name else 'The result'} {reason}.")
