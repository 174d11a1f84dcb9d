"""Intervals and tests. Each takes one score for each row, so that repeats never pass for more rows."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats

Scores = NDArray[np.float64]
ALPHA = 0.05
_POWER = 0.8


class Difference(NamedTuple):
    mean: float
    low: float
    high: float
    p: float


def is_right_or_wrong(scores: Scores) -> bool:
    return bool(np.isin(scores, (0, 1)).all())


def interval(scores: Scores, *, bounded: bool) -> tuple[float, float]:
    """95%, for the mean. `bounded` says that a score lies between 0 and 1."""
    count, mean = len(scores), float(scores.mean())
    if not bounded:
        return _student(scores, ALPHA)
    if is_right_or_wrong(scores):
        wilson = stats.binomtest(int(scores.sum()), count).proportion_ci(1 - ALPHA, "wilson")
        return float(wilson.low), float(wilson.high)
    # Student's interval is too narrow near 0 and 1. So this is Wilson's, for as many right-or-wrong rows as would vary
    # as much. The spread counts one more row, half at each end, since a few rows that agree prove little.
    spread = (np.square(scores - mean).sum() + (mean**2 + (1 - mean) ** 2) / 2) / (count + 1)
    equivalent = count * max(mean * (1 - mean) / spread, 1)
    slack = stats.norm.isf(ALPHA / 2) ** 2 / equivalent
    half = math.sqrt(slack * mean * (1 - mean) + slack**2 / 4)
    return float((mean + slack / 2 - half) / (1 + slack)), float((mean + slack / 2 + half) / (1 + slack))


def against_leader(leader: Scores, others: list[Scores]) -> list[Difference]:
    """Each less the leader, on paired rows. The p-values have Holm's correction, and the intervals Bonferroni's."""
    found = [_paired(other, leader, ALPHA / len(others)) for other in others]
    floor = 0.0
    for rank, place in enumerate(sorted(range(len(found)), key=lambda place: found[place].p)):
        floor = max(floor, min(1.0, found[place].p * (len(found) - rank)))
        found[place] = found[place]._replace(p=floor)
    return found


def rows_needed(leader: Scores, other: Scores, comparisons: int) -> int:
    """For a gap as large as the one seen to be found four times in five. There must be a gap."""
    gaps = leader - other
    z = stats.norm.isf(ALPHA / comparisons / 2) + stats.norm.ppf(_POWER)
    needed = (z * gaps.std() / gaps.mean()) ** 2
    if is_right_or_wrong(leader) and is_right_or_wrong(other):
        needed += 2 / gaps.mean()  # an exact test is the more cautious
    fewest = math.log2(2 * comparisons / ALPHA) * len(gaps) / np.count_nonzero(gaps)
    needed = max(needed, fewest, len(gaps) * 1.1)
    step = 10 ** max(1, int(math.log10(needed)) - 1)
    return int(math.ceil(needed / step) * step)


def _paired(scores: Scores, leader: Scores, alpha: float) -> Difference:
    gaps = (scores - leader).round(12)
    count, mean = len(gaps), float(gaps.mean())
    wins, losses = int((gaps > 0).sum()), int((gaps < 0).sum())
    if is_right_or_wrong(scores) and is_right_or_wrong(leader):
        p = stats.binomtest(wins, wins + losses).pvalue if wins + losses else 1.0  # McNemar's exact test
        # Bonett and Price: one more win and one more loss keep the interval honest when there are few.
        won, lost = (wins + 1) / (count + 2), (losses + 1) / (count + 2)
        half = stats.norm.isf(alpha / 2) * math.sqrt((won + lost - (won - lost) ** 2) / (count + 2))
        return Difference(mean, max(-1.0, float(won - lost - half)), min(1.0, float(won - lost + half)), float(p))
    error = float(stats.sem(gaps)) if np.ptp(gaps) else 0.0
    p = 2 * stats.t.sf(abs(mean) / error, count - 1) if error else 0.0
    # However alike the gaps are, all of so few could fall on one side by chance.
    p = min(1.0, max(p, 0.5 ** (wins + losses - 1)))
    return Difference(mean, *_student(gaps, alpha), float(p))


def _student(values: Scores, alpha: float) -> tuple[float, float]:
    if len(values) < 2:
        return math.nan, math.nan
    half = stats.t.isf(alpha / 2, len(values) - 1) * values.std(ddof=1) / math.sqrt(len(values))
    return float(values.mean() - half), float(values.mean() + half)
