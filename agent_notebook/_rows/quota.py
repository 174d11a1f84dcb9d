"""Keeping within the rate limits that a model's replies state. No I/O.

Each limit is a bucket that refills steadily, by the limit in a minute. We keep our own copy of it, and lower that
whenever a reply shows less: the bucket may be shared with others, or hold far less than a minute's worth.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from .._core.transcript import RateLimits

_SHARE_OF_RATE = 0.98  # so that room builds up for requests that arrive in a bunch
_CATCH_UP_SECONDS = 0.02  # a timer wakes late, and the next request makes up for that much
_RESERVE_SECONDS = 1  # of a limit, left for others who use the key
_REPLIES_AVERAGED = 50


class Consumption(NamedTuple):
    requests: float = 0.0
    sent: float = 0.0  # tokens
    written: float = 0.0

    def by_limit(self) -> dict[str, float]:
        tokens = {"input-tokens": self.sent, "output-tokens": self.written, "tokens": self.sent + self.written}
        return {"requests": self.requests, **tokens}


@dataclass(frozen=True)
class Charge:
    """What was taken for one request, and the running totals with it."""

    at: float
    size: float
    use: Consumption
    count: int
    total_size: float


@dataclass
class _Bucket:
    rate: float  # a second
    capacity: float  # the most that it has been seen to hold
    level: float
    at: float

    def level_at(self, now: float) -> float:
        most = self.capacity + _CATCH_UP_SECONDS * self.rate
        return min(most, self.level + (now - self.at) * self.rate * _SHARE_OF_RATE)

    def take(self, amount: float, now: float) -> None:
        self.level, self.at = self.level_at(now) - amount, now

    def seconds_until(self, amount: float, now: float) -> float:
        """A request that is larger than the bucket goes when that is full."""
        return (min(amount, self.capacity) - self.level_at(now)) / (self.rate * _SHARE_OF_RATE)


class Quota:
    """A request's `size` is a guess at its input tokens. Replies show what to add to that, and how much is written."""

    def __init__(self) -> None:
        self._buckets: dict[str, _Bucket] = {}
        self._count, self._total_size = 0, 0.0
        self._replies, self._unsized, self._written = 0, 0.0, 0.0
        self._newest_heard = 0

    def seconds_to_wait(self, size: float, now: float) -> float:
        use = self._likely(1, size).by_limit()
        return max([0.0, *(bucket.seconds_until(use[name], now) for name, bucket in self._buckets.items())])

    @property
    def allowed_rate(self) -> float | None:
        """Requests a second, for those like the ones so far."""
        use = self._likely(1, self._total_size / max(self._count, 1)).by_limit()
        return min((bucket.rate / use[name] for name, bucket in self._buckets.items() if use[name]), default=None)

    def charge(self, size: float, now: float) -> Charge:
        self._count, self._total_size = self._count + 1, self._total_size + size
        self._take(use := self._likely(1, size), now)
        return Charge(now, size, use, self._count, self._total_size)

    def settle(self, charge: Charge, used: Consumption, limits: RateLimits, now: float) -> None:
        self._take(Consumption(*(real - likely for real, likely in zip(used, charge.use, strict=True))), now)
        if used.sent or used.written:
            self._replies = min(self._replies + 1, _REPLIES_AVERAGED)
            self._unsized += (used.sent - charge.size - self._unsized) / self._replies
            self._written += (used.written - self._written) / self._replies
        if limits and charge.count > self._newest_heard:
            self._newest_heard = charge.count
            self._hear(charge, used, limits, now)

    def _hear(self, charge: Charge, used: Consumption, limits: RateLimits, now: float) -> None:
        """The figures are taken to be from when the request arrived, so what has gone since is not in them."""
        since = self._likely(self._count - charge.count, self._total_size - charge.total_size).by_limit()
        own = used.by_limit()
        for name, (limit, remaining) in limits.items():
            rate = limit / 60
            bucket = self._buckets.setdefault(name, _Bucket(rate, 0.0, remaining, now))
            bucket.rate, bucket.capacity = rate, min(limit, max(bucket.capacity, remaining + own[name]))
            refilled = rate * (now - charge.at)
            # Others may have taken the refill too. A small bucket cannot spare that much.
            for_others = min(refilled + rate * _RESERVE_SECONDS, max(bucket.capacity - own[name], 0.0) / 2)
            shown = remaining + refilled - for_others - since[name]
            bucket.level, bucket.at = min(bucket.level_at(now), shown), now

    def _likely(self, requests: int, size: float) -> Consumption:
        return Consumption(requests, max(size + requests * self._unsized, 0.0), requests * self._written)

    def _take(self, use: Consumption, now: float) -> None:
        amounts = use.by_limit()
        for name, bucket in self._buckets.items():
            bucket.take(amounts[name], now)
