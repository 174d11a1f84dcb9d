"""Whether a map has to do with batches: because it asks for one, or because an earlier run left its rows in one."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from ..._core import shared_loop
from ..._core.errors import BadInput, Failure
from ..._core.limits import plural
from ..._core.transcript import Notice
from ..._records.batch_files import BatchFile
from ..pack.check import Check
from ..pack.checking import CheckFeed
from .check_rows import CheckRows
from .parts import MapParts
from .rows import BatchRows, MapRows

if TYPE_CHECKING:
    from .job import BatchJob

_WAS_PACKED = (
    "Some of these answers come from an earlier run's batch, which had --pack. "
    "Run with --pack to replay them; without it, those rows would be asked again singly."
)


def check_batch(batch: object, *, has_tools: bool, has_executor: bool, unhashable: tuple[str, ...]) -> None:
    if batch not in (True, False):
        raise BadInput(f"batch cannot be {batch!r}. Give True or False; the size of a batch is chosen for you.")
    if batch and has_tools:
        raise BadInput("Rows in a batch cannot use tools. Remove the tools, or --batch.")
    if batch and has_executor:
        raise BadInput("A batch runs at the service, so it has no use for an executor. Remove one of the two.")
    if batch and unhashable:
        problem = f"A batch could not be found again, since a change to {', '.join(unhashable)} could not be seen."
        raise BadInput(f"{problem} Attach its data as a frame, a list or text.")


class Batches:
    def __init__(self, parts: MapParts, warn: Callable[[str], None], *, wanted: bool) -> None:
        self._parts, self._warn, self._wanted = parts, warn, wanted
        self._rows = MapRows(parts)
        self._is_offline = parts.request.settings.cache == "only"
        self._jobs: list[BatchJob] = []

    async def rows_sent(self) -> set[str]:
        """The keys of the rows that earlier runs left in batches."""
        if not self._is_offline:
            await shared_loop.in_thread(self._rows.read_files)
        return {key for file in self._rows.own_files for key in file.rows}

    def count_sent(self) -> int:
        """Of the rows that the replay has left."""
        return len({code for file in self._rows.earlier() for code in self._rows.codes_in(file).values()})

    async def check(self, check: Check, feed: CheckFeed) -> None:
        """The check on packing goes in a batch of its own, first. What is not asked here stays in the feed."""
        store = check.variant.answers.batch_files("check")
        files = [] if self._is_offline else await shared_loop.in_thread(store.read)
        rows = CheckRows(check, feed, store, files)
        await self._run(rows, [file for file in files if rows.codes_in(file)])
        feed.requests = rows.requests_left()

    @asynccontextmanager
    async def collected(self) -> AsyncIterator[None]:
        """The body asks for whatever rows are left. Until it has, a re-run can collect the same answers."""
        earlier = await shared_loop.in_thread(self._rows.earlier)
        if self._rows.has_packed_answers_for_single_rows():
            self._warn(_WAS_PACKED)
        if (job := await self._run(self._rows, earlier)) and job.asked_again:
            rows = plural(len(job.asked_again), "row")
            self._parts.job.transcript.add(Notice(f"Asked again singly, for want of a sure and valid answer: {rows}."))
        yield
        for job in self._jobs:
            await job.finish()

    async def _run(self, rows: BatchRows, earlier: list[BatchFile]) -> BatchJob | None:
        if not earlier and not (self._wanted and rows.left()):
            return None
        self._jobs.append(job := await shared_loop.in_thread(self._make_job, rows, earlier))
        await job.run(earlier, may_send=self._wanted)
        return job

    def _make_job(self, rows: BatchRows, earlier: list[BatchFile]) -> BatchJob:
        """It reads files, and its imports take seconds."""
        from ..._claude.direct.choice import why_cli

        setup = self._parts.variant.asking.setup()
        if reason := why_cli(setup):
            problem = f"Batches need an API key and no CLI, but this map needs the CLI for {reason}."
            fix = "Set ANTHROPIC_API_KEY and do without that, or remove --batch."
            if earlier:
                fix = f"Some of its rows are in a batch: run it as before, or delete {earlier[0].path} to pay again."
            raise Failure("input", f"{problem} {fix}")
        from .job import BatchJob

        return BatchJob(self._parts, setup, rows)
