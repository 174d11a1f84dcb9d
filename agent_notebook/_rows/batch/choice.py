"""Whether a map has to do with batches: because it asks for one, or because an earlier run left its rows in one."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from ..._core import shared_loop
from ..._core.errors import BadInput, Failure
from ..._records.batch_files import BatchFile
from .parts import MapParts

if TYPE_CHECKING:
    from .job import BatchJob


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
    def __init__(self, parts: MapParts, *, wanted: bool) -> None:
        self._parts, self._wanted = parts, wanted
        self._store = parts.variant.answers.batch_files()
        self._files: list[BatchFile] = []

    async def rows_sent(self) -> set[str]:
        """The keys of the rows that earlier runs left in batches."""
        if self._parts.request.settings.cache != "only":
            self._files = await shared_loop.in_thread(self._store.read)
        return {key for file in self._files for key in file.rows}

    @asynccontextmanager
    async def collected(self) -> AsyncIterator[None]:
        """The body asks for whatever rows are left. Until it has, a re-run can collect the same answers."""
        earlier = [file for file in self._files if not self._parts.prompts.places.keys().isdisjoint(file.rows)]
        if not earlier and not (self._wanted and self._parts.progress.to_ask):
            yield
            return
        job = await shared_loop.in_thread(self._make_job, earlier)
        await job.run(earlier, may_send=self._wanted)
        yield
        await job.finish()

    def _make_job(self, earlier: list[BatchFile]) -> BatchJob:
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

        return BatchJob(self._parts, setup, self._store)
