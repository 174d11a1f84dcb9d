"""The tasks that a job has still to ask: row by row, and for each row every variant and repeat."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence, Set

from .._core import shared_loop
from .._core.errors import Failure
from .._core.transcript import Transcript
from .._requests.execute import Recorder
from .._requests.lifecycle import Lifecycle
from .._requests.request import Outcome, Request
from .answers import ReplayFlaws
from .estimate import Sample, sample_of
from .prompts import Prompts
from .source import CHUNK_ROWS
from .tasks import Collector, RowTask, RowVariant

_SCATTERED_TASKS = 100  # taken at a time, since each reads its own row


class Backlog:
    """The scheduler's `Feed`. A waiting task is only a number, place * variants + variant, to save memory.

    `turns` gives each row its place in the order of asking. Without it, they go in the frame's order.
    """

    def __init__(
        self, variants: list[RowVariant], collector: Collector, followers: Sequence[RowVariant], turns: Sequence[int]
    ) -> None:
        self._turns = turns
        self._variants, self._collector, self._followers = variants, collector, followers
        self._waiting: deque[int] = deque()
        self._following: list[RowTask] = []  # from answers that were replayed
        self._from_batches: set[int] = set()
        self.damaged = self.old_rows = 0
        self.first_failure: Failure | None = None

    def replay(self, in_batches: Set[str]) -> Iterator[None]:
        """Take what is recorded, unless a batch has a newer answer. It pauses often, and is not for the shared loop."""
        waiting, count = [], len(self._variants)
        for number, variant in enumerate(self._variants):
            prompts, flaws, found = variant.prompts, ReplayFlaws(), set()
            keys = prompts.places.keys() - in_batches if in_batches else prompts.places.keys()
            for key, stored in variant.answers.replay(keys, flaws, variant.request_under):
                found.add(place := prompts.places[key])
                self._collector.take_stored(variant, place, stored)
                yield
            self.damaged += flaws.damaged
            self.old_rows += sum(prompts.copies[prompts.places[key]] for key in flaws.old)
            variant.answers.to_ask = len(prompts.places) - len(found)
            waiting += [place * count + number for place in range(len(prompts.places)) if place not in found]
        if self._turns:
            waiting.sort(key=self._turn_of)
        self._waiting.extend(waiting)
        self._following = self._collector.end_replay(len(waiting))

    def left_to_ask(self) -> Sequence[int]:
        """With one variant, as in a batch, these are places."""
        if self._from_batches:
            self._waiting = deque(code for code in self._waiting if code not in self._from_batches)
            self._from_batches.clear()
        return self._waiting

    def following(self) -> list[RowTask]:
        """The tasks that are left besides those."""
        return [*self._following]

    def count_left(self) -> int:
        return len(self.left_to_ask()) + len(self._following)

    def sample(self) -> Sample:
        count, places = len(self._variants), defaultdict(list)
        for code in self._waiting:
            variant = self._variants[code % count]
            places[variant.prompts, variant.asking].append(code // count)
        for follower in self._followers:
            rows = [self._variants[code % count].prompts.first_rows[code // count] for code in self._waiting]
            rows += [task.row for task in self._following]
            places[follower.prompts, follower.asking] = [follower.prompts.place_of_row[row] for row in rows]
        for (prompts, asking), its in places.items():
            yield from sample_of(prompts, sorted(its), asking.request)

    def take_next(self) -> list[RowTask]:
        if self._following:
            following, self._following = self._following, []
            return following
        most = _SCATTERED_TASKS if self._turns else CHUNK_ROWS
        return self.tasks([self._waiting.popleft() for _ in range(min(len(self._waiting), most))])

    def take_last(self) -> RowTask:
        return self.tasks([self._waiting.pop()])[0] if self._waiting else self._following.pop()

    def request_for(self, task: RowTask) -> Request:
        return task.request()

    def begin(self, task: RowTask, row: Transcript) -> Recorder | None:
        self._collector.begin(task, row)
        return task.variant.answers.recorder(task.key, row)

    async def finish(self, task: RowTask, row: Lifecycle[Outcome]) -> list[RowTask]:
        self.first_failure = self.first_failure or row.transcript.summary.failure
        if task.variant.answers.validity_changed(task.key, row.transcript):
            await shared_loop.in_thread(task.variant.answers.save_validity, task.key, row.transcript, task.last_reply)
        return await self._collector.finish(task, row)

    async def finish_from_batch(self, task: RowTask, row: Lifecycle[Outcome]) -> None:
        """A batch leaves its tasks waiting here until they have an answer."""
        self._from_batches.add(task.prompt.place)
        await self.finish(task, row)

    def row_of(self, task: RowTask) -> int:
        return task.row

    def label_of(self, row: int) -> str:
        return self._variants[0].prompts.source.label(row)

    def _turn_of(self, code: int) -> int:
        """Rows that share a request are all answered when the first of them has its turn."""
        place, number = divmod(code, len(self._variants))
        return min(self._turns[row] for row in self._variants[number].rows_at[place])

    def tasks(self, codes: list[int]) -> list[RowTask]:
        count = len(self._variants)
        wanted = [(self._variants[code % count], code // count) for code in codes]
        places: dict[Prompts, set[int]] = defaultdict(set)
        for variant, place in wanted:
            places[variant.prompts].add(place)
        texts = {
            (prompts, it.place): it
            for prompts, its in places.items()
            for it in (map(prompts.at, its) if self._turns else prompts.texts(sorted(its)))
        }
        return [RowTask(variant, prompt := texts[variant.prompts, place], prompt.key) for variant, place in wanted]
