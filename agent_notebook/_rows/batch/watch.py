"""Waiting for batches to end: the polling, what the page says meanwhile, and its Cancel button."""

from __future__ import annotations

import asyncio
import time
from contextlib import suppress

from ..._core.errors import Failure
from ..._core.limits import plural
from ..._core.progress import BatchState, Progress
from ..._records.batch_files import BatchFile
from ..job_lifecycle import JobLifecycle
from .service import BatchService

_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 30.0
_PASSING = ("endpoint", "service", "rate_limit", "overloaded")
MOST_FAILURES = 30  # in a row, which takes some ten minutes


class Watch:
    def __init__(self, job: JobLifecycle, progress: Progress, service: BatchService) -> None:
        self._job, self._progress, self._service = job, progress, service
        self._cancelled: set[BatchFile] = set()

    async def results_of_first(self, files: list[BatchFile]) -> dict[str, str] | None:
        """None if there are none: the batch was never made, or is too old. A click on Cancel is for all `files`."""
        first, pause, failures = files[0], _FIRST_PAUSE, 0
        self._show(files, "Waiting for the batch")
        while True:
            try:
                await self._cancel_if_wanted(files)
                state = await self._state(first)
                if state in ("never made", "gone"):
                    return None
                if state == "ended":
                    self._job.transcript.set_activity("Collecting the batch")
                    return await self._service.results(first)
                failures = 0
                self._show(files, "Cancelling the batch" if state == "canceling" else "Waiting for the batch")
            except Failure as failure:
                failures += 1
                if failure.cause not in _PASSING or failures >= MOST_FAILURES:
                    raise
                self._show(files, "No word from the service, trying again")
            await self._rest(pause)
            was_clicked = self._job.wants_batch_cancelled.is_set() and not self._cancelled
            pause = _FIRST_PAUSE if was_clicked and not failures and first.id else min(pause * 1.5, _LONGEST_PAUSE)

    async def _state(self, file: BatchFile) -> str:
        if file.id is None and (search := await self._service.identify(file)) != "found":
            return search
        return await self._service.state(file)

    async def _cancel_if_wanted(self, files: list[BatchFile]) -> None:
        if self._job.wants_batch_cancelled.is_set():
            for file in files:
                if file.id and file not in self._cancelled:
                    await self._service.cancel(file)
                    self._cancelled.add(file)

    async def _rest(self, seconds: float) -> None:
        clicked = self._job.wants_batch_cancelled
        if clicked.is_set():
            await asyncio.sleep(seconds)
        else:
            with suppress(asyncio.TimeoutError):
                await asyncio.wait_for(clicked.wait(), seconds)

    def _show(self, files: list[BatchFile], activity: str) -> None:
        if files[0].id:
            sent = time.strftime("%Y-%m-%d %H:%M", time.localtime(files[0].sent_at))
            requests = plural(sum(file.count for file in files), "request")
            words = (
                f"{requests} in {named(files)}, sent {sent}. Most batches end within an hour, and all within 24. "
                "You can stop waiting or close the notebook, and run this again to collect the answers."
            )
        else:
            words = (
                "The service never confirmed a batch that was sent. So as not to pay twice, it is being looked for; "
                "a likely one can be checked only when it has ended."
            )
        can_cancel = any(file.id for file in files) and not self._job.wants_batch_cancelled.is_set()
        self._job.transcript.show_batch(self._progress, BatchState(words, can_cancel))
        self._job.transcript.set_activity(activity)


def named(files: list[BatchFile]) -> str:
    ids = ", ".join(file.id or "not yet confirmed" for file in files)
    return f"batch {ids}" if len(files) == 1 else f"{len(files)} batches ({ids})"
