"""Scoring by a function of the user's."""

from __future__ import annotations

import inspect
import math
import threading
from collections.abc import Callable
from typing import Any, SupportsFloat

from .._core.errors import BadInput, Failure
from .._core.limits import one_line
from .._rows.row_values import RowValues
from .._rows.source import Source
from .._values.tables.row_context import Row

_RETURNS = "It must return True or False, a number, or None to leave the row out."


class ScoreFunction:
    def __init__(self, function: Callable[[Any, Any], Any], source: Source | None) -> None:
        if not callable(function) or inspect.iscoroutinefunction(function):
            raise BadInput("score takes a plain function, as in: def score(row, answer): return answer == row['label']")
        try:
            inspect.signature(function).bind(None, None)
        except (TypeError, ValueError):
            raise BadInput("The score function must take two arguments: the row and the answer.") from None
        self._function, self._source = function, source
        self._values = RowValues(source) if source else None
        self._one_at_a_time = threading.Lock()
        name = getattr(function, "__name__", "")
        self.name = f"Scored by {name}" if name.isidentifier() else "Scored by a function"

    def score(self, row: int, answer: Any) -> float:
        """NaN where it gives none. It runs the user's code, so it is not for the shared loop."""
        with self._one_at_a_time:
            try:
                given = self._function(self._values.at(row) if self._values else Row(), answer)
            except Exception as error:
                reason = f"{type(error).__name__}: {one_line(str(error), 200)}"
                answered = one_line(repr(answer), 80)
                words = f"The score function failed{self._on(row)}, given {answered} ({reason})."
                raise Failure("input", words) from None
        if given is None:
            return math.nan
        if isinstance(given, SupportsFloat) and getattr(given, "ndim", 0) == 0 and not math.isinf(given):
            return float(given)
        returned = one_line(repr(given), 60)
        raise Failure("input", f"The score function returned {returned}{self._on(row)}. {_RETURNS}")

    def _on(self, row: int) -> str:
        return f" on row {self._source.label(row)}" if self._source else ""
