"""Putting rows into batches: as many as the user agrees to and the budget allows, split to fit the service's limits."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from ..._claude.contract import Setup
from ..._claude.direct.params import Params, without_strict
from ..._core import shared_loop
from ..._core.errors import Failure
from ..._core.transcript import Json
from ..._records.batch_files import BatchFile
from ..._requests.request import Request
from ..pack.packs import together
from ..request_body import params_for
from ..spending import BATCH_RATE, Account
from ..tasks import RowTask
from .parts import MapParts
from .row import BatchRow
from .rows import BatchRows, Group, with_tasks
from .service import BatchService, TooLarge, request_line

MOST_REQUESTS = 100_000
MOST_BYTES = 64_000_000  # a quarter of what the service takes, since a batch is in memory twice while it is sent
_BYTES_AROUND_A_LINE = 32
_LEAST_THINKING = 1024


@dataclass
class Sending:
    """One round. It is filled in as it goes, so that a job that is stopped knows what has left."""

    files: list[BatchFile]
    retries: Mapping[int, BatchRow]  # by code
    has_cut_packs: bool
    unsendable: list[tuple[list[RowTask], Failure]] = field(default_factory=list)


class _Line(NamedTuple):
    name: str
    tasks: list[RowTask]
    data: bytes


class Sender:
    def __init__(self, parts: MapParts, setup: Setup, rows: BatchRows, service: BatchService) -> None:
        self._job, self._rows, self._service = parts.job, rows, service
        self._at_a_time, asking = parts.prompts.source.chunk_rows, parts.variant.asking
        self._params = Params(setup)
        self._pack_params = Params(asking.for_packs.setup()) if asking.pack > 1 else self._params
        self.packs_are_strict = asking.pack > 1 and self._pack_params.is_strict
        self.account = Account(parts.rules.spending, parts.job, parts.progress, BATCH_RATE)
        self._is_cleared = False

    async def send(self, groups: Sequence[Group], sending: Sending) -> None:
        if not self._is_cleared:
            await self._service.newest()
            self.account.check_price()
            self._is_cleared = True
        self.account.has_cut_answers = sending.has_cut_packs or any(row.was_cut for row in sending.retries.values())
        unsent = self._rows.rows_unsent([code for group in groups for code in group])
        groups = await self.account.next_batch(groups, unsent, lambda some: (it for _, it in self._requests(some)))
        pieces = self._split(groups, sending)
        while part := await shared_loop.in_thread(next, pieces, None):
            self._job.transcript.set_activity("Sending the batch")
            await self._send_part(part, sending)

    def _requests(self, groups: Sequence[Group]) -> Iterator[tuple[list[RowTask], Request | Failure]]:
        """It reads the frame and its files, so it is not for the shared loop."""
        for tasks in chain.from_iterable(with_tasks(groups, self._rows, self._at_a_time)):
            request: Request | Failure
            try:
                request = together(tasks).request()
                self.account.check_sendable(request)
            except Failure as failure:
                request = failure
            yield tasks, request

    def _split(self, groups: Sequence[Group], sending: Sending) -> Iterator[list[_Line]]:
        part: list[_Line] = []
        size = 0
        for number, (tasks, request) in enumerate(self._requests(groups)):
            if isinstance(request, Failure):
                sending.unsendable.append((tasks, request))
                continue
            name = f"pack{number}" if len(tasks) > 1 else self._rows.name_of(tasks[0])
            line = request_line(name, self._params_for(tasks, request, sending))
            if part and (len(part) == MOST_REQUESTS or size + len(line) > MOST_BYTES):
                yield part
                part, size = [], 0
            part.append(_Line(name, tasks, line))
            size += len(line) + _BYTES_AROUND_A_LINE
        yield part

    def _params_for(self, tasks: list[RowTask], request: Request, sending: Sending) -> Json:
        if len(tasks) > 1:
            params = params_for(request, self._pack_params)
            params = params if self.packs_are_strict else without_strict(params)
        elif retry := sending.retries.get(self._rows.code_of(tasks[0])):
            params = retry.params_again(request)
        else:
            params = params_for(request, self._params)
        longest = self.account.longest_answer
        return params if longest is None else _limited(params, longest + request.more_answer_tokens)

    async def _send_part(self, part: list[_Line], sending: Sending) -> None:
        requests = {line.name: list(map(self._rows.name_of, line.tasks)) for line in part}
        file = self._rows.store.new(requests, await self._service.newest())
        sending.files.append(file)
        try:
            await self._service.send(file, [line.data for line in part])
        except Failure:
            sending.files.remove(file)
            raise
        except TooLarge:
            sending.files.remove(file)
            if len(part) == 1:
                sending.unsendable.append((part[0].tasks, Failure("input", "This row is too large for a batch (413).")))
            else:
                await self._send_part(part[: len(part) // 2], sending)
                await self._send_part(part[len(part) // 2 :], sending)


def _limited(params: Json, tokens: int) -> Json:
    if tokens >= params["max_tokens"]:
        return params
    thinking = params.get("thinking") or {}
    if "budget_tokens" not in thinking:
        return params | {"max_tokens": tokens}
    tokens = max(tokens, _LEAST_THINKING + 1)
    return params | {
        "max_tokens": tokens,
        "thinking": thinking | {"budget_tokens": min(thinking["budget_tokens"], tokens - 1)},
    }
