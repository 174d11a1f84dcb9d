"""When a job has gone so long without an answer that it should say so."""

from __future__ import annotations

import time
from typing import Generic, TypeVar

T = TypeVar("T")
_LEAST_SECONDS = 15.0
_FIRST_ROW_SECONDS = 45.0  # until one has ended, nothing shows how long a row takes
_TIMES_THE_SLOWEST = 3


class StallWatch(Generic[T]):
    def __init__(self) -> None:
        self._began: dict[T, float] = {}  # oldest first
        self._ended_at = 0.0
        self._patience: float | None = None

    def began(self, task: T) -> None:
        self._began[task] = time.monotonic()

    def ended(self, task: T) -> None:
        self._ended_at = time.monotonic()
        took = self._ended_at - self._began.pop(task, self._ended_at)
        self._patience = max(self._patience or _LEAST_SECONDS, _TIMES_THE_SLOWEST * took)

    def overdue(self) -> tuple[T, float] | None:
        """The oldest request and its age. None while other rows still end, since the job itself is then moving."""
        for task, began in self._began.items():
            now = time.monotonic()
            is_overdue = now - max(began, self._ended_at) > (self._patience or _FIRST_ROW_SECONDS)
            return (task, now - began) if is_overdue else None
        return None
