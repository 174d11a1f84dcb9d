"""Asking for rows in an executor's workers, which may be other processes or other machines."""

from __future__ import annotations

import asyncio
import os
import uuid
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakSet

from .._claude.endpoint import is_secret_name
from .._core import shared_loop
from .._core.errors import BadInput, Failure
from .._core.limits import one_line
from .._core.transcript import Block, Context, Image, Json, Summary, Transcript
from .._hosts.current import current_host
from .._requests.lifecycle import Lifecycle
from .._requests.request import Correction, Reply, Request
from .._requests.settings import Settings, read_settings
from .engines import AutomaticEngine

_IDLE_SECONDS = 5.0  # a worker is never told that the job is over


@dataclass(frozen=True)
class WorkerRow:
    """The fields of a row's `Request` that are plain data."""

    prompt: str
    context: Context | None
    pieces: tuple[str | Image, ...]
    shared_chars: int
    correction: Correction | None


@dataclass(frozen=True)
class WorkerReport:
    """What happened to one row. There is a reply unless the summary has a failure."""

    summary: Summary
    blocks: list[Block] = field(default_factory=list)
    reply: Reply | None = None


class ExecutorEngine:
    """The kernel's side. Replies are validated and recorded here, like any others."""

    can_stop_rows = False

    def __init__(self, executor: Executor, task: WorkerTask) -> None:
        self._executor, self._task = executor, task
        self._submitted: WeakSet[Future[WorkerReport]] = WeakSet()
        self._withdrawn = False
        # Dask's `cancel()` succeeds for work that is running, and drops an answer that is still paid for.
        self._may_cancel = isinstance(executor, ThreadPoolExecutor | ProcessPoolExecutor)

    async def ask(self, request: Request, lifecycle: Lifecycle[Any]) -> Reply:
        report, transcript = await self._report_on(request), lifecycle.transcript
        for block in report.blocks:
            transcript.add(block)
        transcript.set_model(report.summary.model)
        transcript.set_scripted(report.summary.scripted)
        transcript.add_spent(report.summary.cost_usd or 0.0, report.summary.usage)
        if report.summary.cost_usd is None:
            transcript.begin_spending()  # which leaves the cost unknown
        transcript.add_saved(report.summary.saved_usd)
        transcript.set_engine(report.summary.engine)
        if report.summary.substitute:
            transcript.set_substitute(report.summary.substitute)
        if report.summary.failure:
            raise report.summary.failure
        assert report.reply
        return report.reply

    def withdraw(self) -> None:
        self._withdrawn = True
        for future in list(self._submitted) if self._may_cancel else ():
            future.cancel()

    def close(self) -> None:
        """The executor is the user's."""

    async def _report_on(self, request: Request) -> WorkerReport:
        if self._withdrawn:
            raise Failure("stopped", "The job was stopped.")
        future: Future[WorkerReport] | None = None
        row = WorkerRow(request.prompt, request.context, request.pieces, request.shared_chars, request.correction)
        try:
            future = await shared_loop.in_thread(lambda: self._executor.submit(self._task.ask, row, uuid.uuid4().hex))
            self._submitted.add(future)
            if self._withdrawn and self._may_cancel:
                future.cancel()
            return await asyncio.wrap_future(future)
        except asyncio.CancelledError:
            if self._withdrawn:
                raise Failure("stopped", "The job was stopped.") from None
            raise
        except Exception as error:
            reason = one_line(str(error), 200)
            if "pickle" in repr(error).lower() or "serialize" in str(error):
                message = f"The options cannot be sent to a worker ({reason}). Use top-level functions."
                raise Failure("startup", message) from None
            broken = future is None or isinstance(error, BrokenExecutor)
            message = f"The executor failed ({type(error).__name__}: {reason}). Check its workers."
            raise Failure("startup" if broken else "process", message) from None


@dataclass
class _WorkerPool:
    settings: Settings
    pool: AutomaticEngine
    rows: int = 0
    closing: asyncio.TimerHandle | None = None


_pools: dict[tuple[int, str], _WorkerPool] = {}


@dataclass
class WorkerTask:
    """The worker's side: all that it needs to know of a job. Its environment, and so its credentials, are its own."""

    options: Json
    schema: Json | None
    has_budget: bool
    job: str = field(default_factory=lambda: uuid.uuid4().hex)

    def __getstate__(self) -> Json:
        env = {name: value for name, value in (self.options.get("env") or {}).items() if not is_secret_name(name)}
        return {**vars(self), "options": {**self.options, "env": env}}

    def ask(self, asked: WorkerRow, _attempt: str) -> WorkerReport:
        """`_attempt` keeps Dask from answering a retry with the result that it already has."""
        return shared_loop.submit(self._ask(asked)).result()

    async def _ask(self, asked: WorkerRow) -> WorkerReport:
        key = os.getpid(), self.job
        try:
            if key not in _pools:
                settings = read_settings(self.options, current_host())
                setup = settings.setup(self.schema, remember=False)
                _pools[key] = _WorkerPool(settings, AutomaticEngine(setup, has_budget=self.has_budget))
            held = _pools[key]
            request = Request(settings=held.settings, **vars(asked))
        except BadInput as error:
            return WorkerReport(Summary(failure=Failure("startup", f"A worker cannot take these options. {error}")))
        if held.closing:
            held.closing.cancel()
        held.rows += 1
        row: Lifecycle[Reply] = Lifecycle(Transcript(asked.prompt), held.settings.host, may_ask=False)
        await row.drive(lambda: held.pool.ask(request, row))
        held.rows -= 1
        if not held.rows:
            held.closing = asyncio.get_running_loop().call_later(_IDLE_SECONDS, lambda: _pools.pop(key).pool.close())
        return WorkerReport(row.transcript.summary, row.transcript.blocks, row.result)
