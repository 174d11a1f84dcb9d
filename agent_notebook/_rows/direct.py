"""Asking for rows straight from the Messages API. It is slow to import; after that, it runs on the shared loop."""

from __future__ import annotations

import asyncio
import itertools
import random
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any

from .._claude import failures
from .._claude.contract import Setup
from .._claude.direct.client import Clients, stream_message
from .._claude.direct.models import model_name, whole_number
from .._claude.direct.params import Params, has_cached_prefix, insisting, is_strict, without_strict
from .._claude.direct.prices import price_of
from .._claude.direct.replies import TOKEN_KINDS, Lasting, Passing, StrictRefused, read_message
from .._claude.endpoint import is_scripted
from .._core import shared_loop
from .._core.errors import Failure
from .._core.transcript import Json, Notice, Text, Transcript
from .._requests.lifecycle import Lifecycle
from .._requests.request import Reply, Request
from .request_body import params_for

_RETRIES = 3
_WRITER_SECONDS = 15.0  # how long rows wait for the one that writes the prompt cache
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 30.0


def has_price(setup: Setup) -> bool:
    return price_of(model_name(setup.options, setup.environ), {}) is not None


def account_for(message: Json, asked_model: str, row: Transcript, *, rate: float = 1.0) -> None:
    """`rate` is the share of the full price that is charged."""
    usage = {kind: (message.get("usage") or {}).get(kind) or 0 for kind in TOKEN_KINDS}
    model = message.get("model") or asked_model
    is_counted = any(usage.values())  # some gateways report no usage, which does not make a reply free
    price = (price_of(model, message["usage"]) or price_of(asked_model, message["usage"])) if is_counted else None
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


def as_it_is(params: Json) -> Json:
    return params


Change = Callable[[Json], Json]


async def ask_twice_at_most(send: Callable[[Change], Awaitable[Json]], setup: Setup, row: Transcript) -> Reply:
    """A reply with no answer in it is asked for once more. `send` makes the row's request, with a change to it."""
    message = await send(as_it_is)
    try:
        return reply_in(message, setup, row)
    except Failure as failure:
        change = _SECOND_TRIES.get(failure.message)
        if change is None or setup.options.get("max_turns") == 1:
            raise
    if setup.schema is not None:
        row.add(Notice(failures.ASKED_AGAIN))
    return replace(reply_in(await send(change), setup, row), requests=2)


_SECOND_TRIES: dict[str, Change] = {
    failures.EMPTY: as_it_is,
    failures.NOT_STRUCTURED: insisting,
    failures.NOT_ENFORCED: without_strict,
}


class DirectEngine:
    """Make it off the shared loop."""

    can_stop_rows = True

    def __init__(self, setup: Setup) -> None:
        self._setup, self._params = setup, Params(setup)
        retries = whole_number(setup.environ, "CLAUDE_CODE_MAX_RETRIES")
        self._retries = _RETRIES if retries is None else retries
        self._clients = Clients(setup.environ)
        self._has_cache = False
        self._writer: asyncio.Event | None = None  # of the request that is writing the cache; set when it is through
        self._takes_strict: bool | None = None  # unknown until the endpoint has answered

    async def ask(self, request: Request, lifecycle: Lifecycle[Any]) -> Reply:
        row, params = lifecycle.transcript, params_for(request, self._params)
        row.set_scripted(is_scripted(self._setup.environ))
        return await ask_twice_at_most(lambda change: self._send_strictly(change(params), row), self._setup, row)

    def withdraw(self) -> None:
        """A row that waits for the cache is stopped like any other."""

    def close(self) -> None:
        shared_loop.submit(self._clients.close())

    async def _send_strictly(self, params: Json, row: Transcript) -> Json:
        """A gateway or local server may refuse `strict` in any words, so a refused request is tried without it."""
        if self._takes_strict is False or not is_strict(params):
            return await self._send(without_strict(params), row)
        try:
            message = await self._send(params, row)
            self._takes_strict = True
        except Failure as failure:
            if not (isinstance(failure, StrictRefused) or (failure.cause == "api" and not self._takes_strict)):
                raise
            message = await self._send(without_strict(params), row)
            self._takes_strict = bool(self._takes_strict)
        return message

    @asynccontextmanager
    async def _turn_to_send(self, params: Json) -> AsyncIterator[None]:
        """A prefix can be read once a reply to it has begun. Rows sent sooner would each pay to write it.

        So one request goes first. If it fails or hangs, another takes its place.
        """
        if self._has_cache or not has_cached_prefix(params):
            yield
            return
        while self._writer and not self._writer.is_set():
            await self._writer.wait()
        if self._has_cache:
            yield
            return
        self._writer = mine = asyncio.Event()
        timer = asyncio.get_running_loop().call_later(_WRITER_SECONDS, mine.set)
        try:
            yield
            self._reply_began()
        finally:
            timer.cancel()
            mine.set()

    def _reply_began(self) -> None:
        if self._writer:
            self._has_cache = True
            self._writer.set()

    async def _send(self, params: Json, row: Transcript) -> Json:
        for tries in itertools.count():
            message: Json = {}
            try:
                async with self._turn_to_send(params):
                    with self._clients.borrow() as client:
                        await stream_message(
                            client, params, self._setup, message, self._reply_began, row.set_rate_limits
                        )
                break
            except Failure as failure:
                if not _is_worth_retrying(failure, params) or tries >= self._retries:
                    raise
                pause = failure.retry_after or min(_FIRST_PAUSE * 2**tries, _LONGEST_PAUSE) * random.uniform(0.75, 1)
            finally:
                if message:
                    account_for(message, params["model"], row)
            await asyncio.sleep(pause)
        return message


def _is_worth_retrying(failure: Failure, params: Json) -> bool:
    """A rate limit or an overload is left to the scheduler, which sets the pace of all the rows."""
    if isinstance(failure, Lasting) or (isinstance(failure, StrictRefused) and is_strict(params)):
        return False
    return failure.cause in ("service", "endpoint") or isinstance(failure, Passing)
