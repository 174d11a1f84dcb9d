"""Asking for rows straight from the Messages API. It is slow to import; after that, it runs on the shared loop."""

from __future__ import annotations

import asyncio
import itertools
import random
from dataclasses import replace
from typing import Any

from .._claude import failures
from .._claude.contract import Setup
from .._claude.direct.client import Clients, stream_message
from .._claude.direct.models import model_name, whole_number
from .._claude.direct.params import Params, has_cached_prefix, insisting
from .._claude.direct.prices import price_of
from .._claude.direct.replies import TOKEN_KINDS, Passing, read_message
from .._claude.endpoint import is_scripted
from .._core import shared_loop
from .._core.errors import Failure
from .._core.transcript import Json, Notice, Text, Transcript
from .._requests.lifecycle import Lifecycle
from .._requests.request import Reply, Request

_RETRIES = 3
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 30.0


def params_for(request: Request, params: Params) -> Json:
    correction = request.correction.message(quoting=True) if request.correction else ""
    return params.for_row(request.pieces or [request.prompt], request.shared_chars, request.context, correction)


def has_price(setup: Setup) -> bool:
    return price_of(model_name(setup.options, setup.environ), {}) is not None


def account_for(message: Json, asked_model: str, row: Transcript, *, rate: float = 1.0) -> None:
    """`rate` is the share of the full price that is charged."""
    usage = {kind: (message.get("usage") or {}).get(kind) or 0 for kind in TOKEN_KINDS}
    model = message.get("model") or asked_model
    is_counted = any(usage.values())  # some gateways report no usage, which does not make a reply free
    price = (price_of(model, usage) or price_of(asked_model, usage)) if is_counted else None
    row.set_model(model)
    row.add_spent(price.cost_usd * rate if price else 0.0, usage)
    if price is None:
        row.begin_spending()  # which leaves the cost unknown
    elif price.saved_usd:
        row.add_saved(price.saved_usd * rate)


def reply_in(message: Json, setup: Setup, row: Transcript) -> Reply:
    """Raises `Failure` if the message holds no answer."""
    reading = read_message(message, setup)
    if reading.text.strip():
        row.add(Text([reading.text]))
    if reading.failure:
        raise reading.failure
    return Reply(reading.text, reading.structured, reading.raw_structured)


class DirectEngine:
    """Make it off the shared loop."""

    can_stop_rows = True

    def __init__(self, setup: Setup) -> None:
        self._setup, self._params = setup, Params(setup)
        retries = whole_number(setup.environ, "CLAUDE_CODE_MAX_RETRIES")
        self._retries = _RETRIES if retries is None else retries
        self._clients = Clients(setup.environ)
        self._is_warming, self._cache_written = False, asyncio.Event()

    async def ask(self, request: Request, lifecycle: Lifecycle[Any]) -> Reply:
        row, params = lifecycle.transcript, params_for(request, self._params)
        row.set_scripted(is_scripted(self._setup.environ))
        message = await self._send_in_turn(params, row)
        try:
            return reply_in(message, self._setup, row)
        except Failure as failure:
            has_no_answer = failure.message in (failures.NOT_STRUCTURED, failures.EMPTY)
            if not has_no_answer or self._setup.options.get("max_turns") == 1:
                raise
        if self._setup.schema is not None:
            row.add(Notice(failures.ASKED_AGAIN))
            params = insisting(params)
        return replace(reply_in(await self._send(params, row), self._setup, row), requests=2)

    def withdraw(self) -> None:
        """A row that waits for the cache is stopped like any other."""

    def close(self) -> None:
        shared_loop.submit(self._clients.close())

    async def _send_in_turn(self, params: Json, row: Transcript) -> Json:
        """A prefix can be read once a reply to it has begun. Rows sent sooner would each pay to write it."""
        if self._cache_written.is_set() or not has_cached_prefix(params):
            return await self._send(params, row)
        if self._is_warming:
            await self._cache_written.wait()
        self._is_warming = True
        try:
            return await self._send(params, row)
        finally:
            self._cache_written.set()

    async def _send(self, params: Json, row: Transcript) -> Json:
        for tries in itertools.count():
            message: Json = {}
            try:
                with self._clients.borrow() as client:
                    await stream_message(client, params, self._setup, message, self._cache_written.set)
                break
            except Failure as failure:
                if not self._is_worth_retrying(failure) or tries >= self._retries:
                    raise
                pause = failure.retry_after or min(_FIRST_PAUSE * 2**tries, _LONGEST_PAUSE) * random.uniform(0.75, 1)
            finally:
                if message:
                    account_for(message, params["model"], row)
            await asyncio.sleep(pause)
        return message

    def _is_worth_retrying(self, failure: Failure) -> bool:
        if failure.cause == "rate_limit":  # it is for the scheduler, unless every other row is waiting for this one
            return self._is_warming and not self._cache_written.is_set()
        return failure.cause in ("service", "endpoint") or isinstance(failure, Passing)
