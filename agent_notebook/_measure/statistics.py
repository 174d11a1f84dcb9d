"""Intervals and tests. Each takes one score for each row, so that repeats never pass for more rows.

Nor do copies. Rows with the same prompts share their answers, and so one draw of luck: `groups` numbers them alike.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats

Scores = NDArray[np.float64]
Groups = NDArray[np.intp]
ALPHA = 0.05
_POWER = 0.8


class Difference(NamedTuple):
    mean: float
    low: float
    high: float
    p: float


def is_right_or_wrong(scores: Scores) -> bool:
    return bool(np.isin(scores, (0, 1)).all())


def interval(scores: Scores, groups: Groups, *, bounded: bool) -> tuple[float, float]:
    """95%, for the mean. `bounded` says that a score lies between 0 and 1."""
    count, mean = _effective_rows(groups), float(scores.mean())
    if not bounded:
        return _student(scores, count, ALPHA)
    if not is_right_or_wrong(scores):
        # Student's interval is too narrow near 0 and 1. So this is Wilson's, for as many right-or-wrong rows as would
        # vary as much. The spread counts one more row, half at each end, since a few rows that agree prove little.
        spread = (scores.var() * count + (mean**2 + (1 - mean) ** 2) / 2) / (count + 1)
        count *= max(mean * (1 - mean) / spread, 1)
    slack = stats.norm.isf(ALPHA / 2) ** 2 / count
    half = math.sqrt(slack * mean * (1 - mean) + slack**2 / 4)
    low, high = (round(float((mean + slack / 2 + side) / (1 + slack)), 12) for side in (-half, half))
    return max(0.0, low), high


def against_leader(leader: Scores, others: list[Scores], groups: Groups) -> list[Difference]:
    """Each less the leader, on paired rows. The p-values have Holm's correction, and the intervals Bonferroni's."""
    found = [_paired(other, leader, groups, ALPHA / len(others)) for other in others]
    floor = 0.0
    for rank, place in enumerate(sorted(range(len(found)), key=lambda place: found[place].p)):
        floor = max(floor, min(1.0, found[place].p * (len(found) - rank)))
        found[place] = found[place]._replace(p=floor)
    return found


def rows_needed(leader: Scores, other: Scores, groups: Groups, comparisons: int) -> int:
    """For a gap as large as the one seen to be found four times in five. There must be a gap."""
    gaps = leader - other
    z = stats.norm.isf(ALPHA / comparisons / 2) + stats.norm.ppf(_POWER)
    needed = float(z * gaps.std() / gaps.mean()) ** 2
    if is_right_or_wrong(leader) and is_right_or_wrong(other):
        needed += 2 / gaps.mean()  # an exact test is the more cautious
    fewest = math.log2(2 * comparisons / ALPHA) * len(gaps) / np.count_nonzero(gaps)
    needed = max(max(needed, fewest) * len(gaps) / _effective_rows(groups), len(gaps) * 1.1)
    step = 10 ** max(1, int(math.log10(needed)) - 1)
    return int(math.ceil(needed / step) * step)


def _effective_rows(groups: Groups) -> float:
    """Kish's: as many distinct rows as would tell as much."""
    return len(groups) ** 2 / float(np.square(np.bincount(groups)).sum())


def _paired(scores: Scores, leader: Scores, groups: Groups, alpha: float) -> Difference:
    gaps = (scores - leader).round(12)
    count, mean = _effective_rows(groups), float(gaps.mean())
    by_group = np.bincount(groups, gaps).round(12)
    by_group = by_group[by_group != 0]
    if is_right_or_wrong(scores) and is_right_or_wrong(leader):
        # Bonett and Price: one more win and one more loss keep the interval honest when there are few.
        won, lost = (float(side.mean() * count + 1) / (count + 2) for side in (gaps > 0, gaps < 0))
        half = float(stats.norm.isf(alpha / 2)) * math.sqrt((won + lost - (won - lost) ** 2) / (count + 2))
        return Difference(mean, max(-1.0, won - lost - half), min(1.0, won - lost + half), _mcnemar(by_group))
    error = _error(gaps, count) if np.ptp(gaps) and count > 1 else 0.0
    p = 2 * stats.t.sf(abs(mean) / error, count - 1) if error else 0.0
    # However alike the gaps are, all of so few could fall on one side by chance.
    p = min(1.0, max(p, 0.5 ** (len(by_group) - 1)))
    return Difference(mean, *_student(gaps, count, alpha), float(p))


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
