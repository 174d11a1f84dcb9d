"""How far a map or a comparison has come, and the transcript that holds that. No I/O."""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from typing import Any, Literal

from .search_state import SearchState
from .standings import Standings
from .transcript import Column, Image, JobPart, Json, Summary, Transcript

BATCH_ENGINE = "batch, half price"
FAILURES_SHOWN = 20
SUGGESTED_PACK = 25
ERROR_COLUMN = "agent_error"


@dataclass(frozen=True)
class Attached:
    """In a table, an input that holds files or images."""

    name: str
    whole: str  # what a copy of the table has: the path, where `name` is only its end
    thumbnails: tuple[Image, ...] = ()


@dataclass(frozen=True)
class ShownInputs:
    """The first rows of a map's input, as far as its table shows them. `notes` say what is left out."""

    columns: list[Column] = field(default_factory=list)
    rows: list[list[Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    taken: list[str] = field(default_factory=list)  # the names of all the input's columns
    lacks_thumbnails: bool = False  # later images have none


@dataclass(frozen=True)
class RequestPart:
    """One block of a request: a text, or else the `caption` of an image or a document."""

    section: str
    text: str = ""
    caption: str = ""
    image: Image | None = None  # a smaller copy


@dataclass(frozen=True)
class ShownRequest:
    variant: str
    parts: list[RequestPart]
    needs_cli: bool


@dataclass(frozen=True)
class ShownRow:
    """The row whose request the output shows. A comparison has one request for each variant."""

    label: str
    requests: list[ShownRequest]
    has_others: bool


@dataclass(frozen=True)
class BatchState:
    """The batches that a map is waiting for."""

    words: str
    can_cancel: bool


@dataclass(frozen=True, eq=False)
class Progress(JobPart):
    """How far a map has come. `total`, `done` and `failed` count rows; `to_ask` and `asked`, distinct prompts."""

    total: int
    full_length: int  # before any limit or sample
    columns: dict[str, str]
    has_tools: bool = False
    seed: int | None = None  # where the rows are a sample
    explodes: Literal["", "records", "values"] = ""  # what the items are, where each gets a row of the result
    unit: Literal["row", "answer"] = "row"  # a comparison counts answers, and its `to_ask` has the judge's requests
    extra_rows: int = 0  # that the result has, beyond one for each of the input's
    done: int = 0
    failed: int = 0
    replayed: int = 0
    to_ask: int = 0
    to_ask_later: int = 0  # beyond `to_ask`: rows that wait while a teacher, at another price, is asked
    asked: int = 0
    asking_since: float = 0.0
    check_usd: float = 0.0  # spent on checking packed answers, before the first row
    packing_saves: float = 0.0  # after a sample: the share of the whole frame's cost that `SUGGESTED_PACK` would save
    inputs: ShownInputs = field(default_factory=ShownInputs)
    shown_row: ShownRow | None = None
    # Of the rows in `inputs`, by position. It only grows, and a later entry replaces an earlier one.
    results: list[tuple[int, Json]] = field(default_factory=list)
    result_count: int = 0  # so that a copy of this knows which results go with its counts
    failures: list[tuple[str, Transcript]] = field(default_factory=list)  # with the row's label
    batch: BatchState | None = None
    left_in_batch: int = 0  # rows that the service still had when the map stopped waiting

    def projected(self, spent: float) -> float:
        return self.check_usd + (spent - self.check_usd) / self.asked * (self.to_ask + self.to_ask_later)


@dataclass(frozen=True, eq=False)
class Board(JobPart):
    """How a comparison stands. With no frame, each answer has a slot: its variant's number, and a title."""

    slots: list[tuple[int, str]]
    answers: dict[int, Transcript] = field(default_factory=dict)  # by slot
    standings: Standings | None = None
    search: SearchState | None = None  # where a prompt is being improved; the standings are then the held-out rows'


class JobTranscript(Transcript):
    def __init__(self, prompt: str, progress: Progress, board: Board | None = None) -> None:
        super().__init__(prompt)
        self.progress, self.board = progress, board

    def add_row(self, row: Summary) -> None:
        """Count what one of a job's rows took."""
        with self.lock:
            self._spent += row.cost_usd or 0.0
            unpriced = self.summary.unpriced + (row.cost_usd is None and (row.status == "done" or bool(row.usage)))
            saved = self.summary.saved_usd + row.saved_usd
            self._set(self.summary, cost_usd=self._spent, saved_usd=saved, unpriced=unpriced)
            self.set_engine(row.engine or self.summary.engine)

    # A map's progress

    def show_inputs(self, progress: Progress, inputs: ShownInputs) -> None:
        with self.lock:
            if self.summary.status == "running":  # a thumbnail may be ready only after the end
                self._set(progress, inputs=inputs)

    def show_requests(self, row: ShownRow) -> None:
        with self.lock:
            if self.summary.status == "running":
                self._set(self.progress, shown_row=row)

    def show_batch(self, progress: Progress, batch: BatchState | None) -> None:
        if batch != progress.batch:
            self._set(progress, batch=batch)

    def leave_batch(self, progress: Progress, rows: int) -> None:
        self._set(progress, batch=None, left_in_batch=rows)

    def count_replayed(self, progress: Progress, rows: int, to_ask: int, shown: dict[int, Json]) -> None:
        """It adds to the counts, since several jobs may share them."""
        with self.lock:
            counts = {"done": progress.done + rows, "replayed": progress.replayed + rows}
            since = progress.asking_since if progress.asked else time.monotonic()
            self._count(progress, shown, to_ask=progress.to_ask + to_ask, asking_since=since, **counts)

    def count_done(self, progress: Progress, copies: int, shown: dict[int, Json]) -> None:
        with self.lock:
            self._count(progress, shown, done=progress.done + copies, asked=progress.asked + 1)

    def count_failed(
        self, progress: Progress, copies: int, shown: dict[int, Json], label: str, row: Transcript
    ) -> None:
        with self.lock:
            failures = [*progress.failures, (label, row)][:FAILURES_SHOWN]
            self._count(progress, shown, failed=progress.failed + copies, asked=progress.asked + 1, failures=failures)

    def count_check(self, progress: Progress, cost_usd: float) -> None:
        self._set(progress, check_usd=cost_usd)

    def suggest_packing(self, progress: Progress, share_saved: float) -> None:
        self._set(progress, packing_saves=share_saved)

    def count_extra_rows(self, progress: Progress, rows: int) -> None:
        with self.lock:
            self._set(progress, extra_rows=progress.extra_rows + rows)

    def recount_as_failed(self, progress: Progress, rows: int, shown: dict[int, Json]) -> None:
        with self.lock:
            self._count(progress, shown, done=progress.done - rows, failed=progress.failed + rows)

    def _count(self, progress: Progress, shown: dict[int, Json], **counts: Any) -> None:
        with self.lock:
            progress.results.extend(shown.items())
            self._set(progress, result_count=len(progress.results), **counts)

    def discount_pause(self, progress: Progress, seconds: float) -> None:
        """Time spent waiting for the user is left out of the rate."""
        self._set(progress, asking_since=progress.asking_since + seconds)

    # A comparison's

    def correct_counts(self, progress: Progress, *, done: int = 0, to_ask: int = 0) -> None:
        with self.lock:
            self._set(progress, done=progress.done + done, to_ask=progress.to_ask + to_ask)

    def show_standings(self, board: Board, standings: Standings) -> None:
        self._set(board, standings=standings)

    def expect_answers(self, total: int, to_ask_later: int) -> None:
        self._set(self.progress, total=total, full_length=total, to_ask_later=to_ask_later)

    def show_search(self, board: Board, search: SearchState) -> None:
        self._set(board, search=search)

    def show_answer(self, board: Board, slot: int, answer: Transcript) -> None:
        with self.lock:
            self._set(board, answers=board.answers | {slot: answer})


def item_rows(result: Json, *, has_fields: bool) -> list[Json]:
    """What an exploded map makes of one result. A failed row, and one with no items, are still one row."""
    if ERROR_COLUMN in result:
        return [result]
    return [item if has_fields else {"answer": item} for item in result["answer"] or ()] or [{}]
