"""`Improvement`: what a caller holds when the search for a better prompt has ended."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

import pandas as pd

from ..._core.search_state import SearchState
from ..._core.transcript import Json
from ..comparison import Comparison


class Improvement:
    """The result of `Agent.improve`."""

    def __init__(
        self, state: SearchState, for_map: Json, comparison: Comparison | None, show: Callable[[], None]
    ) -> None:
        self._state, self._for_map, self._comparison, self._show = state, for_map, comparison, show

    @property
    def prompt(self) -> str:
        """The prompt that did best on the training rows."""
        return self._state.best

    @property
    def best(self) -> dict[str, Any]:
        """The arguments for `agent.map`: with the new prompt, unless it did no better on the held-out rows."""
        return dict(self._for_map)

    @property
    def comparison(self) -> Comparison | None:
        """Of "original" and "improved", on the held-out rows. None if the run ended before it came to them."""
        return self._comparison

    @cached_property
    def history(self) -> pd.DataFrame:
        """A row for each prompt that was tried, with its score on the training rows."""
        rows = [(it.number, it.prompt, it.score, it.outcome, it.reason or None) for it in self._state.rounds]
        return pd.DataFrame(rows, columns=["round", "prompt", "score", "outcome", "reason"])

    def __repr__(self) -> str:
        return f"<Improvement: {self._state.verdict}>"

    def _ipython_display_(self) -> None:
        self._show()
