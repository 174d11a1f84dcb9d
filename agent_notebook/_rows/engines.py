"""The choice between the two engines, made where the rows are asked and only once one has to be."""

from __future__ import annotations

import asyncio
import warnings
from typing import Any

from .._claude.contract import Setup
from .._claude.direct.replies import ParameterRefused
from .._core import shared_loop
from .._core.transcript import Notice, Transcript, Update
from .._requests.lifecycle import Lifecycle
from .._requests.request import Reply, Request
from .pool import Pool
from .scheduler import RowEngine, Rules

DIRECT = "direct API"
_STOOD_IN = "CLI, for a parameter that the endpoint refused"
_MIXED = f"{DIRECT}, and {_STOOD_IN}"
_UNPRICED = (
    "The cost of some rows is not known, so this job may not pause to confirm a high cost. "
    "To cap it, set --max-budget-usd."
)
_UNCOUNTED = "The endpoint reports no usage for some rows, so the budget does not count them. Cap the job with --limit."


class AutomaticEngine:
    can_stop_rows = True

    def __init__(self, setup: Setup, *, has_budget: bool) -> None:
        self._setup, self._has_budget = setup, has_budget
        self._choice: asyncio.Task[tuple[RowEngine, str]] | None = None
        self._stand_in: Pool | None = None  # for the rows whose parameters the endpoint refuses
        self._has_answered = False  # while it has not, one such refusal is taken to hold for every row

    async def ask(self, request: Request, lifecycle: Lifecycle[Any]) -> Reply:
        self._choice = self._choice or asyncio.create_task(shared_loop.in_thread(self._choose))
        engine, name = await asyncio.shield(self._choice)
        lifecycle.transcript.start_timing()  # again, since the first rows have waited for imports
        if self._stand_in is None or self._has_answered:
            lifecycle.transcript.set_engine(_MIXED if self._stand_in else name)
            try:
                reply = await engine.ask(request, lifecycle)
                self._has_answered = True
                return reply
            except ParameterRefused:
                self._stand_in = self._stand_in or Pool(self._setup)
        lifecycle.transcript.set_engine(_MIXED if self._has_answered else _STOOD_IN)
        lifecycle.transcript.set_rate_limits(None)  # the reply will not be a direct one
        return await self._stand_in.ask(request, lifecycle)

    def withdraw(self) -> None:
        """Neither engine queues rows."""

    def close(self) -> None:
        if self._stand_in:
            self._stand_in.close()
        if self._choice and not self._choice.done():
            self._choice.add_done_callback(lambda _: self.close())
        elif self._choice and not self._choice.exception():
            self._choice.result()[0].close()

    def _choose(self) -> tuple[RowEngine, str]:
        """It reads files, and its imports take seconds."""
        from .._claude.direct.choice import why_cli

        reason = why_cli(self._setup)
        if reason is None:
            from .direct import DirectEngine, has_price

            if not self._has_budget or has_price(self._setup):
                return DirectEngine(self._setup), DIRECT
            reason = "a budget on a model with no known price"  # the CLI estimates one
        return Pool(self._setup), f"CLI, for {reason}"


def warn_when_unpriced(job: Transcript, rules: Rules, *, displayed: bool) -> None:
    """For a job that is to stop at a budget, or to pause at a high projected cost."""
    if not rules.spending.has_limit:
        return
    warning = _UNPRICED if rules.spending.budget_usd is None else _UNCOUNTED
    unsaid = [warning]

    def watch(_: Update) -> None:
        if job.summary.unpriced and unsaid:
            job.add(Notice(unsaid.pop(), warning=True))
            if not displayed:
                warnings.warn(warning, stacklevel=1)

    job.watch(watch)
