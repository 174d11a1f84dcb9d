"""A map's rows through Message Batches. It is slow to import; after that, it runs on the shared loop.

It goes in rounds: send the rows that no batch has, then collect each batch, oldest first. An answer that is sent back
goes in the next round. A row stays in its batch's file until it is recorded or the whole map is done, so a later run
that starts from the same files comes to the same point without paying again.
"""

from __future__ import annotations

import asyncio
import json
from collections.abc import Set

from ..._claude.contract import Setup
from ..._claude.direct.params import Params
from ..._core import shared_loop
from ..._core.errors import Failure
from ..._core.limits import plural
from ..._core.progress import BATCH_ENGINE
from ..._core.transcript import Json, Notice
from ..._records.batch_files import BatchFile, BatchFiles
from ..breaker import FAILS_EVERY_ROW
from ..prompts import Prompt
from .parts import MapParts
from .row import BatchRow
from .sender import Sender, Sending
from .service import BatchService
from .watch import Watch, named


class BatchJob:
    """Make it off the shared loop."""

    def __init__(self, parts: MapParts, setup: Setup, store: BatchFiles) -> None:
        self._parts, self._setup, self._params = parts, setup, Params(setup)
        self._transcript, self._backlog, self._places = parts.job.transcript, parts.backlog, parts.prompts.places
        self._service = BatchService(setup)
        self._sender = Sender(parts, setup, store, self._service)
        self._watch = Watch(parts.job, parts.progress, self._service)
        self._open: list[BatchFile] = []
        self._collected: list[BatchFile] = []
        self._rows: dict[int, BatchRow] = {}  # by place: those that have begun and not ended
        self._settled: set[str] = set()
        self._was_cancelled = False
        self._fatal: Failure | None = None

    async def run(self, earlier: list[BatchFile], *, may_send: bool) -> None:
        """Unless it `may_send`, it only collects the `earlier` batches, and may leave rows to ask."""
        self._open += earlier
        self._transcript.set_engine(BATCH_ENGINE)
        if earlier:
            self._transcript.add(Notice(f"An earlier run sent rows in {named(earlier)}. They are not sent again."))
        try:
            if may_send:
                await self._sender.account.open(self._backlog.sample)
            while self._open or (may_send and self._backlog.left_to_ask()):
                await self._round(may_send=may_send)
        except asyncio.CancelledError:
            if not self._open:
                raise
            self._transcript.add(Notice(still_running := self._still_running(), warning=True))
            raise Failure("stopped", f"Stopped waiting. {still_running}") from None
        except Failure as failure:
            if not self._open or failure.cause == "credentials":
                raise
            raise Failure(failure.cause, f"{failure.message} {self._still_running()}") from None
        finally:
            self._wind_down()

    async def finish(self) -> None:
        """The map is done, so the next one is a new question."""
        await self._release(self._places.keys(), self._collected)

    async def _round(self, *, may_send: bool) -> None:
        earlier = set(self._open)
        # What is still out has to be counted against a budget before any more is sent.
        if may_send and not (self._open and self._parts.rules.spending.budget_usd is not None):
            await self._send_the_rest()
        while self._open:
            await self._collect_first(is_earlier=self._open[0] in earlier)
        if self._fatal:
            raise self._fatal
        if (self._was_cancelled or self._parts.job.wants_batch_cancelled.is_set()) and self._backlog.left_to_ask():
            kept = plural(self._parts.progress.done, "row")
            words = f"The batch was cancelled, with {kept} done. Running this again sends only the others."
            self._transcript.add(Notice(words))
            raise Failure("stopped", words)

    async def _send_the_rest(self) -> None:
        out = {self._places.get(key) for file in self._open for key in file.rows}
        if not (places := [place for place in self._backlog.left_to_ask() if place not in out]):
            return
        sending = Sending(self._open, self._rows)
        await self._sender.send(places, sending)
        for prompt, failure in sending.unsendable:
            await self._take(prompt, failure)

    async def _collect_first(self, *, is_earlier: bool) -> None:
        file = self._open[0]
        results = await self._watch.results_of_first(self._open)
        if results is None:
            await self._release(file.rows, [self._open.pop(0)])
            if file.id:
                self._transcript.add(Notice(f"The results of batch {file.id} are no longer kept.", warning=True))
            elif not is_earlier:
                self._fatal = Failure("service", "The service did not take the batch. Run this again.")
            return
        self._collected.append(self._open.pop(0))
        self._transcript.show_batch(self._parts.progress, None)
        unpaid = await shared_loop.in_thread(_unpaid, results)
        places = sorted(self._places[key] for key in results.keys() & self._places.keys() - self._settled)
        chunks = self._parts.prompts.in_chunks(places)
        while prompts := await shared_loop.in_thread(next, chunks, None):
            for prompt in prompts:
                result = json.loads(results.pop(prompt.key))
                if result["type"] == "canceled":
                    self._was_cancelled = True
                else:
                    await self._take(prompt, result, is_earlier=is_earlier)
        await self._release(unpaid, [file])
        if self._parts.request.settings.cache in ("auto", "update"):
            await self._release(self._settled, self._collected)

    async def _take(self, prompt: Prompt, result: Json | Failure, *, is_earlier: bool = False) -> None:
        if prompt.place not in self._rows:
            self._rows[prompt.place] = BatchRow(prompt, self._parts, self._setup, self._params)
        row = self._rows[prompt.place]
        paid = row.lifecycle.transcript.spent_usd
        await row.take(result)
        self._sender.account.charge(row.lifecycle.transcript.spent_usd - paid, is_earlier=is_earlier)
        if not row.lifecycle.has_ended:
            return
        del self._rows[prompt.place]
        summary = row.lifecycle.transcript.summary
        self._transcript.add_row(summary)
        self._transcript.set_model(summary.model)
        await self._backlog.finish_from_batch(row.task, row.lifecycle)
        self._settled.add(prompt.key)
        if summary.failure and summary.failure.cause in FAILS_EVERY_ROW:
            self._fatal = summary.failure

    async def _release(self, rows: Set[str], files: list[BatchFile]) -> None:
        """An answer that the disk did not take exists only at the service, so its batch's id is kept."""
        rows = rows - self._parts.variant.answers.unwritten
        for file in files:
            try:
                await shared_loop.in_thread(file.release, rows)
            except OSError as error:
                words = f"{file.path} could not be updated ({error.strerror}), so its batch will be collected again."
                self._transcript.add(Notice(words, warning=True))

    def _still_running(self) -> str:
        return (
            f"The service goes on with {named(self._open)}, and bills for it. "
            "Run this again to collect the answers, or to cancel."
        )

    def _wind_down(self) -> None:
        for row in self._rows.values():
            self._transcript.add_row(row.lifecycle.transcript.summary)
            row.lifecycle.stop()
        out = {key for file in self._open for key in file.rows} & self._places.keys() - self._settled
        copies = self._parts.prompts.copies
        self._transcript.leave_batch(self._parts.progress, sum(copies[self._places[key]] for key in out))
        self._sender.account.close()
        self._service.close()


def _unpaid(results: dict[str, str]) -> set[str]:
    return {key for key, result in results.items() if json.loads(result)["type"] != "succeeded"}
