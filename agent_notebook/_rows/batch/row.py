"""One row of a batch on its way through `execute`. When that asks the model again, the row waits for the next batch."""

from __future__ import annotations

import asyncio
import math
from dataclasses import replace
from typing import Any

from ..._claude.contract import Setup
from ..._claude.direct.params import Params, without_strict
from ..._claude.direct.replies import StrictRefused, failure_of_error
from ..._core.errors import Failure
from ..._core.progress import BATCH_ENGINE
from ..._core.transcript import Json, Transcript
from ..._requests.execute import execute
from ..._requests.lifecycle import Lifecycle
from ..._requests.request import Correction, Outcome, Reply, Request
from ..direct import Change, account_for, as_it_is, ask_twice_at_most
from ..request_body import params_for
from ..spending import BATCH_RATE
from ..tasks import RowTask
from .parts import MapParts
from .rows import BatchRows


class BatchRow:
    """It is its own engine. Everything but `params_again` is for the shared loop."""

    def __init__(self, task: RowTask, parts: MapParts, rows: BatchRows, setup: Setup, params: Params) -> None:
        self.task, self._setup, self._params = task, setup, params
        self.lifecycle: Lifecycle[Outcome] = Lifecycle(Transcript(task.text), parts.job.host, may_ask=False)
        self.lifecycle.transcript.set_engine(BATCH_ENGINE)
        self._correction: Correction | None = None
        self._change: Change = as_it_is
        self._may_be_strict = params.is_strict
        self._cut_at = math.inf if parts.rules.spending.budget_usd is None else 0
        self._results: asyncio.Queue[Json | Failure] = asyncio.Queue()
        self._is_idle = asyncio.Event()
        request = replace(task.variant.request_at(task.prompt.place), prompt=task.text)
        recorder = rows.begin(task, self.lifecycle.transcript)
        self._task = asyncio.create_task(self.lifecycle.drive(lambda: execute(request, self.lifecycle, self, recorder)))
        self._task.add_done_callback(lambda _: self._is_idle.set())

    @property
    def was_cut(self) -> bool:
        return 0 < self._cut_at < math.inf

    async def take(self, result: Json | Failure) -> None:
        """Returns when the row has ended, or wants another try."""
        self._is_idle.clear()
        self._results.put_nowait(result)
        await self._is_idle.wait()

    def params_again(self, request: Request) -> Json:
        params = self._change(params_for(replace(request, correction=self._correction), self._params))
        return params if self._may_be_strict else without_strict(params)

    async def ask(self, request: Request, lifecycle: Lifecycle[Any]) -> Reply:
        self._correction = request.correction
        self.task.last_reply = await ask_twice_at_most(self._send, self._setup, lifecycle.transcript)
        return self.task.last_reply

    async def _send(self, change: Change) -> Json:
        self._change = change
        try:
            return await self._next_message(self.lifecycle.transcript)
        except StrictRefused:
            if not self._may_be_strict:
                raise
        self._may_be_strict = False
        return await self._next_message(self.lifecycle.transcript)

    async def _next_message(self, row: Transcript) -> Json:
        if self._results.empty():
            self._is_idle.set()
        result = await self._results.get()
        if isinstance(result, Failure):
            raise result
        message = message_in(result, self._setup)
        account_for(message, self._params.model.name, row, rate=BATCH_RATE)
        written = (message.get("usage") or {}).get("output_tokens") or 0
        if (
            message.get("stop_reason") == "max_tokens"
            and self._cut_at < written < self._params.model.params["max_tokens"]
        ):
            self._cut_at = written  # by the budget's limit, so it gets more room in the next batch
            return await self._next_message(row)
        return message


def message_in(result: Json, setup: Setup) -> Json:
    """Raises `Failure` if the request got none."""
    if result["type"] == "expired":
        raise Failure("service", "The batch expired before this row was answered. Run it again.")
    if result["type"] != "succeeded":
        raise failure_of_error(None, result.get("error"), setup)
    message: Json = result["message"]
    return message
