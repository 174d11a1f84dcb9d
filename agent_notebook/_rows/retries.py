"""Whether a row that was turned away is tried again, and who waits: the row alone, or the whole job."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable

from .._core.errors import Failure
from .pace import Pace

_TRIES = {"rate_limit": 5, "overloaded": 5, "process": 2}
_FIRST_PAUSE = 0.25
_LONE_ROW_SECONDS = 10  # of waits for a row that is refused again and again while the others get through


class Retries:
    """A gateway may refuse one row for ever. So the job slows only once two rows in a row have been turned away."""

    def __init__(self, pace: Pace) -> None:
        self._pace = pace
        self._tries: Counter[Hashable] = Counter()
        self._turned_away: set[Hashable] = set()  # the rows first refused since the last success
        self.is_overloaded = False  # whether the job last slowed for an overload, which is no rate limit

    def seconds_until_next_try(self, task: Hashable, failure: Failure | None) -> float | None:
        """None if the row has had its last try."""
        wait = self._wait_after(task, failure) if failure and failure.cause in _TRIES else None
        if wait is None:
            del self._tries[task]
        if failure is None:
            self._turned_away.clear()
        return wait

    def _wait_after(self, task: Hashable, failure: Failure) -> float | None:
        tries = self._tries[task] = self._tries[task] + 1
        wait = 0.0 if failure.cause == "process" else self._wait_when_turned_away(task, failure, tries)
        return wait if tries < _TRIES[failure.cause] else None

    def _wait_when_turned_away(self, task: Hashable, failure: Failure, tries: int) -> float | None:
        has_met_limit, wait = bool(self._pace.allowed_rate), failure.retry_after or _FIRST_PAUSE * 2**tries
        if tries == 1:
            self._turned_away.add(task)
        if task not in self._turned_away:
            return wait if has_met_limit or (failure.retry_after or 0) * tries <= _LONE_ROW_SECONDS else None
        if len(self._turned_away) == 1 and not has_met_limit:
            return wait
        self.is_overloaded = failure.cause == "overloaded"
        self._pace.rate_limited(failure.retry_after)
        return 0.0
