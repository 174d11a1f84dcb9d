"""Intervals and tests. Each takes one score for each row, so that repeats never pass for more rows.

Nor do copies. Rows with the same prompts share their answers, and so one draw of luck: `groups` numbers them alike.
"""

from __future__ import annotations

import math
from itertools import combinations
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from .._values.shares import ALPHA as ALPHA
from .._values.shares import share_interval

Scores = NDArray[np.float64]
Groups = NDArray[np.intp]
Mask = NDArray[np.bool_]
_POWER = 0.8


class Evidence(Protocol):
    """What the rows show of each variant, by its number. Higher is better."""

    scores: Scores

    def interval(self, variant: int) -> tuple[float, float]: ...

    def gap_interval(self, variant: int, other: int, alpha: float) -> tuple[float, float]:
        """For the one's score less the other's."""

    def p(self, variant: int, other: int) -> float: ...


class Difference(NamedTuple):
    low: float
    high: float
    p: float


def against_leader(evidence: Evidence, leader: int, others: list[int]) -> list[Difference]:
    """Each less the leader. Any variant could have come out as the leader, so every pair of them counts as tested.

    The p-values have Holm's correction, and the intervals Bonferroni's.
    """
    found = {pair: evidence.p(*pair) for pair in combinations([leader, *others], 2)}
    floor = 0.0
    for rank, pair in enumerate(sorted(found, key=found.__getitem__)):
        found[pair] = floor = max(floor, min(1.0, found[pair] * (len(found) - rank)))
    return [Difference(*evidence.gap_interval(it, leader, ALPHA / len(found)), found[leader, it]) for it in others]


def rows_needed(rows: int, gap: float, half_width: float, pairs: int) -> int:
    """For `gap` to be found four times in five, if `rows` gave it a corrected interval of this half-width."""
    z = float(stats.norm.isf(ALPHA / pairs / 2))
    needed = rows * (half_width / z * (z + stats.norm.ppf(_POWER)) / gap) ** 2 if half_width > 0 else 0
    # A gap that only just shows is found half the time, and four times in five takes twice the rows.
    needed = max(needed, rows * 2, math.log2(2 * pairs / ALPHA))
    step = 10 ** max(1, int(math.log10(needed)) - 1)
    return int(math.ceil(needed / step) * step)


def effective_rows(groups: Groups) -> float:
    """Kish's: as many distinct rows as would tell as much."""
    return len(groups) ** 2 / float(np.square(np.bincount(groups)).sum())


class Means:
    """The evidence for a score that is a mean of rows. `bounded` says that it lies between 0 and 1."""

    def __init__(self, by_row: list[Scores], groups: Groups, *, bounded: bool) -> None:
        self._by_row, self._groups, self._bounded, self._count = by_row, groups, bounded, effective_rows(groups)
        self._is_right_or_wrong = [bool(np.isin(scores, (0, 1)).all()) for scores in by_row]
        self.scores = np.array([scores.mean() for scores in by_row])

    def interval(self, variant: int) -> tuple[float, float]:
        scores, count, mean = self._by_row[variant], self._count, float(self.scores[variant])
        if not self._bounded:
            return _student(scores, count, ALPHA)
        if not self._is_right_or_wrong[variant]:
            # Student's interval is too narrow near 0 and 1. So this is for as many right-or-wrong rows as would vary
            # as much. The spread counts one more row, half at each end, since a few rows that agree prove little.
            spread = (scores.var() * count + (mean**2 + (1 - mean) ** 2) / 2) / (count + 1)
            count *= max(mean * (1 - mean) / spread, 1)
        return share_interval(mean, count)

    def gap_interval(self, variant: int, other: int, alpha: float) -> tuple[float, float]:
        gaps, count = self._gaps(variant, other), self._count
        if not self._bounded:
            return _student(gaps, count, alpha)
        # Bonett and Price: one more win and one more loss keep the interval honest when there are few.
        mean, square = gaps.mean() * count / (count + 2), (np.square(gaps).mean() * count + 2) / (count + 2)
        half = float(stats.norm.isf(alpha / 2)) * math.sqrt((square - mean**2) / (count + 2))
        return max(-1.0, float(mean - half)), min(1.0, float(mean + half))

    def p(self, variant: int, other: int) -> float:
        gaps, count = self._gaps(variant, other), self._count
        by_group = np.bincount(self._groups, gaps).round(12)
        by_group = by_group[by_group != 0]
        if self._is_right_or_wrong[variant] and self._is_right_or_wrong[other]:
            return _mcnemar(by_group)
        error = _error(gaps, count) if np.ptp(gaps) and count > 1 else 0.0
        # Scores often move in steps, such as thirds with three repeats. This corrects for continuity.
        step = np.abs(by_group).min(initial=np.abs(gaps.sum())) / len(gaps)
        p = 2 * stats.t.sf((abs(gaps.mean()) - step) / error, count - 1) if error else 0.0
        # However alike the gaps are, all of so few could fall on one side by chance.
        return float(min(1.0, max(p, 0.5 ** (len(by_group) - 1))))

    def _gaps(self, variant: int, other: int) -> Scores:
        return (self._by_row[variant] - self._by_row[other]).round(12)


def _mcnemar(gaps: Scores) -> float:
    """The exact test: how often a coin tossed for each group's gap would split them as unevenly."""
    chances = np.ones(1)  # of winning each number of rows
    for size, groups in zip(*np.unique(np.abs(gaps).astype(int), return_counts=True), strict=True):
        of_this_size = np.zeros(size * groups + 1)
        of_this_size[::size] = stats.binom.pmf(np.arange(groups + 1), groups, 0.5)
        chances = np.convolve(chances, of_this_size)
    fewer = int(min(gaps[gaps > 0].sum(), -gaps[gaps < 0].sum()))
    return min(1.0, 2 * float(chances[: fewer + 1].sum()))


def _student(values: Scores, count: float, alpha: float) -> tuple[float, float]:
    if count < 2:
        return math.nan, math.nan
    half = stats.t.isf(alpha / 2, count - 1) * _error(values, count)
    return float(values.mean() - half), float(values.mean() + half)


def _error(values: Scores, count: float) -> float:
    return float(values.std()) / math.sqrt(count - 1)
