"""How fast a job may send once it has been refused.

Where the service names a wait, nothing is sent until it is over, and requests are then spaced. The new rate is just
under the one that was refused. It grows with the cube of the time since, so it stays near a limit that holds, and still
finds one that has risen. Where no wait is named, as when the service is overloaded, the rows in flight are halved, and
won back a little with each success.
"""

from __future__ import annotations

import math
import time
from collections.abc import Callable

_LONGEST_PAUSE = 30.0
_MARGIN = 0.96
_ENOUGH_TO_TRUST = 25  # accepted requests; a first rate that rests on fewer grows quickly
_CATCH_UP_SECONDS = 0.05  # a timer wakes late, and the next request makes up for that much


class Pace:
    def __init__(self, most: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._most, self._window, self._clock = most, float(most), clock
        self._pause, self._resume_at = 0.5, 0.0
        self.allowed_rate: float | None = None  # requests a second, as last measured
        self._rate, self._seconds_to_double = math.inf, math.inf
        self._next_at = 0.0
        self._is_waiting = self._has_heard = False
        # A round runs from one refusal to the next.
        self._round_began = self._refused_at = clock()
        self._sent = self._refused = 0

    @property
    def in_flight(self) -> int:
        return int(self._window)

    @property
    def seconds_to_wait(self) -> float:
        return max(0.0, max(self._resume_at, self._next_at) - self._clock())

    @property
    def is_slowed(self) -> bool:
        return self._resume_at > self._clock() or self.in_flight < self._most

    def allow(self, most: int) -> None:
        """A job that has been slowed still has to win its rows back."""
        self._window = float(most) if self._window >= self._most else min(self._window, most)
        self._most = most

    def sending(self) -> None:
        now = self._clock()
        if self._is_waiting:
            self._begin_round(now)
        self._sent += 1
        self._next_at = max(self._next_at, now - _CATCH_UP_SECONDS) + 1 / self._rate_at(now)

    def succeeded(self) -> None:
        now = self._hear()
        if self.allowed_rate and not self._is_waiting:  # a limit is no lower than what has got through
            self.allowed_rate = max(self.allowed_rate, self._sent / (now - self._round_began + 1))
        self._window, self._pause = min(self._most, self._window + 1 / self._window), 0.5

    def rate_limited(self, retry_after: float | None) -> None:
        now = self._hear()
        if retry_after:
            if not self._is_waiting:
                self._is_waiting, self._refused_at = True, now
            self._refused += 1
            self._resume_at = max(self._resume_at, now + retry_after)
        elif self._resume_at <= now:  # rows that were in flight together count as one warning
            self._window, self._pause = max(1.0, self._window / 2), min(self._pause * 2, _LONGEST_PAUSE)
            self._resume_at = now + self._pause

    def discount_pause(self, seconds: float) -> None:
        """Time in which the job chose to send nothing says nothing of the limit."""
        if not self._is_waiting:  # otherwise this round has been measured already
            self._round_began = min(self._round_began + seconds, self._clock())

    def _hear(self) -> float:
        """The first round counts from the first reply. Before that, seconds may go on starting the engine."""
        now = self._clock()
        if not self._has_heard:
            self._has_heard, self._round_began = True, now
        return now

    def _rate_at(self, moment: float) -> float:
        return self._rate * (1 + (max(0.0, moment - self._round_began) / self._seconds_to_double) ** 3)

    def _begin_round(self, now: float) -> None:
        accepted, lasted = max(self._sent - self._refused, 1), self._refused_at - self._round_began
        self.allowed_rate = accepted / (self._resume_at - self._round_began)
        too_fast = self._rate_at(self._refused_at)
        if is_first := too_fast == math.inf:
            too_fast = accepted / max(lasted, 1)
        elif lasted < 1:  # far too fast, but a short burst says little of what a steady rate would get
            too_fast = min(too_fast, max(accepted, too_fast * 0.75))
        self._rate = _MARGIN * too_fast
        self._seconds_to_double = 3 if is_first and accepted < _ENOUGH_TO_TRUST else 60
        self._round_began = self._next_at = now
        self._is_waiting, self._sent, self._refused = False, 0, 0
