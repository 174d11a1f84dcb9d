"""A map's rows through Message Batches. It is slow to import; after that, it runs on the shared loop.

It goes in rounds: send the rows that no batch has, then collect each batch, oldest first. An answer that is sent back
goes in the next round, as do the halves of a refused pack and, singly, the rows that a pack left out.
A row stays in its batch's file until it is recorded or the whole map is done, so a later run
that starts from the same files comes to the same point without paying again.
"""

from __future__ import annotations

import asyncio
import json
from collections.abc import Set

from ..._claude.contract import Setup
from ..._claude.direct.params import Params
from ..._claude.direct.replies import StrictRefused
from ..._core import shared_loop
from ..._core.errors import Failure
from ..._core.limits import plural
from ..._core.progress import BATCH_ENGINE
from ..._core.transcript import Json, Notice, Transcript
from ..._records.batch_files import BatchFile
from ..._requests.lifecycle import Lifecycle
from ..._requests.request import Outcome, Reply
from ..breaker import FAILS_EVERY_ROW
from ..direct import account_for, reply_in
from ..pack.packs import Pack
from ..spending import BATCH_RATE
from ..tasks import RowTask
from .parts import MapParts
from .row import BatchRow, message_in
from .rows import BatchRows, Group, group_of, with_tasks
from .sender import Sender, Sending
from .service import BatchService
from .watch import Watch, named

_FAILED_HALVES_TO_GIVE_UP = 4


