"""A comparison's `Collector`: each answer goes on the sheet with its score, or on to the judge."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from .._core import shared_loop
from .._core.errors import Failure
from .._core.progress import Board, JobTranscript, Progress
from .._core.transcript import Data, Text, Transcript
from .._output.render.safe import encodable
from .._records.row_log import RecordedRow, RowFacts
from .._requests.lifecycle import Lifecycle
from .._requests.request import Outcome
from .._rows.answers import FAULTS_OF_THE_MODEL, StoredAnswer, facts_of
from .._rows.tasks import RowTask, RowVariant
from .design import Design
from .judge import Judging
from .marking import Marker
from .sheet import FAILED, Cells, Sheet

_MOST_FAILURES = 20  # of a variant that has never replied


class Scoring:
    def __init__(
        self, design: Design, sheet: Sheet, marker: Marker, transcript: JobTranscript, progress: Progress, board: Board
    ) -> None:
        self._design, self._sheet, self._marker = design, sheet, marker
        self._transcript, self._progress, self._board = transcript, progress, board
        self._to_judge: list[Judging] = []
        self._replayed = self._replayed_and_scored = 0
        self._judgings_each = 1 if marker.judge else 0  # as the projection expects
        self._failures: Counter[int] = Counter()  # by variant
        self._have_replied: set[int] = set()
        self.invalid_reply = ""  # the latest
        # With the cache off: each variant's answers by row key, for the map that runs the leader.
        self.unrecorded: list[dict[str, RecordedRow]] = [{} for _ in design.variants]

    def prepare(self) -> Iterator[None]:
        if self._marker.judge:
            self._marker.judge.prepare()
        yield

    def take_stored(self, variant: RowVariant, place: int, stored: StoredAnswer) -> None:
        marked = self._marker.mark(self._cells(variant, place), stored.answer, stored.facts)
        self._replayed += len(variant.rows_at[place])
        self._replayed_and_scored += marked.done
        self._to_judge += marked.judgings
        self._have_replied.add(variant.number)
        if not self._design.has_frame:
            self._show(variant, _replayed(variant, stored.answer))

    def end_replay(self, to_ask: int) -> list[RowTask]:
        requests = to_ask * (1 + self._judgings_each) + len(self._to_judge)
        self._transcript.count_replayed(self._progress, self._replayed, requests, {})
        self._transcript.correct_counts(self._progress, done=self._replayed_and_scored - self._replayed)
        return [*sorted(self._to_judge, key=lambda judging: min(self._design.turns[it[2]] for it in judging.cells))]

    def begin(self, task: RowTask, row: Transcript) -> None:
        if not (self._design.has_frame or isinstance(task, Judging)):
            self._show(task.variant, row)

    async def finish(self, task: RowTask, row: Lifecycle[Outcome]) -> list[RowTask]:
        summary, facts, variant = row.transcript.summary, facts_of(row.transcript), task.variant
        answer = row.result or encodable(str(row.error))
        if summary.substitute:
            answer = f"{summary.substitute} answered in place of the chosen model."
        if isinstance(task, Judging):
            await shared_loop.in_thread(self._marker.mark_judged, task, answer, facts)
            self._count(task, len(task.cells), row.transcript, has_failed=isinstance(answer, str))
            return []
        cells, marker = self._cells(variant, task.prompt.place), self._marker
        self._sheet.note_asked(cells[2][0])
        if summary.substitute or (summary.failure and summary.failure.cause not in FAULTS_OF_THE_MODEL):
            self._fail(task, str(answer), facts, row.transcript)
            return []
        if summary.failure:
            self.invalid_reply = row.transcript.text or self.invalid_reply
        if variant.answers.mode == "off" and row.result and task.last_reply and not variant.repeat:
            kept = RecordedRow(variant.answers.answer_in(task.last_reply), facts, 0)
            self.unrecorded[variant.number][task.key] = kept
        if marker.is_quick:
            marked = marker.mark(cells, answer, facts)
        else:
            marked = await shared_loop.in_thread(marker.mark, cells, answer, facts)
        self._have_replied.add(variant.number)
        self._count(task, marked.done, row.transcript, judgings=len(marked.judgings))
        return [*marked.judgings]

    def _cells(self, variant: RowVariant, place: int) -> Cells:
        return variant.number, variant.repeat, sorted(variant.rows_at[place], key=self._design.turns.__getitem__)

    def _show(self, variant: RowVariant, answer: Transcript) -> None:
        self._transcript.show_answer(self._board, variant.number * self._design.repeats + variant.repeat, answer)

    def _fail(self, task: RowTask, reason: str, facts: RowFacts, row: Transcript) -> None:
        number, cells = task.variant.number, self._cells(task.variant, task.prompt.place)
        self._sheet.put(cells, FAILED, facts, error=reason)
        self._count(task, len(cells[2]), row, has_failed=True)
        cause = row.summary.failure.cause if row.summary.failure else "model"
        self._sheet.last_cause = cause
        self._failures[number] += cause != "input"
        # The others' successes would keep the job going, though no row could ever be compared.
        if self._failures[number] >= _MOST_FAILURES and number not in self._have_replied:
            raise Failure(cause, f"Every request for {self._design.variants[number].label} has failed. {reason}")

    def _count(
        self, task: RowTask, cells: int, row: Transcript, *, judgings: int = 0, has_failed: bool = False
    ) -> None:
        is_judging = isinstance(task, Judging)
        if has_failed:
            who = "the judge" if is_judging else self._design.variants[task.variant.number].label
            self._transcript.count_failed(
                self._progress, cells, {}, f"{self._design.source.label(task.row)}, {who}", row
            )
        else:
            self._transcript.count_done(self._progress, cells, {})
        if not is_judging and judgings != self._judgings_each:
            self._transcript.correct_counts(self._progress, to_ask=judgings - self._judgings_each)


def _replayed(variant: RowVariant, answer: Outcome | str) -> Transcript:
    transcript, schema = Transcript(), variant.asking.request.schema
    if isinstance(answer, Outcome):
        data = schema and Data(schema.column_types, valid=True, value=answer.plain, by_model=True)
        transcript.add(data or Text([answer.plain]))
    transcript.finish(Failure("output", answer) if isinstance(answer, str) else None)
    return transcript
