"""Rate limits like the service's: buckets that refill steadily, and the headers that describe them."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta, timezone

from .._core.transcript import Json
from ._replies import HttpError


class Limits:
    """`per_minute` has any of "requests", "tokens", "input-tokens" and "output-tokens". Each model has its own.

    A bucket holds `seconds` of its limit. What a reply writes is taken afterwards, and may leave a debt.
    """

    def __init__(
        self, per_minute: Mapping[str, float], seconds: float = 60, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._per_minute, self._seconds, self._clock = per_minute, seconds, clock
        self._missing: dict[tuple[str, str], tuple[float, float]] = {}  # from a full bucket, and when
        self._lock = threading.Lock()
        self.refused = 0

    def admit(self, model: str, usage: Json, headers: dict[str, str]) -> None:
        """Fill in `headers`, and raise a 429 if there is no room."""
        sent = usage.get("input_tokens", 0) + usage.get("cache_creation_input_tokens", 0)
        needs = {"requests": 1, "tokens": sent, "input-tokens": sent, "output-tokens": 0}
        with self._lock:
            wait = max(
                (min(needs[name], self._size(name)) - self._take(model, name, 0)) / limit * 60
                for name, limit in self._per_minute.items()
            )
            for name, limit in self._per_minute.items():
                left = self._take(model, name, 0 if wait > 0 else needs[name])
                full = datetime.now(timezone.utc) + timedelta(minutes=(self._size(name) - left) / limit)
                shown = max(int(left) if name == "requests" else round(left, -3), 0)  # tokens, to the nearest thousand
                parts = {
                    "limit": f"{limit:.0f}",
                    "remaining": f"{min(shown, limit):.0f}",
                    "reset": f"{full:%Y-%m-%dT%H:%M:%SZ}",
                }
                headers |= {f"anthropic-ratelimit-{name}-{part}": value for part, value in parts.items()}
            if wait > 0:
                self.refused += 1
                raise HttpError(429, "This request would exceed your rate limit", retry_after=math.ceil(wait))

    def wrote(self, model: str, tokens: int) -> None:
        with self._lock:
            for name in self._per_minute.keys() & {"tokens", "output-tokens"}:
                self._take(model, name, tokens)

    def _size(self, name: str) -> float:
        return self._per_minute[name] * self._seconds / 60

    def _take(self, model: str, name: str, amount: float) -> float:
        """It returns what is left."""
        missing, then = self._missing.get((model, name), (0.0, now := self._clock()))
        missing = max(missing - (now - then) * self._per_minute[name] / 60, 0.0) + amount
        self._missing[model, name] = (missing, now)
        return self._size(name) - missing
