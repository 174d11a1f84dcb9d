"""Which of a job's requests goes next, and when to slow down, ask or stop. Runs on the shared loop."""

from __future__ import annotations

import asyncio
import random
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, Protocol, TypeVar

from .._core import shared_loop
from .._core.errors import Failure
from .._core.limits import first_few, plural
from .._core.progress import Progress
from .._core.transcript import STALLED, Notice, Summary, Transcript
from .._requests.execute import Engine, Recorder, execute
from .._requests.lifecycle import Lifecycle
from .._requests.request import Outcome, Reply, Request
from .breaker import FAILS_EVERY_ROW, PROBES, Breaker
from .estimate import Sample
from .job_lifecycle import JobLifecycle
from .lanes import Lanes
from .pace import Pace
from .retries import Retries
from .spending import Account, Hold, Spending
from .stall import StallWatch
from .width import START

_ROWS_NAMED = 10
_FAILURES_TO_NARROW = 3  # in a row
_LAST_ROWS_SECONDS = 0.7  # how long a stopped job waits for rows that it cannot stop


class Stoppable(Protocol):
    can_stop_rows: bool  # if not, a row that has begun is left to finish, and is still recorded when it does

    def withdraw(self) -> None:
        """Take back the rows that have not begun, and begin no more."""

    def close(self) -> None: ...


class RowEngine(Engine, Stoppable, Protocol):
    """A transport that takes rows one by one."""


class Task(Engine, Protocol):
    """One request that is to be made, and the way to make it."""

    @property
    def text(self) -> str: ...

    @property
    def has_media(self) -> bool: ...

    def __hash__(self) -> int: ...


T = TypeVar("T", bound=Task)


class Feed(Protocol[T]):
    """Where a job's tasks come from, and where what became of them goes."""

    def count_left(self) -> int: ...

    def sample(self) -> Sample:
        """Of the requests that are left, for the estimate. Called off the shared loop."""

    def take_next(self) -> list[T]:
        """One or more. This and `take_last` are called off the shared loop."""

    def take_last(self) -> T: ...

    def request_for(self, task: T) -> Request:
        """Called off the shared loop if the task has media. It may raise `Failure`."""

    def begin(self, task: T, row: Transcript) -> Recorder | None:
        """For each try."""

    async def finish(self, task: T, row: Lifecycle[Outcome]) -> list[T]:
        """After the last try. It returns the tasks that follow from this one, or raises `Failure` to end the job."""

    def row_of(self, task: T) -> int: ...

    def label_of(self, row: int) -> str: ...


@dataclass(frozen=True)
class Rules:
    concurrency: int | None  # None: the job finds its own
    spending: Spending
    cache: str
    marks_scripted: bool = True  # one scripted row marks the whole job so


@dataclass(frozen=True)
class _Watched:
    watched_ask: Callable[[Request, Lifecycle[Any]], Awaitable[Reply]]

    async def ask(self, request: Request, lifecycle: Lifecycle[Any]) -> Reply:
        return await self.watched_ask(request, lifecycle)


