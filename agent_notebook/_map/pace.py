"""How many rows to have in flight: halved on a rate limit, and won back a little with each success."""

from __future__ import annotations

import time

_LONGEST_PAUSE = 30.0


class Pace:
    def __init__(self, most: int) -> None:
        self._most, self._window = most, float(most)
        self._pause, self._resume_at = 0.5, 0.0

    @property
    def in_flight(self) -> int:
        return int(self._window)

    @property
    def seconds_to_wait(self) -> float:
        return max(0.0, self._resume_at - time.monotonic())

    def succeeded(self) -> None:
        self._window, self._pause = min(self._most, self._window + 1 / self._window), 0.5

    def rate_limited(self) -> None:
        if not self.seconds_to_wait:  # rows that were in flight together count as one warning
            self._window, self._pause = max(1.0, self._window / 2), min(self._pause * 2, _LONGEST_PAUSE)
            self._resume_at = time.monotonic() + self._pause
