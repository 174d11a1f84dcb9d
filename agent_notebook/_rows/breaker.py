"""When failures in a row mean that a job should stop, whatever succeeded before them."""

from __future__ import annotations

from typing import Literal

from .._core.errors import Failure

_OF_THE_SERVICE = {"rate_limit": 3, "service": 5, "process": 5}
OF_THE_ROWS = 20  # refusals, bad requests and bad answers, which may be the fault of one stretch of the frame


class Breaker:
    def __init__(self) -> None:
        self.streak = 0
        self._of_the_service = 0

    def verdict(self, failure: Failure | None, rows_left: int) -> Literal["go on", "try elsewhere", "stop"]:
        if failure is None:
            self.streak = self._of_the_service = 0
            return "go on"
        if failure.cause == "input":  # it cost nothing
            return "go on"
        self.streak += 1
        self._of_the_service = self._of_the_service + 1 if failure.cause in _OF_THE_SERVICE else 0
        if failure.cause in _OF_THE_SERVICE and self._of_the_service >= _OF_THE_SERVICE[failure.cause]:
            return "stop"
        # A resumed job may have little left but the rows that failed before. It is let finish.
        return "try elsewhere" if self.streak >= OF_THE_ROWS and rows_left > self.streak else "go on"
