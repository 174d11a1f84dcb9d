"""Every answer of a comparison, and its score: a cell for each variant, repeat and row."""

from __future__ import annotations

import copy
import threading
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from .._core.errors import Cause
from .._records.row_log import RowFacts

NOT_RUN, ANSWERED, INVALID, FAILED = range(4)  # INVALID is the model's fault, and FAILED is not
NO_ANSWER = -1


class Sheet:
    """Filled from any thread. Read a `snapshot`."""

    def __init__(self, variants: int, repeats: int, rows: int) -> None:
        shape = variants, repeats, rows
        self.state = np.full(shape, NOT_RUN, np.int8)
        self.code = np.full(shape, NO_ANSWER, np.int32)  # equal for answers that count as the same
        self.score, self.cost_usd, self.seconds = (np.full(shape, np.nan) for _ in range(3))
        self.judge_cost_usd = np.zeros(shape)
        self.judge_model: str | None = None
        self.answer, self.error, self.reason = (np.full(shape, None, object) for _ in range(3))
        self.was_asked = np.zeros(shape, bool)  # rows with the same prompt share a request, which the first one has
        self.answered_with = np.tile(np.arange(rows), (variants, 1))  # that first row, by variant
        self.asked_now = np.zeros(rows, bool)  # by row: this run has had the end of a request for it
        self.codes: dict[Hashable, int] = {}
        self.models: dict[int, str] = {}  # that answered, by variant
        self.last_cause: Cause = "service"  # of a request that failed
        self.version = 0
        self._lock = threading.Lock()

    def put(
        self, cells: Cells, state: int, facts: RowFacts, *, answer: Any = None, key: Hashable = None, error: str = ""
    ) -> None:
        variant, repeat, rows = cells
        with self._lock:
            code = self.codes.setdefault(key, len(self.codes)) if state == ANSWERED else NO_ANSWER
            for row in rows:
                at = variant, repeat, row
                self.state[at], self.code[at], self.answer[at], self.error[at] = state, code, answer, error or None
                self.cost_usd[at], self.answered_with[variant, row] = 0.0, rows[0]
            first = variant, repeat, rows[0]
            self.was_asked[first], self.cost_usd[first], self.seconds[first] = True, facts.cost_usd, facts.seconds
            if facts.model and state == ANSWERED:
                self.models[variant] = facts.model
            self.version += 1

    def note_asked(self, row: int) -> None:
        with self._lock:
            self.asked_now[row] = True

    def put_score(self, at: Cell, score: float, reason: str | None = None) -> None:
        with self._lock:
            self.score[at], self.reason[at] = score, reason
            self.version += 1

    def put_judging(self, at: Cell, facts: RowFacts) -> None:
        with self._lock:
            self.judge_cost_usd[at], self.judge_model = facts.cost_usd, facts.model or self.judge_model

    def put_unscored(self, at: Cell, error: str) -> None:
        """The judge failed, which is no fault of the answer."""
        with self._lock:
            self.state[at], self.error[at] = FAILED, error
            self.version += 1

    def snapshot(self) -> Sheet:
        with self._lock:
            copied = copy.copy(self)
            vars(copied).update({name: held.copy() for name, held in vars(self).items() if hasattr(held, "copy")})
        return copied


Cell = tuple[int, int, int]  # a variant, a repeat and a row
Cells = tuple[int, int, Sequence[int]]  # a variant, a repeat, and rows that have one prompt, in the order asked
