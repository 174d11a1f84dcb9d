"""Which of a map's requests goes next, and when to slow down, ask or stop. Runs on the shared loop."""

from __future__ import annotations

import asyncio
import time
from collections import Counter, deque
from dataclasses import dataclass, replace
from typing import Any, Protocol

from .. import _shared_loop as shared_loop
from .._errors import Failure
from .._limits import PROMPT_CHARS
from .._render.parts import dollars
from .._runs.execute import Engine, execute
from .._runs.lifecycle import Lifecycle
from .._runs.request import Outcome, Reply, Request
from .._transcript import Choice, Progress, Question, Summary, Transcript
from .pace import Pace
from .prompts import Prompt
from .results import Results

_FAILS_EVERY_ROW = ("credentials", "model", "endpoint", "startup")
_TRIES = {"rate_limit": 5, "process": 2}
_HOPELESS_AFTER = {"rate_limit": 3, "refusal": float("inf")}  # failures in a row
_HOPELESS_AT_START = 20
_ROWS_TO_PROJECT = 3
_LAST_ROWS_SECONDS = 0.7  # how long a stopped job waits for rows that it cannot stop


class RowEngine(Engine, Protocol):
    can_stop_rows: bool  # if not, a row that has begun is left to finish, and is still recorded when it does

    def withdraw(self) -> None:
        """Take back the rows that have not begun, and begin no more."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class Rules:
    concurrency: int
    budget_usd: float | None
    confirm_usd: float | None


class Scheduler:
    """`request` is what the rows have in common: each is asked with its own prompt in it."""

    def __init__(
        self,
        job: Lifecycle[None],
        progress: Progress,
        request: Request,
        results: Results,
        rules: Rules,
        engine: RowEngine,
    ) -> None:
        self._job, self._transcript, self._progress = job, job.transcript, progress
        self._request, self._results, self._rules, self._engine = request, results, rules, engine
        self._pace = Pace(rules.concurrency)
        self._batches = results.batches_to_ask()
        self._queue: deque[Prompt] = deque()
        self._unread = progress.to_ask  # prompts that have not been in the queue yet
        self._tries: Counter[int] = Counter()
        self._flying: set[asyncio.Task[None]] = set()
        self._asking: set[Lifecycle[Any]] = set()  # the rows whose reply has not come yet
        self._streak: tuple[str, int] = ("", 0)
        self._fatal: Failure | None = None
        self._confirmed = rules.budget_usd is not None or rules.confirm_usd is None

    async def run(self) -> None:
        try:
            await self._send_all()
        finally:
            await self._wind_down()
        if self._fatal:
            raise self._fatal

    async def ask(self, request: Request, lifecycle: Lifecycle[Any]) -> Reply:
        """The engine's `ask`, watched, so that a stop never costs a reply that has been paid for."""
        if not request.prompt.strip() or len(request.prompt) > PROMPT_CHARS:
            raise Failure("refusal", f"This row's prompt is empty, or over {PROMPT_CHARS:,} characters. Mend the row.")
        self._asking.add(lifecycle)
        try:
            return await self._engine.ask(request, lifecycle)
        finally:
            self._asking.remove(lifecycle)

    async def _send_all(self) -> None:
        while self._flying or self._has_more():
            pause = self._pace.seconds_to_wait
            slowed = pause or self._pace.in_flight < self._rules.concurrency
            self._transcript.set_activity("Rate limited, going slower" if slowed else "Running")
            if not self._has_more() or len(self._flying) >= self._pace.in_flight:
                if self._fatal:
                    self._engine.withdraw()
                await asyncio.wait(self._flying, return_when=asyncio.FIRST_COMPLETED)
            elif pause:
                await asyncio.sleep(pause)
            elif not self._queue:
                batch = await shared_loop.in_thread(next, self._batches)
                self._queue.extend(batch)
                self._unread -= len(batch)
            elif await self._may_spend():
                self._flying.add(task := asyncio.create_task(self._do_row(self._queue.popleft())))
                task.add_done_callback(self._landed)

    def _has_more(self) -> bool:
        return not self._fatal and bool(self._queue or self._unread)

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
                choices, paused = [Choice("go", "Go on"), Choice("stop", "Stop here")], time.monotonic()
                answer = await self._job.questioner.ask(Question(title, choices))
                self._transcript.discount_pause(progress, time.monotonic() - paused)
                if answer and answer.values == ("stop",):
                    self._fatal = Failure("stopped", "The job was stopped.")
        return self._fatal is None

    async def _do_row(self, prompt: Prompt) -> None:
        request = replace(self._request, prompt=prompt.text)
        row: Lifecycle[Outcome] = Lifecycle(Transcript(prompt.text), self._job.host, may_ask=False)
        await row.drive(lambda: execute(request, row, self, self._results.recorder(row.transcript)))
        self._account_for(row.transcript.summary)
        failure = row.transcript.summary.failure
        if failure and failure.cause in (*_FAILS_EVERY_ROW, "stopped"):
            self._fatal = self._fatal or failure
            return
        if failure and failure.cause in _TRIES:
            if failure.cause == "rate_limit":
                self._pace.rate_limited()
            self._tries[prompt.place] += 1
            if self._tries[prompt.place] < _TRIES[failure.cause]:
                return self._queue.appendleft(prompt)
        self._results.settle(prompt, row)
        self._judge(failure)

    def _account_for(self, row: Summary) -> None:
        self._transcript.set_spent((self._transcript.summary.cost_usd or 0.0) + (row.cost_usd or 0.0), {})
        self._transcript.set_model(row.model)
        if row.scripted:
            self._transcript.set_scripted(True)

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

    async def _wind_down(self) -> None:
        self._engine.withdraw()
        while self._flying and self._engine.can_stop_rows:
            for row in self._asking:
                row.stop()
            await asyncio.wait(self._flying, timeout=0.1)
        if self._flying:
            await asyncio.wait(self._flying, timeout=_LAST_ROWS_SECONDS)
        self._engine.close()
