"""One row of a batch on its way through `execute`. When that asks the model again, the row waits for the next batch."""

from __future__ import annotations

import asyncio
from dataclasses import replace
from typing import Any

from ..._claude import failures
from ..._claude.contract import Setup
from ..._claude.direct.params import Params, insisting
from ..._claude.direct.replies import failure_of_error
from ..._core.errors import Failure
from ..._core.transcript import BATCH_ENGINE, Json, Notice, Transcript
from ..._requests.execute import execute
from ..._requests.lifecycle import Lifecycle
from ..._requests.request import Correction, Outcome, Reply, Request
from ..direct import account_for, params_for, reply_in
from ..prompts import Prompt
from ..spending import BATCH_RATE
from ..tasks import RowTask
from .parts import MapParts


class BatchRow:
    """It is its own engine. Everything but `params_again` is for the shared loop."""

    def __init__(self, prompt: Prompt, parts: MapParts, setup: Setup, params: Params) -> None:
        self._setup, self._params = setup, params
        self.lifecycle: Lifecycle[Outcome] = Lifecycle(Transcript(prompt.text), parts.job.host, may_ask=False)
        self.lifecycle.transcript.set_engine(BATCH_ENGINE)
        self._correction: Correction | None = None
        self._insists = False
        self._results: asyncio.Queue[Json | Failure] = asyncio.Queue()
        self._is_idle = asyncio.Event()
        request = replace(parts.request, prompt=prompt.text)
        self.task = RowTask(parts.variant, prompt, prompt.key)
        recorder = parts.backlog.begin(self.task, self.lifecycle.transcript)
        self._task = asyncio.create_task(self.lifecycle.drive(lambda: execute(request, self.lifecycle, self, recorder)))
        self._task.add_done_callback(lambda _: self._is_idle.set())

    async def take(self, result: Json | Failure) -> None:
        """Returns when the row has ended, or wants another try."""
        self._is_idle.clear()
        self._results.put_nowait(result)
        await self._is_idle.wait()

    def params_again(self, request: Request) -> Json:
        params = params_for(replace(request, correction=self._correction), self._params)
        return insisting(params) if self._insists else params

    async def ask(self, request: Request, lifecycle: Lifecycle[Any]) -> Reply:
        self._correction, self._insists, row = request.correction, False, lifecycle.transcript
        try:
            return await self._next_reply(row)
        except Failure as failure:
            if failure.message != failures.NOT_STRUCTURED or self._setup.options.get("max_turns") == 1:
                raise
        row.add(Notice(failures.ASKED_AGAIN))
        self._insists = True
        return replace(await self._next_reply(row), requests=2)

    async def _next_reply(self, row: Transcript) -> Reply:
        if self._results.empty():
            self._is_idle.set()
        result = await self._results.get()
        if isinstance(result, Failure):
            raise result
        if result["type"] == "expired":
            raise Failure("service", "The batch expired before this row was answered. Run it again.")
        if result["type"] != "succeeded":
            raise failure_of_error(None, result.get("error"), self._setup)
        account_for(result["message"], self._params.model.name, row, rate=BATCH_RATE)
        return reply_in(result["message"], self._setup, row)