class Scheduler(Generic[T]):
    def __init__(
        self,
        job: JobLifecycle,
        progress: Progress,
        feed: Feed[T],
        rules: Rules,
        engine: Stoppable,
    ) -> None:
        self._job, self._transcript, self._progress = job, job.transcript, progress
        self._feed, self._rules, self._engine = feed, rules, engine
        self._one_landed = asyncio.Event()
        self._lanes = Lanes(rules.concurrency, self._one_landed.set)
        self._pace = Pace(self._lanes.width)
        self._queue: deque[T] = deque()
        self._unread = feed.count_left()  # tasks that have not been in the queue yet
        self._retries = Retries(self._pace)
        self._resting: dict[T, asyncio.TimerHandle] = {}  # rows that wait for another try, while the others go on
        self._stall: StallWatch[T] = StallWatch()
        self._flying: set[asyncio.Task[None]] = set()
        self._asking: set[Lifecycle[Any]] = set()  # the rows whose reply has not come yet
        self._breaker = Breaker()
        self._wants_probes = False
        self._probes: set[T] = set()  # those that have not failed yet
        self._substituted: dict[str, list[int]] = {}  # rows, by the model that stood in
        self._fatal: Failure | None = None
        self._account = Account(rules.spending, job, progress)

    async def run(self) -> None:
        ticking = asyncio.create_task(self._wake_every_second())
        try:
            await self._account.open(self._feed.sample)
            await self._send_all()
        finally:
            ticking.cancel()
            self._account.close()
            await self._wind_down()
            self._say_who_answered()
        if self._fatal:
            raise self._with_advice(self._fatal)

    async def _ask(self, task: T, request: Request, lifecycle: Lifecycle[Any]) -> Reply:
        """The task's `ask`, watched, so that a stop never costs a reply that has been paid for."""
        self._account.check_sendable(request)
        self._asking.add(lifecycle)
        try:
            if request.correction:  # a first try has had its turn
                while pause := self._pace.seconds_to_wait:
                    await asyncio.sleep(pause)
                self._pace.sending()
            hold, paid = await self._hold(request), lifecycle.transcript.spent_usd
            try:
                async with self._lanes.turn(request, lifecycle.transcript):
                    return await self._ask_timed(task, request, lifecycle)
            finally:
                self._account.settle(hold, lifecycle.transcript.spent_usd - paid)
        finally:
            self._asking.remove(lifecycle)

    async def _ask_timed(self, task: T, request: Request, lifecycle: Lifecycle[Any]) -> Reply:
        lifecycle.transcript.start_timing()
        self._stall.began(task)
        try:
            return await task.ask(request, lifecycle)
        finally:
            self._stall.ended(task)
            lifecycle.transcript.stop_timing()

    def _is_full(self) -> bool:
        """A job that finds its own width keeps it small where a stop or a question may be near."""
        self._pace.allow(self._lanes.width)
        if self._lanes.waiting or len(self._flying) >= self._pace.in_flight:
            return True
        if self._rules.concurrency or len(self._flying) < START:
            return False
        is_failing = self._breaker.streak >= _FAILURES_TO_NARROW
        return is_failing or len(self._flying) + 1 > self._account.rows_within_allowance()

    async def _send_all(self) -> None:
        while self._flying or self._has_more() or (self._resting and not self._fatal):
            pause = self._pace.seconds_to_wait
            self._transcript.set_activity(self._activity())
            if not self._has_more() or self._is_full():
                if self._fatal:
                    self._account.close()
                    self._lanes.close()
                    self._engine.withdraw()
                self._one_landed.clear()
                await self._one_landed.wait()
            elif pause:
                await asyncio.sleep(pause)
            elif self._wants_probes:
                await self._queue_probes()
            elif not self._queue:
                batch = await shared_loop.in_thread(self._feed.take_next)
                self._queue.extend(batch)
                self._unread -= len(batch)
            elif await self._may_spend():
                self._pace.sending()
                found = None if self._retries.is_overloaded else self._pace.allowed_rate
                self._transcript.set_allowed_rate(self._lanes.allowed_rate or found)
                self._flying.add(flight := asyncio.create_task(self._do_row(self._queue.popleft())))
                flight.add_done_callback(self._landed)

    async def _wake_every_second(self) -> None:
        """A stall brings no event of its own."""
        while True:
            await asyncio.sleep(1)
            self._transcript.set_in_flight(self._lanes.in_flight)
            self._one_landed.set()

    def _activity(self) -> str:
        if overdue := self._stall.overdue():
            task, seconds = overdue
            return f"{STALLED}: no answer for row {self._feed.label_of(self._feed.row_of(task))} in {seconds:.0f} s"
        if self._pace.is_slowed:
            return f"{'The service is overloaded' if self._retries.is_overloaded else 'Rate limited'}, going slower"
        if self._lanes.has_long_wait:
            return "Waiting for the rate limit"
        if self._resting and not self._flying and not self._has_more():
            return f"Waiting to try {plural(len(self._resting), 'row')} again"
        return "Running"

    def _has_more(self) -> bool:
        return not self._fatal and bool(self._queue or self._unread)

    def _landed(self, flight: asyncio.Task[None]) -> None:
        self._flying.remove(flight)
        self._one_landed.set()
        if not flight.cancelled() and (error := flight.exception()):
            self._fatal = Failure("process", f"The job failed ({type(error).__name__}: {error}). Run it again.")

    async def _may_spend(self) -> bool:
        try:
            if paused := await self._account.confirm():
                self._pace.discount_pause(paused)
        except Failure as refusal:
            self._fatal = self._fatal or refusal
        return self._fatal is None

    async def _hold(self, request: Request) -> Hold | None:
        """A row that the budget has no room for has not failed: the job ends, and the row is not run."""
        try:
            return await self._account.hold(request)
        except Failure as refusal:
            self._fatal = self._fatal or refusal
            raise Failure("stopped", refusal.message) from None

    async def _do_row(self, task: T) -> None:
        row: Lifecycle[Outcome] = Lifecycle(Transcript(task.text), self._job.host, may_ask=False)
        await row.drive(lambda: self._execute(task, row))
        self._account_for(row.transcript.summary)
        failure = row.transcript.summary.failure
        if failure and failure.cause in (*FAILS_EVERY_ROW, "stopped"):
            self._fatal = self._fatal or failure
            return
        if (wait := self._retries.seconds_until_next_try(task, failure)) is not None:
            if failure:
                self._probe_failed(task, failure)
            return self._try_again(task, wait)
        try:
            self._queue.extendleft(await self._feed.finish(task, row))
        except Failure as fatal:
            self._fatal = self._fatal or fatal
        if row.result and (model := row.transcript.summary.substitute):
            self._substituted.setdefault(model, []).append(self._feed.row_of(task))
        self._weigh(task, failure)

    def _try_again(self, task: T, wait: float) -> None:
        if wait:
            self._resting[task] = asyncio.get_running_loop().call_later(wait, self._try_again, task, 0)
        else:
            self._resting.pop(task, None)
            self._queue.appendleft(task)
            self._one_landed.set()

    async def _execute(self, task: T, row: Lifecycle[Outcome]) -> Outcome:
        request_for = self._feed.request_for
        request = await shared_loop.in_thread(request_for, task) if task.has_media else request_for(task)
        return await execute(request, row, _Watched(partial(self._ask, task)), self._feed.begin(task, row.transcript))

    def _account_for(self, row: Summary) -> None:
        self._transcript.add_row(row)
        if row.scripted and self._rules.marks_scripted:
            self._transcript.set_scripted(True)

    def _weigh(self, task: T, failure: Failure | None) -> None:
        is_in_doubt = self._breaker.is_in_doubt(failure, len(self._queue) + self._unread)
        if failure is None:
            self._pace.succeeded()
            self._probes.clear()
            self._wants_probes = False
        elif self._probes:
            self._probe_failed(task, failure)
        elif is_in_doubt:
            self._wants_probes = True

    def _probe_failed(self, task: T, failure: Failure) -> None:
        is_last = self._probes == {task}
        self._probes.discard(task)
        if is_last and failure.cause != "input":
            why = f"{self._breaker.streak} rows in a row failed, some of them from elsewhere in the frame."
            self._fatal = self._fatal or Failure(failure.cause, f"{why} {failure.message}")

    async def _queue_probes(self) -> None:
        """Rows that were never asked lie at the end. Some probes are random, so that bad rows there bar no resume."""
        probes: list[T] = []
        while len(probes) < PROBES and (self._queue or self._unread):
            if self._queue and len(probes) % 2:
                probes.append(self._queue[at := random.Random().randrange(len(self._queue))])
                del self._queue[at]
            elif self._unread:
                probes.append(await shared_loop.in_thread(self._feed.take_last))
                self._unread -= 1
            else:
                probes.append(self._queue.pop())
        self._queue.extendleft(reversed(probes))
        if self._wants_probes:  # unless a row has succeeded meanwhile
            self._wants_probes, self._probes = False, set(probes)

    def _say_who_answered(self) -> None:
        for model, rows in self._substituted.items():
            listed = ("row " if len(rows) == 1 else "rows ") + first_few(sorted(rows), _ROWS_NAMED, self._feed.label_of)
            text = f"{model} answered {plural(len(rows), 'prompt')} in place of the chosen model ({listed})."
            self._transcript.add(Notice(f"{text} Such answers are not recorded.", warning=True))

    def _with_advice(self, failure: Failure) -> Failure:
        if failure.cause == "stopped" or not self._progress.done:
            return failure
        advice = "The rows done so far are recorded: run it again to resume."
        if self._rules.cache == "refresh":
            advice = "The rows done so far are recorded: to finish the refresh, run it with --cache update."
        elif self._rules.cache == "off":
            advice = "The rows done so far are in the error's frame; with the cache on, a re-run would resume."
        return Failure(failure.cause, f"{failure.message} {advice}")

    async def _wind_down(self) -> None:
        self._engine.withdraw()
        while self._flying and self._engine.can_stop_rows:
            for row in self._asking:
                row.stop()
            await asyncio.wait(self._flying, timeout=0.1)
        for timer in self._resting.values():
            timer.cancel()
        if self._flying:
            await asyncio.wait(self._flying, timeout=_LAST_ROWS_SECONDS)
        self._engine.close()
