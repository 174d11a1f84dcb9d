"""`Comparison`: what a caller holds when a comparison has ended."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .._core.standings import Standing, Standings
from .._core.transcript import Json
from .._rows.answer_columns import note_answers
from .cheapest import cheapest_within
from .design import Design
from .ranking import differing_rows, metric_scores
from .sheet import NOT_RUN, Sheet
from .side_by_side import answer_columns

_SUMMARY = (
    *("prompt", "model", "n", "score", "low", "high", "failed", "cost_usd", "seconds", "consistency"),
    *("diff", "diff_low", "diff_high", "p"),
)


class Comparison:
    """The result of `Agent.compare`. Its frames are pandas frames, whatever the input was."""

    def __init__(
        self, design: Design, sheet: Sheet, standings: Standings, for_map: list[Json], show: Callable[[], None]
    ) -> None:
        self._design, self._sheet, self._standings = design, sheet, standings
        self._for_map, self._show = for_map, show

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each variant, best first."""
        names = (*_SUMMARY, "judge_cost_usd") if self._sheet.judge_model else _SUMMARY
        variants, baseline = self._standings.variants, self._standings.baseline
        columns: Json = {name: [getattr(it, name) for it in variants] for name in names}
        columns |= {"baseline": baseline.score} if baseline else {}
        columns |= {f"score_{name}": [it.by_field[name] for it in variants] for name in variants[0].by_field}
        columns |= {f"recall_{name}": [it.recall[name] for it in variants] for name in variants[0].recall}
        return pd.DataFrame(columns)

    @cached_property
    def rows(self) -> pd.DataFrame:
        """A row for each input row, variant and repeat, in that order."""
        design, sheet = self._design, self._sheet
        variants = sorted(self._standings.variants, key=lambda variant: variant.number)
        rows, numbers, repeats = np.indices((len(design.source), len(variants), design.repeats)).reshape(3, -1)
        at = numbers, repeats, rows
        columns: Json = {
            "row": self._inputs.index.to_flat_index().take(rows),
            "prompt": [variants[number].prompt for number in numbers],
            "model": [variants[number].model for number in numbers],
            "repeat": repeats + 1,
            "answer": pd.Series(map(design.whole, sheet.answer[at]), dtype=object),
        }
        if design.truth:
            columns["truth"] = pd.Series(map(design.truth_at, range(len(design.source))), dtype=object).array[rows]
        columns["score"] = metric_scores(design, sheet)[at]
        if sheet.judge_model:
            columns["judge_reason"] = pd.array(sheet.reason[at], dtype="string")
            columns["judge_cost_usd"] = sheet.judge_cost_usd[at]
        errors = np.where(sheet.state[at] == NOT_RUN, "not run", sheet.error[at])
        columns |= {"error": pd.array(errors, dtype="string"), "cost_usd": sheet.cost_usd[at]}
        return pd.DataFrame(columns | {"seconds": sheet.seconds[at]})

    @cached_property
    def disagreements(self) -> pd.DataFrame:
        """The input rows on which the variants differ from each other or from the truth, with a column for each."""
        rows = np.flatnonzero(differing_rows(self._design, self._sheet)).tolist()
        frame = self._inputs.iloc[rows].copy()
        added = answer_columns(self._design, self._sheet, rows, set(map(str, frame.columns)))
        note_answers(self._design.columns, added)
        for name, values in added.items():
            frame[name] = pd.Series(values, frame.index, dtype=object)
        return frame

    @property
    def best(self) -> dict[str, Any]:
        """The arguments with which `agent.map(frame, **comparison.best)` runs the leader."""
        return dict(self._for_map[self._leader.number])

    def cheapest(self, within: float = 0.02) -> dict[str, Any]:
        """Like `best`, for the cheapest variant that the rows show to be at most `within` behind the leader.

        That is in the score's own units, so 0.02 is two points. If the rows show it of no cheaper variant, this is
        the leader, and a warning says how many rows would tell.
        """
        chosen, doubt = cheapest_within(self._standings, self._leader, within)
        if doubt:
            warnings.warn(doubt, stacklevel=2)
        return dict(self._for_map[chosen.number])

    @property
    def _leader(self) -> Standing:
        leader = self._standings.variants[0]
        if np.isnan(leader.score) and len(self._standings.variants) > 1:
            if self._design.score_name:
                raise ValueError("There is no leader, since no row has a score from every variant. Run it again.")
            raise ValueError("There is no leader, since nothing was scored. Compare with a truth, a score or a judge.")
        return leader

    @cached_property
    def _inputs(self) -> pd.DataFrame:
        return self._design.source.to_pandas() if self._design.has_frame else pd.DataFrame(index=[0])

    def __repr__(self) -> str:
        return f"<Comparison: {self._standings.verdict}>"

    def _ipython_display_(self) -> None:
        self._show()
