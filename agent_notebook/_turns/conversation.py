"""The turns that the model remembers, and which cell each came from. Only `Conversation` changes a turn.

A turn is made when its run is asked for, and takes its place when the runs before it have ended. `reset` begins a new
chapter, and the model knows only the turns of the current one. Turns of earlier chapters are kept, so that a second Run
All finds every cell where it was. Turns are listed in the order in which they ran, and none is given one from below it.
"""

from __future__ import annotations

import asyncio
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .._core.limits import plural
from .._core.transcript import Json, Notice, Transcript
from .._records.folder import digest_of
from .._requests.lifecycle import Lifecycle
from .undo.journal import Journal

_ASKED_AGAIN = "it was asked again"


class Origin(NamedTuple):
    """What tells that a turn is being asked again, once the old one has left the conversation."""

    cell_id: str | None
    prompt: str

    def matches(self, other: Origin) -> bool:
        return self.prompt == other.prompt or (self.cell_id is not None and self.cell_id == other.cell_id)


@dataclass(frozen=True, eq=False)
class Turn:
    journal: Journal
    cell_id: str | None = None
    execution: int | None = None
    fresh: bool = False  # it asked to begin a new conversation
    rewinds: bool = True  # it replaces what its cell asked before
    replaces: Turn | None = None  # for a retry
    above: frozenset[str] = frozenset()  # the ids of the cells around its own
    below: frozenset[str] = frozenset()
    in_run_all: bool = False  # cells above it were run again just before
    transcript: Transcript | None = None
    follows: str | None = None  # the digest of the turns that it was given
    resets: int = 0  # how many came before it was asked for
    chapter: int = 0
    entries: list[Json] = field(default_factory=list)  # empty if the model is not to remember it
    digest: str = ""  # of this turn and all before it, answers included
    set_aside: bool = False
    stale: bool = False  # its record was kept in spite of a difference

    @property
    def origin(self) -> Origin:
        return Origin(self.cell_id, self.transcript.prompt if self.transcript else "")

    def is_earlier_attempt_at(self, turn: Turn) -> bool:
        if turn.replaces:
            return self is turn.replaces
        same_cell = turn.cell_id is not None and self.cell_id == turn.cell_id
        return turn.rewinds and same_cell and self.execution != turn.execution