class BatchJob:
    """Make it off the shared loop."""

    def __init__(self, parts: MapParts, setup: Setup, rows: BatchRows) -> None:
        self._parts, self._setup, self._params = parts, setup, Params(setup)
        self._transcript, self._rows = parts.job.transcript, rows
        self._service = BatchService(setup)
        self._sender = Sender(parts, setup, rows, self._service)
        self._watch = Watch(parts.job, parts.progress, self._service)
        self._open: list[BatchFile] = []
        self._collected: list[BatchFile] = []
        self._begun: dict[int, BatchRow] = {}  # by code: the single rows that have not ended
        self._regrouped: dict[int, Group] = {}  # by code: how a row goes next, after a pack did not answer it
        self._pack_setup = parts.variant.asking.for_packs.setup()
        self._has_cut_packs = self._sent_strict_packs = False
        self._has_answered_pack, self._failed_halves = False, 0
        self.asked_again: set[int] = set()  # the rows that a pack's reply left out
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
                await self._sender.account.open(self._rows.sample)
            while self._open or (may_send and self._rows.left()):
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
        for file in self._collected:
            await self._release(self._rows.codes_in(file).keys(), [file])

    async def _round(self, *, may_send: bool) -> None:
        earlier = set(self._open)
        # What is still out has to be counted against a budget before any more is sent.
        if may_send and not (self._open and self._parts.rules.spending.budget_usd is not None):
            await self._send_the_rest()
        while self._open:
            await self._collect_first(is_earlier=self._open[0] in earlier)
        if self._fatal:
            raise self._fatal
        if (self._was_cancelled or self._parts.job.wants_batch_cancelled.is_set()) and self._rows.left():
            kept = plural(self._parts.progress.done, "row")
            words = f"The batch was cancelled, with {kept} done. Running this again sends only the others."
            self._transcript.add(Notice(words))
            raise Failure("stopped", words)

    async def _send_the_rest(self) -> None:
        out = {code for file in self._open for code in self._rows.codes_in(file).values()}
        if not (codes := [code for code in self._rows.left() if code not in out]):
            return
        self._transcript.set_activity("Preparing the batch")
        sending = Sending(self._open, self._begun, self._has_cut_packs)
        self._has_cut_packs, self._sent_strict_packs = False, self._sender.packs_are_strict
        await self._sender.send(await shared_loop.in_thread(self._grouped, codes), sending)
        for tasks, failure in sending.unsendable:
            if len(tasks) > 1:
                await self._settle(Pack(tasks), failure, Transcript())
            else:
                await self._take(tasks[0], failure)

    def _grouped(self, codes: list[int]) -> list[Group]:
        """Packs come first, as the budget's steps expect."""
        wanted = set(codes)
        planned = self._regrouped | {code: (code,) for code in self._begun}
        again = {tuple(it for it in group if it in wanted and planned[it] == group) for group in set(planned.values())}
        groups = [*self._rows.grouped([code for code in codes if code not in planned]), *sorted(again - {()})]
        return sorted(groups, key=lambda group: len(group) == 1)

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
        unpaid = await shared_loop.in_thread(_unpaid, results, file)
        codes = {name: code for name, code in self._rows.codes_in(file).items() if name in file.rows}
        for name in self._settled & codes.keys():
            del codes[name]
        groups = {name: tuple(codes[it] for it in file.packs.get(name, [name]) if it in codes) for name in results}
        names = sorted(filter(groups.__getitem__, groups), key=groups.__getitem__)
        chunks = with_tasks(map(groups.__getitem__, names), self._rows, self._parts.prompts.source.chunk_rows, file)
        in_turn = iter(names)
        while chunk := await shared_loop.in_thread(next, chunks, None):
            for tasks in chunk:
                result = json.loads(results.pop(name := next(in_turn)))
                if result["type"] == "canceled":
                    self._was_cancelled = True
                elif name in file.packs:
                    await self._take_pack(tasks, file.packs[name], result, is_earlier=is_earlier)
                else:
                    await self._take(tasks[0], result, is_earlier=is_earlier)
        await self._release(unpaid, [file])
        if self._parts.request.settings.cache in ("auto", "update"):
            await self._release(self._settled, self._collected)

    async def _take(self, task: RowTask, result: Json | Failure, *, is_earlier: bool = False) -> None:
        if (code := self._rows.code_of(task)) not in self._begun:
            self._begun[code] = BatchRow(task, self._parts, self._rows, self._setup, self._params)
        row = self._begun[code]
        paid = row.lifecycle.transcript.spent_usd
        await row.take(result)
        self._sender.account.charge(row.lifecycle.transcript.spent_usd - paid, self._parts.request, is_earlier)
        if row.lifecycle.has_ended:
            del self._begun[code]
            self._transcript.add_row(row.lifecycle.transcript.summary)
            await self._end(row.task, row.lifecycle)

    async def _take_pack(self, tasks: list[RowTask], sent: list[str], result: Json, *, is_earlier: bool) -> None:
        """`tasks` are those of the `sent` rows that are still wanted. Each run counts their share of the cost."""
        asked, share = Transcript(), len(tasks) / len(sent)
        asked.set_engine(BATCH_ENGINE)
        asked.set_scripted(self._transcript.summary.scripted)
        reply: Reply | Failure
        try:
            message = message_in(result, self._pack_setup)
            account_for(message, self._params.model.name, asked, rate=BATCH_RATE * share)
            self._has_cut_packs |= message.get("stop_reason") == "max_tokens"
            reply = reply_in(message, self._pack_setup, asked)
        except Failure as failure:
            reply = failure
        asked.finish(reply if isinstance(reply, Failure) else None)
        self._transcript.add_row(asked.summary)
        like = self._parts.variant.asking.for_packs.request if share == 1 else None
        self._sender.account.charge(asked.spent_usd, like, is_earlier)
        if isinstance(reply, StrictRefused) and self._sent_strict_packs:
            self._sender.packs_are_strict = False  # and the same rows go again
            return
        numbers = {name: number for number, name in enumerate(sent, 1)}
        await self._settle(
            Pack(tasks, numbers=[numbers[self._rows.name_of(it)] for it in tasks], sent=len(sent)), reply, asked
        )

    async def _settle(self, pack: Pack, reply: Reply | Failure, asked: Transcript) -> None:
        settled = await shared_loop.in_thread(pack.settle, reply, asked)
        for task, row in settled.ended:
            await self._end(task, row)
        self._has_answered_pack |= any(row.result for _, row in settled.ended)
        self._failed_halves += isinstance(reply, Failure) and self._rows.code_of(pack.tasks[0]) in self._regrouped
        again = settled.again
        # Where halves fail too, halving them all the way down would cost more than single rows, and take many batches.
        if not self._has_answered_pack and self._failed_halves >= _FAILED_HALVES_TO_GIVE_UP:
            again = [task for it in again for task in (it.tasks if isinstance(it, Pack) else [it])]
        for request in again:
            group = group_of(request, self._rows)
            self._regrouped |= dict.fromkeys(group, group)
            if isinstance(request, RowTask):
                self.asked_again.update(group if isinstance(reply, Reply) else ())
                await self._rows.left_out(request, asked)

    async def _end(self, task: RowTask, row: Lifecycle[Outcome]) -> None:
        summary = row.transcript.summary
        self._transcript.set_model(summary.model)
        await self._rows.finish(task, row)
        self._settled.add(self._rows.name_of(task))
        if summary.failure and summary.failure.cause in FAILS_EVERY_ROW:
            self._fatal = summary.failure

    async def _release(self, rows: Set[str], files: list[BatchFile]) -> None:
        """An answer that the disk did not take exists only at the service, so its batch's id is kept."""
        rows = rows - self._rows.unwritten()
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
        for row in self._begun.values():
            self._transcript.add_row(row.lifecycle.transcript.summary)
            row.lifecycle.stop()
        out = {
            code for file in self._open for name, code in self._rows.codes_in(file).items() if name not in self._settled
        }
        self._transcript.leave_batch(self._parts.progress, sum(map(self._rows.copies, out)))
        self._sender.account.close()
        self._service.close()


def _unpaid(results: dict[str, str], file: BatchFile) -> set[str]:
    names = (name for name, result in results.items() if json.loads(result)["type"] != "succeeded")
    return {row for name in names for row in file.packs.get(name, [name])}
