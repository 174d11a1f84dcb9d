"""The one job behind maps, batches and comparisons: learn the rows, replay what is recorded, and ask for the rest."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from .._core import shared_loop
from .._core.errors import Failure
from .._core.limits import plural
from .._core.progress import Progress
from .._core.transcript import Notice
from .backlog import Backlog
from .batch.choice import Batches
from .batch.parts import MapParts
from .engines import warn_when_unpriced
from .job_lifecycle import JobLifecycle
from .job_warnings import JobWarnings
from .locks import holding
from .pack.checking import Checking
from .pack.feed import PackFeed
from .request_preview import RequestPreview
from .scheduler import Rules, Scheduler
from .tasks import Collector, RowVariant, Transports
from .thumbnails import PATIENCE_SECONDS


@dataclass(frozen=True)
class RowJob:
    lifecycle: JobLifecycle
    progress: Progress
    rules: Rules
    warnings: JobWarnings
    displayed: bool
    variants: list[RowVariant]
    collector: Collector
    followers: Sequence[RowVariant] = ()  # asked only about the others' answers, as a judge is
    batch: bool | None = None  # False still collects what earlier runs left in batches; None has no part in them
    preview: RequestPreview | None = None
    add_thumbnails: Callable[[], Iterable[None]] = tuple
    turns: Sequence[int] = ()  # by row, its place in the order of asking; by default the frame's order

    async def run(self) -> None:
        """On the shared loop, once every variant has its engine."""
        transcript = self.lifecycle.transcript
        backlog = Backlog(self.variants, self.collector, self.followers, self.turns)
        settings = [it.asking.request.settings for it in self.variants]
        for its in {tuple(it.sandbox.gaps): it for it in settings if it.sandbox}.values():
            its.warn_of_sandbox_gaps(transcript, displayed=self.displayed)
        warn_when_unpriced(transcript, self.rules, displayed=self.displayed)
        await shared_loop.in_steps(self._scan())
        if self.displayed and self.preview:  # before the question of cost, which it helps to answer
            await shared_loop.in_thread(self.preview.show_next)
            self.lifecycle.preview = self.preview.show_next
        rows = await shared_loop.in_thread(
            lambda: {row for it in self.variants for row in it.answers.rows_to_lock(it.prompts.places.keys())}
        )
        cache_dir = self.variants[0].asking.request.settings.cache_dir
        async with _alongside(self.add_thumbnails if self.displayed else tuple), holding(cache_dir, rows, transcript):
            await self._answer(backlog)
        if (first := backlog.first_failure) and not self.progress.done:
            raise Failure(first.cause, f"No row succeeded. {first.message}")

    def _scan(self) -> Iterator[None]:
        for prompts in dict.fromkeys(variant.prompts for variant in [*self.variants, *self.followers]):
            yield from prompts.scan()
        yield from self.collector.prepare()

    async def _answer(self, backlog: Backlog) -> None:
        batches = None
        if self.batch is not None:
            (variant,) = self.variants
            parts = MapParts(self.lifecycle, self.progress, variant, backlog, self.rules)
            batches = Batches(parts, self.warnings.add, wanted=self.batch)
        await shared_loop.in_steps(backlog.replay(await batches.rows_sent() if batches else frozenset()))
        self._report_replay(backlog)
        if is_packed := any(it.asking.pack > 1 for it in self.variants):
            checking = Checking(self.lifecycle, self.progress, self.rules, self.warnings, batches)
            await checking.run(self.variants, lambda: PackFeed(backlog, self.variants).sample())
        async with AsyncExitStack() as stack:
            if is_packed and self.batch:  # no scheduler follows, to close what the check opened
                stack.callback(Transports(self.variants).close)
            if batches:
                await stack.enter_async_context(batches.collected())
            if backlog.count_left():
                transports = Transports([*self.variants, *self.followers])
                if is_packed:
                    await self._ask_in_packs(backlog, transports)
                else:
                    await Scheduler(self.lifecycle, self.progress, backlog, self.rules, transports).run()

    async def _ask_in_packs(self, backlog: Backlog, transports: Transports) -> None:
        feed = await shared_loop.in_thread(PackFeed, backlog, self.variants)
        await Scheduler(self.lifecycle, self.progress, feed, self.rules, transports).run()
        if feed.asked_again:
            rows = plural(feed.asked_again, "row")
            self.lifecycle.transcript.add(Notice(f"Asked again singly, for want of a sure and valid answer: {rows}."))

    def _report_replay(self, backlog: Backlog) -> None:
        transcript, progress, mode = self.lifecycle.transcript, self.progress, self.variants[0].answers.mode
        rows = plural(backlog.old_rows, "row")
        if backlog.old_rows and mode == "update":
            transcript.add(Notice(f"Finishing an earlier refresh, which had {rows} left."))
        elif backlog.old_rows:
            mixed = f"These answers are mixed: a refresh was not finished, and left the older answer in {rows}."
            self.warnings.add(f"{mixed} To ask for just those, run this with --cache update.")
            transcript.mark_stale()
        if backlog.damaged:
            words = f"{backlog.damaged:,} of the recorded rows could not be used: damaged, or unfit for the schema."
            transcript.add(Notice(words, warning=True))
        only_replayed = [it.answers.to_ask for it in self.variants if it.answers.mode == "only"]
        if left := backlog.count_left() if len(only_replayed) == len(self.variants) else sum(only_replayed):
            is_map = progress.unit == "row"
            missing = plural(progress.total - progress.done, "row") if is_map else plural(left, "request")
            raise Failure("replay", f'There is no record for {missing}. The cache mode is "only"; use --cache auto.')


@asynccontextmanager
async def _alongside(steps: Callable[[], Iterable[None]]) -> AsyncIterator[None]:
    """Work for the page only. A job that ends early does not wait for it, and no job fails because of it."""
    task = asyncio.create_task(shared_loop.in_steps(steps()))
    try:
        yield
        await asyncio.wait([task], timeout=PATIENCE_SECONDS)
    finally:
        if not task.cancel() and not task.cancelled() and (error := task.exception()):
            logging.getLogger("agent_notebook").error("agent-notebook could not make thumbnails", exc_info=error)
