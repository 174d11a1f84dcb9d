"""Putting rows into batches: as many as the user agrees to and the budget allows, split to fit the service's limits."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

from ..._claude.contract import Setup
from ..._claude.direct.params import Params
from ..._core import shared_loop
from ..._core.errors import Failure
from ..._core.transcript import Json
from ..._records.batch_files import BatchFile, BatchFiles
from ..._requests.request import Request
from ..prompts import Prompt
from ..request_body import params_for
from ..spending import BATCH_RATE, Account
from .parts import MapParts
from .row import BatchRow
from .service import BatchService, TooLarge, request_line

MOST_REQUESTS = 100_000
MOST_BYTES = 64_000_000  # a quarter of what the service takes, since a batch is in memory twice while it is sent
_BYTES_AROUND_A_LINE = 32
_LEAST_THINKING = 1024


@dataclass
class Sending:
    """One round. It is filled in as it goes, so that a job that is stopped knows what has left."""

    files: list[BatchFile]
    retries: Mapping[int, BatchRow]  # by place
    unsendable: list[tuple[Prompt, Failure]] = field(default_factory=list)


class Sender:
    def __init__(self, parts: MapParts, setup: Setup, store: BatchFiles, service: BatchService) -> None:
        self._job, self._prompts, self._common = parts.job, parts.prompts, parts.request
        self._store, self._service = store, service
        self._params = Params(setup)
        self.account = Account(parts.rules.spending, parts.job, parts.progress, BATCH_RATE)
        self._is_cleared = False

    async def send(self, places: Sequence[int], sending: Sending) -> None:
        self._job.transcript.set_activity("Preparing the batch")
        if not self._is_cleared:
            await self._service.newest()
            self.account.check_price()
            self._is_cleared = True
        self.account.has_cut_answers = any(row.was_cut for row in sending.retries.values())
        places = await self.account.next_batch(places, lambda some: (request for _, request in self._requests(some)))
        pieces = self._split(places, sending)
        while part := await shared_loop.in_thread(next, pieces, None):
            self._job.transcript.set_activity("Sending the batch")
            await self._send_part(part, sending)

    def _requests(self, places: Sequence[int]) -> Iterator[tuple[Prompt, Request | Failure]]:
        """It reads the frame and its files, so it is not for the shared loop."""
        for prompt in chain.from_iterable(self._prompts.in_chunks(places)):
            request: Request | Failure
            try:
                request = self._prompts.request_for(prompt, self._common)
                self.account.check_sendable(request)
            except Failure as failure:
                request = failure
            yield prompt, request

    def _split(self, places: Sequence[int], sending: Sending) -> Iterator[list[tuple[Prompt, bytes]]]:
        part: list[tuple[Prompt, bytes]] = []
        size = 0
        for prompt, request in self._requests(places):
            if isinstance(request, Failure):
                sending.unsendable.append((prompt, request))
                continue
            retry = sending.retries.get(prompt.place)
            params = retry.params_again(request) if retry else params_for(request, self._params)
            line = request_line(prompt.key, _limited(params, self.account.longest_answer))
            if part and (len(part) == MOST_REQUESTS or size + len(line) > MOST_BYTES):
                yield part
                part, size = [], 0
            part.append((prompt, line))
            size += len(line) + _BYTES_AROUND_A_LINE
        yield part

    async def _send_part(self, part: list[tuple[Prompt, bytes]], sending: Sending) -> None:
        file = self._store.new({prompt.key for prompt, _ in part}, await self._service.newest())
        sending.files.append(file)
        try:
            await self._service.send(file, [line for _, line in part])
        except Failure:
            sending.files.remove(file)
            raise
        except TooLarge:
            sending.files.remove(file)
            if len(part) == 1:
                sending.unsendable.append((part[0][0], Failure("input", "This row is too large for a batch (413).")))
            else:
                await self._send_part(part[: len(part) // 2], sending)
                await self._send_part(part[len(part) // 2 :], sending)


def _limited(params: Json, tokens: int | None) -> Json:
    if tokens is None or tokens >= params["max_tokens"]:
        return params
    thinking = params.get("thinking") or {}
    if "budget_tokens" not in thinking:
        return params | {"max_tokens": tokens}
    tokens = max(tokens, _LEAST_THINKING + 1)
    return params | {
        "max_tokens": tokens,
        "thinking": thinking | {"budget_tokens": min(thinking["budget_tokens"], tokens - 1)},
    }
