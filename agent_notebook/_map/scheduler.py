"""One map from start to end: which row goes next, and when to slow down, ask or stop. Runs on the shared loop."""

from __future__ import annotations

import asyncio
import time
import uuid
from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from dataclasses import dataclass
from weakref import WeakSet

from .. import _shared_loop as shared_loop
from .._errors import Failure
from .._limits import PROMPT_CHARS, one_line, plural
from .._render.parts import dollars
from .._runs.lifecycle import Lifecycle
from .._transcript import Choice, Progress, Question
from .pace import Pace
from .pool import Pool, RowResult
from .remote import RemoteRows
from .results import Results

_FAILS_EVERY_ROW = ("credentials", "model", "endpoint", "startup")
_TRIES = {"rate_limit": 5, "process": 2}
_HOPELESS_AFTER = {"rate_limit": 3, "refusal": float("inf")}  # failures in a row
_HOPELESS_AT_START = 20
_ROWS_TO_PROJECT = 3


@dataclass(frozen=True)
class Rules:
    concurrency: int
    budget_usd: float | None
    confirm_usd: float | None
    records_only: bool


class Scheduler:
    def __init__(
        self,
        lifecycle: Lifecycle,
        progress: Progress,
        prompts: Callable[[], Iterator[str]],
        results: Results,
        rules: Rules,
        asker: Pool | tuple[Executor, RemoteRows],
    ) -> None:
        self._lifecycle, self._transcript, self._progress = lifecycle, lifecycle.transcript, progress
        self._prompts, self._results, self._rules, self._asker = prompts, results, rules, asker
        self._pace = Pace(rules.concurrency)
        self._again: deque[tuple[int, str]] = deque()
        self._tries: Counter[int] = Counter()
        self._flying: set[asyncio.Task[None]] = set()
        self._submitted: WeakSet[Future[RowResult]] = WeakSet()
        self._streak: tuple[str, int] = ("", 0)
        self._fatal: Failure | None = None
        self._confirmed = rules.budget_usd is not None or rules.confirm_usd is None

    async def run(self) -> None:
        await shared_loop.in_thread(self._results.prepare, self._prompts())
        if self._rules.records_only and self._progress.to_ask:
            missing = plural(self._progress.total - self._progress.done, "row")
            raise Failure("replay", f'There is no record for {missing}. The cache mode is "only"; use --cache auto.')
        try:
            if self._progress.to_ask:
                await self._send_all()
        finally:
            await self._wind_down()
        if self._fatal:
            raise self._fatal

    async def _send_all(self) -> None:
        waiting = iter(self._results.to_ask(self._prompts()))
        upcoming = next(waiting, None)
        while self._flying or (not self._fatal and (upcoming or self._again)):
            pause = self._pace.seconds_to_wait
            slowed = pause or self._pace.in_flight < self._rules.concurrency
            self._transcript.set_activity("Rate limited, going slower" if slowed else "Running")
            if self._fatal or not (upcoming or self._again) or len(self._flying) >= self._pace.in_flight:
                if self._fatal:
                    self._withdraw()
                await asyncio.wait(self._flying, return_when=asyncio.FIRST_COMPLETED)
            elif pause:
                await asyncio.sleep(pause)
            elif await self._may_spend():
                if self._again:
                    row = self._again.popleft()
                elif upcoming:
                    row, upcoming = upcoming, next(waiting, None)
                self._flying.add(task := asyncio.create_task(self._do_row(*row)))
                task.add_done_callback(self._landed)

    def _landed(self, task: asyncio.Task[None]) -> None:
        self._flying.remove(task)
        if not task.cancelled() and (error := task.exception()):
            self._fatal = Failure("process", f"The map failed ({type(error).__name__}: {error}). Run it again.")

    async def _may_spend(self) -> bool:
        spent, rules, progress = self._transcript.summary.cost_usd or 0.0, self._rules, self._progress
        if rules.budget_usd is not None and spent >= rules.budget_usd:
            self._fatal = Failure("limit", f"The budget of ${rules.budget_usd} is spent. Raise --max-budget-usd.")
        elif not self._confirmed and progress.asked >= _ROWS_TO_PROJECT:
            projected = progress.projected(spent)
            if projected > (rules.confirm_usd or 0):
                self._confirmed = True
                title = f"This job is projected to cost about {dollars(projected)}. Go on?"
                paused = time.monotonic()
                answer = await self._lifecycle.questioner.ask(
                    Question(title, [Choice("go", "Go on"), Choice("stop", "Stop here")])
                )
                self._transcript.discount_pause(progress, time.monotonic() - paused)
                if answer and answer.values == ("stop",):
                    self._fatal = Failure("stopped", "The job was stopped.")
        return self._fatal is None

    async def _do_row(self, number: int, prompt: str) -> None:
        result = await self._ask(prompt)
        summary, failure = self._transcript.summary, result.summary.failure
        cost = (summary.cost_usd or 0.0) + (result.summary.cost_usd or 0.0)
        scripted = summary.scripted or result.summary.scripted
        self._transcript.set_spent(cost, {})
        self._transcript.set_model(result.summary.model)
        self._transcript.set_scripted(scripted)
        if failure and failure.cause in (*_FAILS_EVERY_ROW, "stopped"):
            self._fatal = self._fatal or failure
            return
        if failure and failure.cause in _TRIES:
            if failure.cause == "rate_limit":
                self._pace.rate_limited()
            self._tries[number] += 1
            if self._tries[number] < _TRIES[failure.cause]:
                return self._again.append((number, prompt))
        self._judge(self._results.settle(number, prompt, result))

    def _judge(self, failure: Failure | None) -> None:
        """Stop a job in which every row fails in the same way."""
        if failure is None:
            self._streak = "", 0
            return self._pace.succeeded()
        count = self._streak[1] + 1 if self._streak[0] == failure.message else 1
        self._streak = failure.message, count
        limit = _HOPELESS_AFTER.get(failure.cause, float("inf") if self._progress.done else _HOPELESS_AT_START)
        if count >= limit and self._progress.asked + len(self._flying) <= self._progress.to_ask:
            self._fatal = self._fatal or Failure(failure.cause, f"{count} rows in a row failed. {failure.message}")

    async def _ask(self, prompt: str) -> RowResult:
        if not prompt.strip() or len(prompt) > PROMPT_CHARS:
            message = f"This row's prompt is empty, or over {PROMPT_CHARS:,} characters. Mend the row."
            return RowResult.failed(Failure("refusal", message))
        if isinstance(self._asker, Pool):
            return await self._asker.ask(prompt)
        executor, order = self._asker
        future = None
        try:
            future = await shared_loop.in_thread(executor.submit, order.ask, prompt, uuid.uuid4().hex)
            self._submitted.add(future)
            if self._fatal:
                future.cancel()
            return await asyncio.wrap_future(future)
        except Exception as error:
            if "pickle" in repr(error).lower() or "serialize" in str(error):
                message = (
                    f"The options cannot be sent to a worker ({one_line(str(error), 200)}). Use top-level functions."
                )
                return RowResult.failed(Failure("startup", message))
            broken = future is None or isinstance(error, BrokenExecutor)
            message = f"The executor failed ({type(error).__name__}: {one_line(str(error), 200)}). Check its workers."
            return RowResult.failed(Failure("startup" if broken else "process", message))

    async def _wind_down(self) -> None:
        """A worker's row cannot be interrupted. It is left to finish, and is still recorded when it does."""
        while isinstance(self._asker, Pool) and self._flying:
            for row in self._asker.busy:
                row.stop()
            await asyncio.wait(self._flying, timeout=0.1)
        if isinstance(self._asker, Pool):
            self._asker.close()
        elif self._flying:
            self._fatal = self._fatal or Failure("stopped", "The job was stopped.")
            self._withdraw()
            await asyncio.wait(self._flying, timeout=0.7)

    def _withdraw(self) -> None:
        """Take back the rows that an executor has not begun."""
        for future in list(self._submitted):
            future.cancel()