class Conversation:
    """`on_rewind` is given the turns that a re-run or a retry sets aside."""

    def __init__(self, on_rewind: Callable[[list[Turn]], None]) -> None:
        self._on_rewind = on_rewind
        self._turns: list[Turn] = []
        self._one_at_a_time = asyncio.Lock()
        self._unfinished: dict[Turn, Lifecycle[Any]] = {}
        self._unfinished_lock = threading.RLock()
        self._resets = self._resets_applied = self._chapter = 0
        self._chapter_of_cell: dict[str | None, int] = {}

    def reset(self) -> None:
        self._resets += 1

    def enrol(self, turn: Turn, lifecycle: Lifecycle[Any]) -> None:
        """As a run is asked for. An attempt that it replaces is stopped, or it would have to wait for that."""
        self._announce(turn)
        _change(turn, transcript=lifecycle.transcript)
        with self._unfinished_lock:
            self._unfinished[turn] = lifecycle
        lifecycle.at_end(lambda: self._ended(turn))

    @asynccontextmanager
    async def place(self, turn: Turn, transcript: Transcript) -> AsyncIterator[list[Turn]]:
        """Wait for the turn's place and hold it. Gives the earlier turns that the model is to know."""
        if self._one_at_a_time.locked():
            transcript.set_activity("Waiting for the run before")
        async with self._one_at_a_time:
            self._make_room(turn, transcript)
            self._turns.append(turn)
            _change(turn, chapter=self._chapter)
            earlier = self.remembered(without_cells=turn.below)
            if left_out := len(set(self.remembered()) - set(earlier)):
                transcript.add(Notice(f"Not given to the model: {plural(left_out, 'turn')} from further down."))
            _change(turn, follows=_digest_of_all(earlier))
            yield earlier

    def settle(self, turn: Turn, entries: list[Json], digest: str) -> None:
        _change(turn, entries=entries, digest=digest)

    def mark_stale(self, turn: Turn) -> None:
        _change(turn, stale=True)

    async def vacate(self, stand_in: Turn, transcript: Transcript) -> bool:
        """For a cell that no longer takes a turn. False, with nothing set aside, while another cell's run goes on."""
        self._announce(stand_in)
        with self._unfinished_lock:
            others = [turn for turn, run in self._unfinished.items() if not turn.set_aside and not run.has_ended]
        if not others:
            async with self._one_at_a_time:
                self._make_room(stand_in, transcript)
        return not others

    def undoable(self) -> list[Turn]:
        return list(filter(_left_a_mark, self._turns))

    async def take_back(self, count: int) -> list[Turn]:
        """Drop the last turns. One that failed before it did anything does not count, and goes along."""
        async with self._one_at_a_time:
            marked = [at for at, turn in enumerate(self._turns) if _left_a_mark(turn)]
            at = marked[-count:][0] if marked else len(self._turns)
            self._turns, dropped = self._turns[:at], self._turns[at:]
        for gone in dropped:
            _set_aside(gone, "it was undone")
        return dropped

    def remembered(self, without_cells: frozenset[str] = frozenset()) -> list[Turn]:
        turns = [turn for turn in self._turns if turn.chapter == self._chapter and turn.cell_id not in without_cells]
        start = max((i for i, turn in enumerate(turns) if turn.fresh), default=0)
        return [turn for turn in turns[start:] if turn.entries]

    def _announce(self, turn: Turn) -> None:
        _change(turn, resets=self._resets)
        with self._unfinished_lock:
            for earlier, lifecycle in self._unfinished.items():
                if earlier.is_earlier_attempt_at(turn):
                    _set_aside(earlier, _ASKED_AGAIN)
                    lifecycle.stop()

    def _ended(self, turn: Turn) -> None:
        with self._unfinished_lock:
            del self._unfinished[turn]

    def _make_room(self, turn: Turn, transcript: Transcript) -> None:
        """Set aside the attempt that `turn` replaces, with all that followed it, and find the turn's chapter."""
        old = self._replaced_by(turn)
        if turn.resets > self._resets_applied:
            self._chapter = self._resets_applied = turn.resets
        elif old:
            self._chapter = old.chapter
        else:  # a cell that ran after a reset stays after it, even once its turn has been set aside
            self._chapter = max(self._chapter, self._chapter_of_cell.get(turn.cell_id, 0))
        if turn.cell_id:
            self._chapter_of_cell[turn.cell_id] = self._chapter
        if old:
            # A turn from a cell above was never given the old attempt, so it stands, whenever it ran.
            dropped = [later for later in self._turns[self._turns.index(old) :] if later.cell_id not in turn.above]
            for gone in dropped:
                self._turns.remove(gone)
                _set_aside(gone, _ASKED_AGAIN if gone is old else "an earlier turn was asked again")
            self._on_rewind(dropped)
            if sentence := _rewound(dropped):
                transcript.add(Notice(sentence))

    def _replaced_by(self, turn: Turn) -> Turn | None:
        if turn.replaces:
            old: Turn | None = turn.replaces
            while old and old not in self._turns:  # it was retried before it began
                _set_aside(old, _ASKED_AGAIN)
                old = old.replaces
            return old
        same_cell = [earlier for earlier in self._turns if earlier.cell_id == turn.cell_id]
        return same_cell[0] if same_cell and same_cell[-1].is_earlier_attempt_at(turn) else None


def _change(turn: Turn, **fields: Any) -> None:
    vars(turn).update(fields)


def _set_aside(turn: Turn, reason: str) -> None:
    _change(turn, set_aside=True)
    if turn.transcript:
        turn.transcript.mark_set_aside(reason)


def _digest_of_all(turns: list[Turn]) -> str | None:
    """A turn's digest covers those that it was given, which need not be the ones that come before it here."""
    digest = None
    for turn in turns:
        digest = turn.digest if turn.follows == digest else digest_of(digest, turn.digest)
    return digest


def _left_a_mark(turn: Turn) -> bool:
    return bool(turn.entries or turn.journal.steps or turn.journal.effects)


def _rewound(dropped: list[Turn]) -> str:
    known = [turn for turn in dropped if turn.entries]
    which = ["its earlier attempt"] if dropped[0] in known else []
    if later := len(known) - len(which):
        which.append(f"{later} later")
    return f"Rewound: {plural(len(known), 'turn')} set aside ({' and '.join(which)})." if known else ""
