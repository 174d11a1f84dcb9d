"""Which failures end a job: those that every row would meet, and those that go on and on."""

from __future__ import annotations

from .._core.errors import Failure

FAILS_EVERY_ROW = ("credentials", "model", "endpoint", "startup", "quota")
PROBES = 5
_OF_THE_SERVICE = {"rate_limit": 3, "overloaded": 3, "long_wait": 3, "forbidden": 3, "service": 5, "process": 5}
_OF_THE_ROWS = 20  # refusals, bad requests and bad answers


class Breaker:
    """Failures in a row prove little: a resumed job begins with all the rows that failed before.

    So a few rows from elsewhere in the frame, the probes, are tried first. The job ends only if they all fail too.
    """

    def __init__(self) -> None:
        self.streak = 0
        self._of_the_service = 0

    def is_in_doubt(self, failure: Failure | None, rows_left: int) -> bool:
        """Call it for each row that has ended."""
        if failure is None:
            self.streak = self._of_the_service = 0
            return False
        if failure.cause == "input":  # it cost nothing
            return False
        self.streak += 1
        self._of_the_service = self._of_the_service + 1 if failure.cause in _OF_THE_SERVICE else 0
        if failure.cause in _OF_THE_SERVICE and self._of_the_service >= _OF_THE_SERVICE[failure.cause]:
            return rows_left > PROBES
        # A resumed job may have little left but the rows that failed before. It is let finish.
        return _OF_THE_ROWS <= self.streak < rows_left
