"""The spending policy of every job on every transport: the estimate, the question and the budget.

A request goes only if the budget has room for it and for all that is in flight, or if it goes alone. So a budget is
passed by one request at most, unless requests cost more than was held for them. Runs on the shared loop.
"""

from __future__ import annotations

import asyncio
import math
import random
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from .._claude.direct.models import ALIASES
from .._core import shared_loop
from .._core.errors import Failure
from .._core.limits import exact_dollars, plural
from .._core.progress import Progress
from .._core.transcript import Choice, Notice, Question
from .._output.render.parts import dollars
from .._requests.request import Request
from .estimate import USUAL_ANSWER_TOKENS, Estimate, Sample
from .job_lifecycle import JobLifecycle
from .prompts import check_sendable

BATCH_RATE = 0.5
_CHEAPEST = "haiku"
_GROWTH_TO_ASK_AGAIN = 2
_SAFETY = 1.25
# The answer that is allowed for in each row in flight. It shrinks from the first to the least as rows come back.
_FIRST_ANSWER_TOKENS, _LEAST_ANSWER_TOKENS = 8000, 1000
_SMALL_STEP, _NOT_WORTH_A_BATCH = 0.1, 0.05  # shares of the budget
_STEP_GROWTH = 4
_ROWS_TO_TRUST = 20

T = TypeVar("T")


class Spending:
    """A budget, or else a cost past which the user is asked. Jobs that share one are counted together."""

    def __init__(self, budget_usd: float | None, confirm_usd: float | None) -> None:
        self.budget_usd = budget_usd
        self.allowed_usd = confirm_usd if budget_usd is None else None  # to set a budget is to agree to it
        self.spent_usd = 0.0
        self.accounts: list[Account] = []
        self.later_usd: Callable[[], float] = float  # for jobs that will follow, and have no account yet
        self.holds: set[Hold] = set()
        self.held_usd = 0.0
        self.turn, self.changed = asyncio.Lock(), asyncio.Event()

    @property
    def has_limit(self) -> bool:
        return self.budget_usd is not None or self.allowed_usd is not None

    def projected_usd(self) -> float:
        to_come = sum(account.to_come_usd(Estimate.likely_usd) for account in self.accounts)
        return self.spent_usd + to_come + self.later_usd()

    def used_up(self) -> Failure:
        state = "is spent"
        if self.spent_usd < (self.budget_usd or 0):
            state = f"has too little left for another batch, with {dollars(self.spent_usd)} spent"
        return Failure("limit", f"The budget of {exact_dollars(self.budget_usd or 0)} {state}. Raise --max-budget-usd.")


@dataclass(frozen=True, eq=False)
class Hold:
    """The part of a budget that is set aside for a request in flight."""

    estimate: Estimate
    own_tokens: float
    usd: float


def _most_usd(estimate: Estimate, own_tokens: float) -> float:
    """What is allowed for a request in flight."""
    answer = max(_FIRST_ANSWER_TOKENS / (1 + estimate.seen), _LEAST_ANSWER_TOKENS)
    return _SAFETY * (estimate.input_usd(own_tokens) + max(estimate.rest_usd(answer), estimate.dearest_rest_usd))


