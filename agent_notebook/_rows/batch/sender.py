"""Putting rows into batches: as many as the user agrees to and the budget allows, split to fit the service's limits."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

from ..._claude.contract import Setup
from ..._claude.direct.params import Params
from ..._core import shared_loop
from ..._core.errors import Failure
from ..._core.limits import PROMPT_CHARS, exact_dollars, plural
from ..._core.transcript import Choice, Notice, Question
from ..._output.render.parts import dollars
from ..._records.batch_files import BatchFile, BatchFiles
from ..._requests.request import Request
from ..direct import params_for
from ..prompts import Prompt
from .parts import MapParts
from .row import BatchRow
from .service import BatchService, TooLarge, request_line
from .spending import USUAL_OUTPUT_TOKENS, Estimator

MOST_REQUESTS = 100_000
MOST_BYTES = 64_000_000  # a quarter of what the service takes, since a batch is in memory twice while it is sent
_BYTES_AROUND_A_LINE = 32


@dataclass
class Sending:
    """One round. It is filled in as it goes, so that a job that is stopped knows what has left."""

    files: list[BatchFile]
    retries: Mapping[int, BatchRow]  # by place
    spent_usd: float
    mean_usd: float | None  # of a request so far
    unsendable: list[tuple[Prompt, Failure]] = field(default_factory=list)


class Sender:
    def __init__(self, parts: MapParts, setup: Setup, store: BatchFiles, service: BatchService) -> None:
        self._job, self._prompts, self._common, self._rules = parts.job, parts.prompts, parts.request, parts.rules
        self._store, self._service = store, service
        self._params = Params(setup)
        self._estimator = Estimator.of(setup, self._params.model)
        self._is_cleared = False

    async def send(self, places: Sequence[int], sending: Sending) -> None:
        self._job.transcript.set_activity("Preparing the batch")
        if not self._is_cleared:
            await self._service.newest()
            await self._clear_cost(places)
            self._is_cleared = True
        if self._rules.budget_usd is not None:
            places = await self._within_budget(places, self._rules.budget_usd, sending)
        pieces = self._split(places, sending)
        while part := await shared_loop.in_thread(next, pieces, None):
            self._job.transcript.set_activity("Sending the batch")
            await self._send_part(part, sending)

    async def _clear_cost(self, places: Sequence[int]) -> None:
        estimator, rules, transcript = self._estimator, self._rules, self._job.transcript
        if estimator is None:
            unknown = f"The price of {self._params.model.name} is not known"
            if rules.budget_usd is not None:
                fix = "Remove --max-budget-usd, or choose another --model."
                raise Failure("limit", f"{unknown}, so a batch cannot be held to a budget. {fix}")
            if rules.confirm_usd is not None:
                transcript.add(Notice(f"{unknown}, so this batch's cost was not checked first.", warning=True))
        elif rules.budget_usd is None and rules.confirm_usd is not None:
            requests = (request for _, request in self._requests(places) if isinstance(request, Request))
            cost = await shared_loop.in_thread(lambda: sum(map(estimator.likely, requests)))
            if cost <= rules.confirm_usd:
                return
            words = f"This batch is projected to cost about {dollars(cost)}, at {USUAL_OUTPUT_TOKENS} tokens an answer."
            choices = [Choice("go", "Send it"), Choice("stop", "Stop here")]
            answer = await self._job.questioner.ask(Question(f"{words} Send it?", choices))
            if answer is None:
                transcript.add(Notice(f"{words} Nobody could be asked, so it is being sent.", warning=True))
            elif answer.values == ("stop",):
                raise Failure("stopped", "The job was stopped before its batch was sent.")

    async def _within_budget(self, places: Sequence[int], budget: float, sending: Sending) -> Sequence[int]:
        def count_affordable() -> int:
            left = budget - sending.spent_usd
            for count, (_, request) in enumerate(self._requests(places)):
                if isinstance(request, Request):
                    left -= self._estimator.to_reserve(request, sending.mean_usd) if self._estimator else math.inf
                if left < 0:
                    return count if sending.mean_usd is not None else max(count, 1)
            return len(places)

        count = await shared_loop.in_thread(count_affordable)
        if not count:
            raise Failure("limit", f"The budget of {exact_dollars(budget)} is spent. Raise --max-budget-usd.")
        if count < len(places):
            words = f"To keep to the budget, this batch has {count:,} of the {plural(len(places), 'request')} left."
            self._job.transcript.add(Notice(f"{words} More are sent when it has been collected."))
        return places[:count]

    def _requests(self, places: Sequence[int]) -> Iterator[tuple[Prompt, Request | Failure]]:
        """It reads the frame and its files, so it is not for the shared loop."""
        for prompt in chain.from_iterable(self._prompts.in_chunks(places)):
            request: Request | Failure
            try:
                request = self._prompts.request_for(prompt, self._common)
                if not prompt.text.strip() or len(prompt.text) > PROMPT_CHARS:
                    problem = f"This row's prompt is empty, or over {PROMPT_CHARS:,} characters."
                    request = Failure("input", f"{problem} Mend the row.")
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
            line = request_line(prompt.key, retry.params_again(request) if retry else params_for(request, self._params))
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
