"""Where a job's requests wait their turn: a lane for each model, endpoint and key. Runs on the shared loop."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Hashable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from .._claude.direct.models import model_name
from .._claude.endpoint import base_url
from .._core.errors import Failure
from .._core.transcript import Json, Summary, Transcript
from .._requests.request import Request
from .._requests.settings import Settings
from .quota import Consumption, Quota
from .width import START, Flight, Width

_CHARS_PER_TOKEN = 4
_LONG_WAIT_SECONDS = 3


@dataclass(eq=False)
class _Lane:
    width: Width = field(default_factory=Width)
    quota: Quota = field(default_factory=Quota)
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)  # in order, so that a large request is not passed over
    changed: asyncio.Event = field(default_factory=asyncio.Event)
    load: int = 0
    has_met_limit: bool = False
    waits_until: float = 0.0


@dataclass(eq=False)
class _Route:
    """The requests that share their settings. Those on the CLI or an executor take a process or a worker each."""

    settings: Settings
    lane: _Lane
    is_direct: bool = False  # as its last reply showed


class Lanes:
    """With a `concurrency`, only the rate limits hold a request back here. `moved` is called as each one leaves."""

    def __init__(self, concurrency: int | None, moved: Callable[[], object]) -> None:
        self._concurrency, self._moved = concurrency, moved
        self._lanes: dict[Hashable, _Lane] = {}
        self._routes: list[_Route] = []
        self._not_direct = 0  # in flight
        self._is_closed = False
        self.waiting = 0

    @property
    def width(self) -> int:
        """Of the job. It has room for rows that are being recorded, so that they keep no request waiting."""
        direct = {route.lane for route in self._routes if route.is_direct}
        return self._concurrency or sum(lane.width.now * 5 // 4 for lane in direct) or START

    @property
    def in_flight(self) -> int:
        return sum(lane.load for lane in self._lanes.values())

    @property
    def allowed_rate(self) -> float | None:
        """Of the slowest lane that has had to wait for its limit."""
        rates = (lane.quota.allowed_rate for lane in self._lanes.values() if lane.has_met_limit)
        return min(filter(None, rates), default=None)

    @property
    def has_long_wait(self) -> bool:
        return any(lane.waits_until > time.monotonic() + _LONG_WAIT_SECONDS for lane in self._lanes.values())

    def close(self) -> None:
        """Requests that would have to wait are refused."""
        self._is_closed = True
        self._wake()

    @asynccontextmanager
    async def turn(self, request: Request, row: Transcript) -> AsyncIterator[None]:
        """Send the request inside this. It learns from what the engine has put in `row`."""
        route, size = self._route_for(request.settings), len(request.prompt) / _CHARS_PER_TOKEN
        await self._wait(route, size)
        lane, is_unproven, before, now = route.lane, not route.is_direct, row.summary.usage, time.monotonic()
        lane.load, self._not_direct = lane.load + 1, self._not_direct + is_unproven
        charge, is_answered = lane.quota.charge(size, now), False
        lane.width.sent(flight := Flight(now, lane.load))
        row.set_rate_limits(None)
        try:
            yield
            is_answered = True
        finally:
            summary, now = row.summary, time.monotonic()
            lane.load, self._not_direct = lane.load - 1, self._not_direct - is_unproven
            lane.quota.settle(charge, _use_in(summary, before, is_answered), summary.rate_limits or {}, now)
            if is_answered:
                route.is_direct = summary.rate_limits is not None
            if is_answered and route.is_direct:
                lane.width.answered(flight, now - max(summary.asked_at, flight.sent_at), now)
            else:
                lane.width.dropped(flight)
            self._wake()

    async def _wait(self, route: _Route, size: float) -> None:
        lane = route.lane
        self.waiting += 1
        try:
            async with lane.turn:
                while (pause := lane.quota.seconds_to_wait(size, time.monotonic())) or self._is_full(route):
                    if self._is_closed:
                        raise Failure("stopped", "The job was stopped.")
                    lane.has_met_limit |= bool(pause)
                    lane.waits_until = time.monotonic() + pause
                    lane.changed.clear()
                    timer = asyncio.get_running_loop().call_later(pause or 1, lane.changed.set)
                    try:
                        await lane.changed.wait()
                    finally:
                        timer.cancel()
        finally:
            self.waiting -= 1
            self._moved()

    def _is_full(self, route: _Route) -> bool:
        if self._concurrency:
            return False
        return route.lane.load >= route.lane.width.now if route.is_direct else self._not_direct >= START

    def _wake(self) -> None:
        for lane in self._lanes.values():
            lane.changed.set()

    def _route_for(self, settings: Settings) -> _Route:
        for route in self._routes:
            if route.settings is settings:
                return route
        setup = settings.setup(None, remember=False)
        keys = (setup.environ.get(name) for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"))
        name = (model_name(setup.options, setup.environ), base_url(setup.environ), *keys)
        self._routes.append(route := _Route(settings, self._lanes.setdefault(name, _Lane())))
        return route


def _use_in(row: Summary, before: Json, is_answered: bool) -> Consumption:
    """What is read from the prompt cache does not count towards a limit."""
    kinds = ("input_tokens", "cache_creation_input_tokens", "output_tokens")
    fresh, cached, written = ((row.usage.get(kind) or 0) - (before.get(kind) or 0) for kind in kinds)
    return Consumption(is_answered or bool(written), fresh + cached, written)
