"""Running the checks of a job's packed variants, and pausing the job if one fails. On the shared loop."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Protocol

from ..._core import shared_loop
from ..._core.errors import Failure
from ..._core.progress import Progress
from ..._core.transcript import Choice, Notice, Question, Transcript
from ..._requests.execute import Recorder
from ..._requests.lifecycle import Lifecycle
from ..._requests.request import Outcome, Request
from ..estimate import Sample
from ..job_lifecycle import JobLifecycle
from ..job_warnings import JobWarnings
from ..scheduler import Rules, Scheduler
from ..tasks import RowTask, RowVariant, Transports
from .check import Check
from .feed import settle
from .packs import Pack, ended

_FIX = "Use a smaller --pack, or none."


class InBatches(Protocol):
    def count_sent(self) -> int: ...

    async def check(self, check: Check, feed: CheckFeed) -> None: ...


@dataclass(frozen=True)
class Checking:
    job: JobLifecycle
    progress: Progress
    rules: Rules
    warnings: JobWarnings
    batches: InBatches | None = None  # only a map has them, so there is then one variant

    async def run(self, variants: Sequence[RowVariant], bulk: Callable[[], Sample]) -> None:
        """`bulk` samples the rest of the job, so that the question of cost comes before the check is paid for."""
        began, packed = time.monotonic(), [it for it in variants if it.asking.pack > 1 and not it.repeat]
        sent = await shared_loop.in_thread(self.batches.count_sent) if self.batches else 0
        checks = await shared_loop.in_thread(lambda: [Check(it, self.warnings.add, sent) for it in packed])
        try:
            await self._ask(checks[0], CheckFeed(checks, bulk), Transports(packed))
            for check in checks:
                await self._report(check, has_rows_left=_rows_left(check.variant, variants) > sent)
        except BaseException:
            (transports := Transports(packed)).withdraw()
            transports.close()
            raise
        self.job.transcript.discount_pause(self.progress, time.monotonic() - began)

    async def _ask(self, first: Check, feed: CheckFeed, transports: Transports) -> None:
        await shared_loop.in_thread(feed.prepare)
        transcript = self.job.transcript
        notice = Notice("First, some random rows are asked both packed and singly, as a check.")
        if is_announced := bool(feed.count_left()):
            transcript.add(notice)
        try:
            if self.batches:
                await self.batches.check(first, feed)
            if feed.count_left():
                await Scheduler(self.job, self.progress, feed, self.rules, _KeptOpen(transports.can_stop_rows)).run()
        finally:
            if is_announced:
                transcript.remove(notice)
            transcript.count_check(self.progress, transcript.spent_usd)

    async def _report(self, check: Check, *, has_rows_left: bool) -> None:
        notice, is_changed = await shared_loop.in_thread(check.report)
        if is_changed and has_rows_left and not check.variant.has_single_twin:
            choices = [Choice("stop", "Stop here"), Choice("go", "Go on packed")]
            answer = await self.job.questioner.ask(Question(f"{notice.text} Go on?", choices))
            if answer is None:
                raise Failure("output", f"{notice.text} Nobody could be asked whether to go on. {_FIX}")
            if answer.values != ("go",):
                self.job.transcript.add(replace(notice, text=f"{notice.text} {_FIX}"))
                raise Failure("stopped", "The job was stopped.")
        if notice.warning:
            self.warnings.add(notice.text)
        else:
            self.job.transcript.add(notice)


def _rows_left(variant: RowVariant, variants: Sequence[RowVariant]) -> int:
    return sum(it.answers.to_ask for it in variants if it.number == variant.number)


@dataclass
class _KeptOpen:
    """The engines outlive the check, since the job's own rows come next."""

    can_stop_rows: bool

    def withdraw(self) -> None: ...

    def close(self) -> None: ...


class CheckFeed:
    def __init__(self, checks: list[Check], bulk: Callable[[], Sample]) -> None:
        self._checks, self._bulk = {way: check for check in checks for way in check.answers}, bulk
        self.requests: list[Pack | RowTask] = []

    def prepare(self) -> None:
        self.requests = [task for check in dict.fromkeys(self._checks.values()) for task in check.tasks()]

    def count_left(self) -> int:
        return len(self.requests)

    def sample(self) -> Sample:
        yield from self._bulk()
        for task in self.requests:
            with suppress(Failure):  # a row that cannot be sent costs nothing
                yield replace(task.request(), row_count=0), 1

    def take_next(self) -> list[Pack | RowTask]:
        tasks, self.requests = self.requests, []
        return tasks

    def take_last(self) -> Pack | RowTask:
        return self.requests.pop()

    def request_for(self, task: Pack | RowTask) -> Request:
        return task.request()

    def begin(self, task: Pack | RowTask, row: Transcript) -> Recorder | None:
        return None if isinstance(task, Pack) else task.variant.answers.recorder(task.key, row)

    async def finish(self, task: Pack | RowTask, row: Lifecycle[Outcome]) -> list[Pack | RowTask]:
        if isinstance(task, RowTask):
            await self._keep(task, row)
            return []
        settled = await settle(task, row)
        for answered in settled.ended:
            await self._keep(*answered)
        for alone in (it for it in settled.again if isinstance(it, RowTask)):
            await self.left_out(alone, row.transcript)
        return [it for it in settled.again if isinstance(it, Pack)]

    async def left_out(self, task: RowTask, pack: Transcript) -> None:
        """The job would ask it singly, so it has no packed answer to compare."""
        unanswered = Transcript()
        unanswered.set_scripted(pack.summary.scripted)
        await self._keep(task, ended(task, unanswered, Failure("output", "Its pack had no answer for it.")))

    def row_of(self, task: Pack | RowTask) -> int:
        return task.row

    def label_of(self, row: int) -> str:
        return next(iter(self._checks)).prompts.source.label(row)

    async def _keep(self, task: RowTask, row: Lifecycle[Outcome]) -> None:
        check, store = self._checks[task.variant], task.variant.answers
        outcome = None if row.transcript.summary.substitute else row.result
        check.answers[task.variant][task.prompt.place] = check.values_of(outcome) if outcome else None
        if store.validity_changed(task.key, row.transcript):
            await shared_loop.in_thread(store.save_validity, task.key, row.transcript, task.last_reply)
