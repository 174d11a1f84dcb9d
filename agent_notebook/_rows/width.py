"""How many requests one model should have in flight, found by trying. No I/O.

Throughput is the number in flight over the time that each takes. So the width doubles until requests slow down in step
with it, which means that the server only queues them, and halves while that makes them quicker in step. Rows that
vary in length can fake either, so a change must stand out from their spread, and a settled width is tried again.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from statistics import fmean

START, CEILING = 4, 128
_FLOOR = 2  # so that a server with one slot has its next request at hand
_IN_STEP = 0.7  # the slope of log time on log load past which twice the width buys under a quarter more
_NO_SLOWER = 0.15  # in log time; the first climb then takes two steps at once
_STANDARD_ERRORS = 2
# One long row delays all that queue behind it, which blurs the slope. So less is asked of it when requests are slow.
_SLOW, _IN_STEP_WHEN_SLOW = math.log(3), 0.35
_LEAST_CHANGE = 0.3  # in log load; over less, a slope is noise
_SHARE_TO_WAIT_FOR = 0.75  # of a trial's requests, so that one long row does not hold up the rest
_CAREFUL_TRIAL = 24  # requests, once the first climb is over
_FIRST_REST, _LONGEST_REST = 8, 512  # requests between trials


@dataclass(eq=False)
class Flight:
    sent_at: float
    load: int  # requests in flight, with this one
    seconds: float | None = None


@dataclass(frozen=True)
class _Timing:
    """Means of logarithms, on which a few very long rows have little hold."""

    load: float
    time: float
    variance: float  # of `time`

    @classmethod
    def of(cls, flights: list[Flight], now: float) -> _Timing:
        times = [math.log(max(it.seconds or now - it.sent_at, 1e-6)) for it in flights]
        mean, count = fmean(times), len(times)
        variance = sum((it - mean) ** 2 for it in times) / (count - 1) / count
        return cls(fmean(math.log(it.load) for it in flights), mean, variance)

    def only_queues_beyond(self, narrower: _Timing, *, is_slow: bool) -> bool:
        in_step = (_IN_STEP_WHEN_SLOW if is_slow else _IN_STEP) * max(self.load - narrower.load, _LEAST_CHANGE)
        return self.time - narrower.time > max(in_step, _STANDARD_ERRORS * math.sqrt(self.variance + narrower.variance))


class Width:
    def __init__(self) -> None:
        self.now = START
        self._step = 0  # that led to this width, in doublings; 0 after a rest
        self._before: _Timing | None = None
        self._quickest = math.inf  # log time
        self._trial: list[Flight] = []
        self._least_trial = START
        self._rest, self._resting = _FIRST_REST, 0

    def sent(self, flight: Flight) -> None:
        """A width that is not used, as under a rate limit, is not on trial, and so does not grow."""
        if self._resting:
            self._resting -= 1
        elif len(self._trial) < self._trial_size and (flight.load > self.now / 2 or self._before is None):
            self._trial.append(flight)

    def dropped(self, flight: Flight) -> None:
        """The time that a failure took says nothing."""
        if flight in self._trial:
            self._trial.remove(flight)

    def answered(self, flight: Flight, seconds: float, now: float) -> None:
        flight.seconds = seconds
        if sum(it.seconds is not None for it in self._trial) >= _SHARE_TO_WAIT_FOR * self._trial_size:
            timing, self._trial = _Timing.of(self._trial, now), []
            self._judge(timing)

    @property
    def _trial_size(self) -> int:
        return max(self._least_trial, self.now // 2)

    def _judge(self, timing: _Timing) -> None:
        before, self._before = self._before, timing
        self._quickest = min(self._quickest, timing.time + math.sqrt(timing.variance))
        is_slow = timing.time - self._quickest > _SLOW
        if before is None or not self._step:
            self._move(-1 if is_slow and self.now > _FLOOR else 1)
        elif self._step > 0 and not timing.only_queues_beyond(before, is_slow=is_slow):
            is_no_slower = self._least_trial == START and abs(timing.time - before.time) < _NO_SLOWER
            self._move(2 if is_no_slower and self.now * 4 <= CEILING else 1)
        elif self._step > 0 or before.only_queues_beyond(timing, is_slow=is_slow):
            self._least_trial = _CAREFUL_TRIAL
            self._move(-1)
        else:
            self._quickest += (timing.time - self._quickest) / 3  # perhaps the rows have grown longer
            self.now, self._before = self.now * 2, before
            self._settle()

    def _move(self, step: int) -> None:
        if _FLOOR <= (width := int(self.now * 2.0**step)) <= CEILING:
            self.now, self._step = width, step
        else:
            self._settle()

    def _settle(self) -> None:
        self._step, self._resting, self._rest = 0, self._rest, min(2 * self._rest, _LONGEST_REST)
