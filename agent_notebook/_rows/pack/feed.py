"""A backlog as the scheduler sees it when some variants are packed."""

from __future__ import annotations

import copy
from collections import defaultdict, deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from ..._core import shared_loop
from ..._core.errors import Failure
from ..._core.transcript import Transcript
from ..._requests.execute import Recorder
from ..._requests.lifecycle import Lifecycle
from ..._requests.request import Outcome, Reply, Request
from ..backlog import Backlog
from ..estimate import Sample
from ..tasks import RowTask, RowVariant
from .packs import Pack, Settled, cut, most_rows, together

_ROWS_AT_A_TIME = 200
_SMALL_PACK, _FAILURES_TO_GIVE_UP = 3, 4
_SAMPLED_ROWS, _SAMPLED_MEDIA_ROWS = 200, 20


class PackFeed:
    """Each variant's rows go in groups, in the backlog's order. A group that proves too large is cut in its turn."""

    def __init__(self, backlog: Backlog, variants: Sequence[RowVariant]) -> None:
        """Off the shared loop."""
        self._backlog, self._variants = backlog, variants
        self._following = backlog.following()
        self._groups: deque[list[int]] = deque()
        sizes = [most_rows(variant) for variant in variants]
        filling: dict[int, list[int]] = {}
        for code in backlog.left_to_ask():
            number = code % len(variants)
            if number not in filling or len(filling[number]) == sizes[number]:
                filling[number] = []
                self._groups.append(filling[number])
            filling[number].append(code)
        self._settled: dict[Pack, Settled] = {}  # between a reply and its `finish`
        self._has_worked, self._small_failures = False, 0
        self.asked_again = 0  # rows that a pack's reply left without a sure and valid answer

    def count_left(self) -> int:
        return len(self._groups) + len(self._following)

    def sample(self) -> Sample:
        packed = [it.asking.request.settings for it in self._variants if it.asking.pack > 1]
        yield from (it for it in self._backlog.sample() if not any(it[0].settings is its for its in packed))
        by_variant: dict[RowVariant, list[list[int]]] = defaultdict(list)
        for group in self._groups:
            if (variant := self._variants[group[0] % len(self._variants)]).asking.pack > 1:
                by_variant[variant].append(group)
        for variant, groups in by_variant.items():
            rows = _SAMPLED_MEDIA_ROWS if variant.prompts.has_media else _SAMPLED_ROWS
            count = min(max(rows // len(groups[0]), 1), len(groups))
            chosen = [groups[len(groups) * (2 * at + 1) // (2 * count)] for at in range(count)]
            weight = sum(map(len, groups)) / sum(map(len, chosen))
            for task in (task for group in chosen for task in cut(self._backlog.tasks(group))):
                with suppress(Failure):  # a row that cannot be sent costs nothing
                    yield task.request(), weight

    def take_next(self) -> list[Pack | RowTask]:
        if self._following:
            following, self._following = self._following, []
            return [*following]
        groups, rows = [], 0
        while self._groups and rows < _ROWS_AT_A_TIME:
            groups.append(self._groups.popleft())
            rows += len(groups[-1])
        tasks = iter(self._backlog.tasks([code for group in groups for code in group]))
        return [together([next(tasks) for _ in group]) for group in groups]

    def take_last(self) -> Pack | RowTask:
        return together(self._backlog.tasks(self._groups.pop())) if self._groups else self._following.pop()

    def request_for(self, task: Pack | RowTask) -> Request:
        if isinstance(task, Pack) and self._is_hopeless:
            task.is_too_large = True
            raise Failure("input", "No pack has been answered.")
        return task.request()

    def begin(self, task: Pack | RowTask, row: Transcript) -> Recorder | None:
        if isinstance(task, Pack):
            return _PackRecorder(task, row, self._settled)
        recorder = self._backlog.begin(task, row)
        return _WithShare(task, row) if recorder and task.carried_usd else recorder

    async def finish(self, task: Pack | RowTask, row: Lifecycle[Outcome]) -> list[Pack | RowTask]:
        if isinstance(task, RowTask):
            if row.transcript.summary.cost_usd is not None:
                row.transcript.add_spent(task.carried_usd, {})  # the job has counted the row's own cost by now
            return [*await self._backlog.finish(task, row)]
        if settled := self._settled.pop(task, None):
            self.asked_again += len(settled.again)
        settled = settled or await settle(task, row)
        self._has_worked = self._has_worked or any(row.result for _, row in settled.ended)
        self._small_failures += len(task.tasks) <= _SMALL_PACK and not settled.ended
        following = settled.again
        if self._is_hopeless:
            following = [row for it in following for row in (it.tasks if isinstance(it, Pack) else [it])]
        for ended in settled.ended:
            following += await self._backlog.finish(*ended)
        return following

    def row_of(self, task: Pack | RowTask) -> int:
        return task.row

    def label_of(self, row: int) -> str:
        return self._backlog.label_of(row)

    @property
    def _is_hopeless(self) -> bool:
        """Where even the smallest packs fail, halving all the others would only cost more than single rows."""
        return not self._has_worked and self._small_failures >= _FAILURES_TO_GIVE_UP


async def settle(pack: Pack, asked: Lifecycle[Outcome]) -> Settled:
    """After the scheduler's last try."""
    summary = asked.transcript.summary
    reply = summary.failure or pack.last_reply
    if summary.substitute:  # the CLI changes model after a refusal, and one row must not take the others with it
        reply, asked.result = Failure("refusal", "Another model answered."), None
    assert reply
    return await shared_loop.in_thread(pack.settle, reply, asked.transcript)


@dataclass(frozen=True)
class _PackRecorder:
    """Settles a reply as it comes. One with no valid answer is a failure, or a job that only fails would never end."""

    pack: Pack
    asked: Transcript
    settled: dict[Pack, Settled]

    async def replay(self) -> None:
        """A pack has no record of its own."""

    def save(self, reply: Reply) -> None:
        if not self.asked.summary.substitute:
            settled = self.settled[self.pack] = self.pack.settle(reply, self.asked)
            if not settled.ended:
                raise Failure("output", "No answer in a pack was valid. Try a few rows without --pack to see why.")


@dataclass(frozen=True)
class _WithShare:
    """Records a row that was asked again by itself, at its own cost and its share of its packs'."""

    task: RowTask
    row: Transcript

    async def replay(self) -> None:
        """A row that has a record is never scheduled."""

    def save(self, reply: Reply) -> None:
        row = copy.copy(self.row)
        if (own := row.summary.cost_usd) is not None:
            row.summary = replace(row.summary, cost_usd=own + self.task.carried_usd)
        self.task.variant.answers.save(self.task.key, row, reply)