class Account:
    """One job's dealings with a `Spending`, on one transport. `rate` is the share of the full price charged there."""

    def __init__(self, spending: Spending, job: JobLifecycle, progress: Progress, rate: float = 1.0) -> None:
        self._spending, self._job, self._progress, self._rate = spending, job, progress, rate
        self._estimates: list[Estimate] = []
        self._is_closed = False
        self._batch: Hold | None = None
        self.longest_answer: int | None = None  # in tokens, for the batch that was last admitted
        self.has_cut_answers = False  # so the cost seen is less than that of whole answers
        self._unsent: int | None = None  # where some of the job's requests may already be in a batch

    async def open(self, sample: Callable[[], Sample]) -> None:
        """Estimate the job. Call it only when something has to be sent, since the prices are slow to import."""

        def measure() -> None:
            for request, weight in sample():
                with suppress(Failure):  # a row that will not be sent costs nothing
                    self.check_sendable(request)
                    self._estimate_for(request).expect(request, weight)

        if self._spending.has_limit:
            await shared_loop.in_thread(measure)
            self._spending.accounts.append(self)

    def check_sendable(self, request: Request) -> None:
        """Raises the failure of a row that must not be sent. One that would take the whole budget is among them."""
        check_sendable(request)
        if (budget := self._spending.budget_usd) is not None:
            estimate = self._estimate_for(request)
            if (usd := estimate.input_usd(estimate.own_tokens(request))) > budget:
                cost = f"This row's input alone would cost about {dollars(usd)}"
                raise Failure("input", f"{cost}, over the budget of {exact_dollars(budget)}. Raise that.")

    def close(self) -> None:
        """Requests that still wait for room are refused."""
        self._is_closed = True
        self._release_batch()
        self._spending.changed.set()
        if self in self._spending.accounts:
            self._spending.accounts.remove(self)

    def to_come_usd(self, each: Callable[[Estimate], float]) -> float:
        if not (rows := sum(it.expected_rows for it in self._estimates)):  # as for the check before a batch
            return sum(each(it) * max(it.expected - it.seen, 0) for it in self._estimates)
        mean = sum(each(it) * it.expected for it in self._estimates) / rows
        return mean * (max(self._progress.to_ask - self._progress.asked, 0) if self._unsent is None else self._unsent)

    # The question

    async def confirm(self) -> float:
        """Before each row or batch. It returns the seconds that the user took, or raises `Failure`."""
        spending = self._spending
        if spending.allowed_usd is None or spending.projected_usd() <= spending.allowed_usd:
            return 0.0
        began = time.monotonic()
        async with spending.turn:  # jobs that share the policy ask once
            if (projected := spending.projected_usd()) > spending.allowed_usd:
                await self._ask(projected)
                spending.allowed_usd = projected * _GROWTH_TO_ASK_AGAIN
        self._job.transcript.discount_pause(self._progress, paused := time.monotonic() - began)
        return paused

    def rows_within_allowance(self) -> float:
        """How many may be in flight without passing the cost that needs a yes, even if their answers are long."""
        allowed = self._spending.allowed_usd
        each = max((_most_usd(it, it.mean_tokens) for it in self._estimates), default=0.0)
        if allowed is None or not each:
            return math.inf
        return (allowed - self._spending.spent_usd) / each / max(len(self._spending.accounts), 1)

    async def _ask(self, projected: float) -> None:
        spent = self._spending.spent_usd
        title = f"This job is projected to cost about {dollars(projected)}."
        facts = [f"So far it has spent {dollars(spent)}."] if spent else []
        is_packed = any(it.expected_rows != it.expected for it in self._estimates)
        if not (is_packed or all(it.is_learnt for it in self._estimates)):
            facts.append(f"That allows {USUAL_ANSWER_TOKENS} tokens an answer.")
        if self._estimates and all(it.has_price for it in self._estimates):
            now = self.to_come_usd(lambda it: it.guess_usd(it.model))
            share = self.to_come_usd(lambda it: it.guess_usd(ALIASES[_CHEAPEST])) / now if now else 1
            if share < 1:
                cheaper = dollars(self.to_come_usd(Estimate.likely_usd) * share)
                facts.append(f"With --model {_CHEAPEST}, {'the rest' if spent else 'it'} would cost about {cheaper}.")
        words = " ".join([title, *facts])
        choices = [Choice("go", "Go on"), Choice("stop", "Stop here")]
        answer = await self._job.questioner.ask(Question(f"{words} Go on?", choices))
        if answer is None:
            enough = math.ceil(projected * _SAFETY)
            fix = f"To allow it, set a budget: max_budget_usd={enough}, or --max-budget-usd {enough} in a cell."
            raise Failure("limit", f"{words} That is over confirm_usd, and nobody could be asked. {fix}")
        if answer.values != ("go",):
            raise Failure("stopped", "The job was stopped.")

    # The budget, for requests that are sent one by one

    async def hold(self, request: Request) -> Hold | None:
        """Wait until the budget has room for this request, or raise `Failure`. Then send it, and `settle`."""
        spending, budget = self._spending, self._spending.budget_usd
        if not spending.has_limit:
            return None
        estimate = self._estimate_for(request)
        tokens = estimate.own_tokens(request)
        if budget is None:
            return Hold(estimate, tokens, 0.0)
        async with spending.turn:  # in order, so that small requests cannot keep a large one waiting
            while True:
                if self._is_closed:
                    raise Failure("stopped", "The job was stopped.")
                if spending.spent_usd >= budget:
                    raise spending.used_up()
                usd = _most_usd(estimate, tokens)
                if not spending.holds or spending.spent_usd + spending.held_usd + usd <= budget:
                    break
                spending.changed.clear()
                await spending.changed.wait()
        spending.holds.add(hold := Hold(estimate, tokens, usd))
        spending.held_usd += usd
        return hold

    def settle(self, hold: Hold | None, cost_usd: float) -> None:
        if hold is None:
            return
        spending = self._spending
        spending.holds.discard(hold)
        spending.held_usd -= hold.usd
        spending.spent_usd += cost_usd
        if cost_usd:  # a request that failed for nothing says nothing of the others
            hold.estimate.learn(hold.own_tokens, cost_usd)
        spending.changed.set()

    # The budget, for batches

    def check_price(self) -> None:
        """A batch's cost is known only at its end, so without a price no limit can hold."""
        for model in (it.model for it in self._estimates if not it.has_price):
            unknown = f"The price of {model} is not known"
            if self._spending.budget_usd is not None:
                fix = "Remove --max-budget-usd, or choose another --model."
                raise Failure("limit", f"{unknown}, so a batch cannot be held to a budget. {fix}")
            self._job.transcript.add(Notice(f"{unknown}, so this batch's cost was not checked first.", warning=True))

    async def next_batch(
        self, places: Sequence[T], rows: int, requests: Callable[[Sequence[T]], Iterable[Request | Failure]]
    ) -> Sequence[T]:
        """Those of `places` that may go now, with `rows` of the job unsent. Each is one request, and packs come first.

        Under a budget, every earlier batch must have been charged.
        """
        spending, budget = self._spending, self._spending.budget_usd
        self._release_batch()
        self._unsent = rows
        await self.confirm()
        if budget is None or not self._estimates:
            return places
        async with spending.turn:
            while spending.holds:  # of another job
                spending.changed.clear()
                await spending.changed.wait()
            usual = await shared_loop.in_thread(self._usual_estimate, places, requests)
            chosen, usd = await shared_loop.in_thread(self._step, usual, places, requests, budget)
            if not chosen:
                raise spending.used_up()
            self.longest_answer = self._longest_answer(usual, len(chosen), usd, budget - spending.spent_usd)
            self._batch = Hold(usual, 0.0, usd)
            spending.holds.add(self._batch)
            spending.held_usd += usd
        if len(chosen) < len(places):
            words = (
                f"To keep to the budget, this batch has {len(chosen):,} of the {plural(len(places), 'request')} left."
            )
            self._job.transcript.add(Notice(f"{words} More are sent when it has been collected."))
        return chosen

    def _usual_estimate(
        self, places: Sequence[T], requests: Callable[[Sequence[T]], Iterable[Request | Failure]]
    ) -> Estimate:
        """For packs or for single rows, whichever most of the requests are."""
        (middle,) = requests([places[(len(places) - 1) // 2]])
        return self._estimate_for(middle) if isinstance(middle, Request) else self._estimates[0]

    def _longest_answer(self, estimate: Estimate, count: int, held_usd: float, left_usd: float) -> int | None:
        """Nothing can stop a batch. So until rows have shown their cost, no answer may pass its share."""
        per_token = estimate.rest_usd(1) - estimate.rest_usd(0)
        if count == 1 or (estimate.seen >= _ROWS_TO_TRUST and not self.has_cut_answers) or not per_token:
            return None
        held_for_answer = max(USUAL_ANSWER_TOKENS, (estimate.mean_rest_usd - estimate.rest_usd(0)) / per_token)
        return int(_SAFETY * held_for_answer + max(left_usd - held_usd, 0) / count / per_token)

    def _release_batch(self) -> None:
        self.settle(self._batch, 0.0)
        self._batch = None

    def charge(self, cost_usd: float, like: Request | None, is_earlier: bool) -> None:
        """For one answer in a batch, to a request `like` this. An earlier run's cost was agreed to then."""
        self._spending.spent_usd += cost_usd
        if is_earlier and self._spending.allowed_usd is not None:
            self._spending.allowed_usd += cost_usd
        for estimate in self._estimates:
            if cost_usd and like and estimate.settings is like.settings:
                estimate.learn(estimate.mean_tokens, cost_usd)

    def _step(
        self,
        estimate: Estimate,
        places: Sequence[T],
        requests: Callable[[Sequence[T]], Iterable[Request | Failure]],
        budget: float,
    ) -> tuple[Sequence[T], float]:
        """The rows of the next batch, and what to hold for them. They all go if they fit; if not, steps grow."""
        spent = self._spending.spent_usd
        left, mean_input = budget - spent, estimate.input_usd(estimate.mean_tokens)
        rest = max(estimate.rest_usd(USUAL_ANSWER_TOKENS), estimate.mean_rest_usd)
        room, count = left, len(places)
        if _SAFETY * (mean_input + rest) * count > left:
            if left < _NOT_WORTH_A_BATCH * budget:
                return [], 0.0
            first = int(_SMALL_STEP * budget / (_SAFETY * (mean_input + rest)))
            if estimate.seen >= _ROWS_TO_TRUST or (estimate.seen and spent > budget / 4):
                rest = max(estimate.mean_rest_usd, 0.0)
            if _SAFETY * (mean_input + rest) * count > left:
                room = min(left, max(_SMALL_STEP * budget, left / 2))
            fitting = int(room / (_SAFETY * (mean_input + rest)))
            count = min(count, max(min(fitting, max(first, _STEP_GROWTH * estimate.seen)), 1))
            # At random, since the first rows of a sorted frame say little about the cost of the last.
            places = [places[at] for at in sorted(random.Random(0).sample(range(len(places)), count))]
        usd = 0.0
        for number, request in enumerate(requests(places)):
            if isinstance(request, Request):
                own = self._estimate_for(request)
                own_rest = rest if own is estimate else max(own.rest_usd(USUAL_ANSWER_TOKENS), own.mean_rest_usd)
                more = _SAFETY * (own.input_usd(own.own_tokens(request)) + own_rest)
                may_go_alone = not usd and (not spent or more <= left * _SAFETY)
                if usd + more > room and not may_go_alone:
                    return places[:number], usd
                usd += more
        return places, usd

    def _estimate_for(self, request: Request) -> Estimate:
        for estimate in self._estimates:
            if estimate.settings is request.settings:
                return estimate
        self._estimates.append(estimate := Estimate(request, self._rate))
        return estimate
