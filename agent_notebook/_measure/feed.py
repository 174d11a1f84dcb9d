"""A comparison's requests for the scheduler: row by row, and for each row every variant and repeat."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass

from .._core import shared_loop
from .._core.errors import Failure
from .._core.transcript import Board, Data, Progress, Text, Transcript
from .._output.render.safe import encodable
from .._records.row_log import RecordedRow, RowFacts
from .._requests.execute import Recorder
from .._requests.lifecycle import Lifecycle
from .._requests.request import Outcome, Request
from .._rows.breaker import OF_THE_ROWS
from .._rows.prompts import Prompt
from .._rows.row_records import facts_of, report_replay
from .._rows.source import CHUNK_ROWS
from .design import Design
from .engines import Engines
from .judge import Judging
from .lane import Contender, Lane, Replay
from .marking import Marker
from .sheet import FAILED, Cells, Sheet

_FAULTS_OF_THE_MODEL = ("output", "refusal", "limit")


@dataclass(frozen=True, eq=False)
class Asked:
    """One request to a variant."""

    lane: Lane
    prompt: Prompt

    @property
    def text(self) -> str:
        return self.prompt.text

    @property
    def has_media(self) -> bool:
        return self.prompt.has_media


@dataclass(frozen=True)
class Shown:
    transcript: Transcript
    progress: Progress
    board: Board


class ComparisonFeed:
    def __init__(
        self, design: Design, sheet: Sheet, lanes: list[Lane], marker: Marker, engines: Engines, shown: Shown
    ) -> None:
        self._design, self._sheet, self._lanes, self._marker, self._engines = design, sheet, lanes, marker, engines
        self._transcript, self._progress, self._board = shown.transcript, shown.progress, shown.board
        self._to_ask: deque[tuple[Lane, int]] = deque()
        self._to_judge: list[Judging] = []
        self._judgings_each = 1 if marker.judge else 0  # as the projection expects
        self._failures: Counter[int] = Counter()  # by variant
        self._have_replied: set[int] = set()

    def prepare(self) -> Iterator[None]:
        """Learn the rows, and mark what is already recorded. It pauses often, and is not for the shared loop."""
        for lane in self._lanes[:: self._design.repeats]:
            yield from lane.contender.prompts.scan()
        yield from self._marker.judge.prepare() if self._marker.judge else ()
        replay, replayed, done = Replay(), 0, 0
        for lane in self._lanes:
            for place, answer, facts in lane.replay(replay):
                marked = self._marker.mark(_cells(lane, place), answer, facts)
                replayed, done = replayed + len(lane.contender.rows_at[place]), done + marked.done
                self._to_judge += marked.judgings
                self._have_replied.add(lane.contender.number)
                if not self._design.has_frame:
                    self._transcript.show_answer(self._board, self._lanes.index(lane), _replayed(lane, answer))
                yield
        report_replay(
            self._transcript, self._lanes[0].request.settings.cache, old_rows=replay.old_rows, damaged=replay.damaged
        )
        wanted = ((lane, place) for lane in self._lanes for place in lane.to_ask)
        self._to_ask.extend(sorted(wanted, key=lambda it: it[0].contender.prompts.first_rows[it[1]]))
        self._to_judge.sort(key=lambda judging: judging.cells[0][2])
        requests = len(self._to_ask) * (1 + self._judgings_each) + len(self._to_judge)
        self._transcript.count_replayed(self._progress, replayed, requests, {})
        self._transcript.correct_counts(self._progress, done=done - replayed)

    def count_left(self) -> int:
        return len(self._to_ask) + len(self._to_judge)

    def take_next(self) -> list[Asked | Judging]:
        if self._to_judge:
            judgings, self._to_judge = self._to_judge, []
            return [*judgings]
        wanted = [self._to_ask.popleft() for _ in range(min(len(self._to_ask), CHUNK_ROWS))]
        contenders: dict[Contender, set[int]] = defaultdict(set)
        for lane, place in wanted:
            contenders[lane.contender].add(place)
        prompts = {
            (contender, prompt.place): prompt
            for contender, places in contenders.items()
            for prompt in contender.prompts.texts(sorted(places))
        }
        return [Asked(lane, prompts[lane.contender, place]) for lane, place in wanted]

    def take_last(self) -> Asked | Judging:
        if not self._to_ask:
            return self._to_judge.pop()
        lane, place = self._to_ask.pop()
        return Asked(lane, lane.contender.prompts.at(place))

    def request_for(self, task: Asked | Judging) -> Request:
        if isinstance(task, Asked):
            return task.lane.contender.prompts.request_for(task.prompt, task.lane.request)
        assert self._marker.judge
        return self._marker.judge.request_for(task)

    def begin(self, task: Asked | Judging, row: Transcript) -> Recorder | None:
        if isinstance(task, Judging):
            assert self._marker.judge
            return self._marker.judge.records.recorder(task.key, row)
        if not self._design.has_frame:
            self._transcript.show_answer(self._board, self._lanes.index(task.lane), row)
        return task.lane.records.recorder(task.prompt.key, row)

    async def finish(self, task: Asked | Judging, row: Lifecycle[Outcome]) -> list[Asked | Judging]:
        summary, facts = row.transcript.summary, facts_of(row.transcript)
        answer = row.result or encodable(str(row.error))
        if summary.substitute:
            answer = f"{summary.substitute} answered in place of the chosen model."
        if isinstance(task, Judging):
            await shared_loop.in_thread(self._marker.mark_judged, task, answer, facts)
            self._count(task, len(task.cells), row.transcript, has_failed=isinstance(answer, str))
            return []
        if summary.substitute or (summary.failure and summary.failure.cause not in _FAULTS_OF_THE_MODEL):
            self._fail(task, str(answer), facts, row.transcript)
            return []
        await self._keep(task, row)
        cells, marker = _cells(task.lane, task.prompt.place), self._marker
        if marker.is_quick:
            marked = marker.mark(cells, answer, facts)
        else:
            marked = await shared_loop.in_thread(marker.mark, cells, answer, facts)
        self._have_replied.add(task.lane.contender.number)
        self._count(task, marked.done, row.transcript, judgings=len(marked.judgings))
        return [*marked.judgings]

    def row_of(self, task: Asked | Judging) -> int:
        if isinstance(task, Judging):
            return task.cells[0][2]
        return task.lane.contender.prompts.first_rows[task.prompt.place]

    def label_of(self, row: int) -> str:
        return self._design.source.label(row)

    async def _keep(self, task: Asked, row: Lifecycle[Outcome]) -> None:
        lane, key, reply = task.lane, task.prompt.key, self._engines.last_replies.get(row)
        if lane.request.settings.cache == "off":
            if row.result and reply and not lane.repeat:
                answer = reply.structured if lane.request.schema else reply.text
                lane.unrecorded[key] = RecordedRow(answer, facts_of(row.transcript), 0)
        elif lane.needs_note(key, is_valid=row.result is not None):
            refused = reply.structured if reply and not reply.saw_secrets else None
            await shared_loop.in_thread(lane.note, key, row.transcript, refused)

    def _fail(self, task: Asked, reason: str, facts: RowFacts, row: Transcript) -> None:
        number, cells = task.lane.contender.number, _cells(task.lane, task.prompt.place)
        self._sheet.put(cells, FAILED, facts, error=reason)
        self._count(task, len(cells[2]), row, has_failed=True)
        cause = row.summary.failure.cause if row.summary.failure else "model"
        self._failures[number] += cause != "input"
        # The others' successes would keep the job going, though no row could ever be compared.
        if self._failures[number] >= OF_THE_ROWS and number not in self._have_replied:
            raise Failure(cause, f"Every request for {self._design.variants[number].label} has failed. {reason}")

    def _count(
        self, task: Asked | Judging, cells: int, row: Transcript, *, judgings: int = 0, has_failed: bool = False
    ) -> None:
        if has_failed:
            who = self._design.variants[task.lane.contender.number].label if isinstance(task, Asked) else "the judge"
            self._transcript.count_failed(self._progress, cells, {}, f"{self.label_of(self.row_of(task))}, {who}", row)
        else:
            self._transcript.count_done(self._progress, cells, {})
        if isinstance(task, Asked) and judgings != self._judgings_each:
            self._transcript.correct_counts(self._progress, to_ask=judgings - self._judgings_each)


def _cells(lane: Lane, place: int) -> Cells:
    return lane.contender.number, lane.repeat, lane.contender.rows_at[place]


def _replayed(lane: Lane, answer: Outcome | str) -> Transcript:
    transcript, schema = Transcript(), lane.request.schema
    if isinstance(answer, Outcome):
        data = schema and Data(schema.column_types, valid=True, value=answer.plain, by_model=True)
        transcript.add(data or Text([answer.plain]))
    transcript.finish(Failure("output", answer) if isinstance(answer, str) else None)
    return transcript
