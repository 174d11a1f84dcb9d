"""Intervals and tests for a metric that is no mean of rows, such as F1. They are seeded, and paired by row.

Such a metric is a function of two sums for each class, `good` and `bad`, to which each row adds its tally. So a
resample is one matrix product, and every variant gets the same weights.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .statistics import ALPHA

Sums = NDArray[np.float64]  # its last two axes are good and bad, and the class
_MOST_BLOCKS = 1000
_LEAST_DRAWS, _MOST_DRAWS, _DRAWS_PER_PAIR = 2000, 10_000, 150
_COUNT_ERRORS = 3
_ROUNDING = 1e-9


def blocks_of(groups: NDArray[np.intp]) -> sparse.csr_array:
    """A matrix that adds up rows into blocks. Copies share one, and so do random groups where there are very many."""
    count = int(groups.max()) + 1
    blocks = (np.random.default_rng(0).permutation(count) % _MOST_BLOCKS)[groups]
    return sparse.csr_array((np.ones(len(groups)), (blocks, np.arange(len(groups)))))


class Resampled:
    """`tallies` has an axis for the variant, one for the block, and then those of `Sums`.

    `score` must rise with `good` and fall with `bad`. `one_row` is what a row that is all good, or all bad, would add.
    """

    def __init__(self, tallies: Sums, score: Callable[[Sums], Sums], one_row: tuple[Sums, Sums]) -> None:
        self._tallies, self._score = tallies, score
        self._random = np.random.default_rng(0)
        pairs = math.comb(len(tallies), 2)
        self._draws = min(max(_LEAST_DRAWS, _DRAWS_PER_PAIR * pairs), _MOST_DRAWS)
        self._totals = tallies.sum(1)
        self.scores = score(self._totals)
        # The Bayesian bootstrap. A few rows that are all right prove little, so the low end of an interval counts one
        # more row that is wrong, and the high end one that is right. For a share, that gives Clopper and Pearson's.
        drawn = self._weighted(self._random.standard_exponential((self._draws, tallies.shape[1])))
        classes = tallies.shape[-1]  # each gets a part of such a row, as much as simulation shows that it needs
        extra = self._random.standard_gamma(classes ** (-1 / 3), (self._draws, 1, classes))
        is_there = self._totals.any(axis=1, keepdims=True)[:, None] | (classes == 1)
        self._at_best, self._at_worst = (score(drawn + extra * row * is_there) for row in one_row)
        self._swapped: Sums | None = None

    def interval(self, variant: int) -> tuple[float, float]:
        low, high = _ends(self._at_worst[variant], self._at_best[variant], ALPHA)
        return min(low, float(self.scores[variant])), max(high, float(self.scores[variant]))

    def gap_interval(self, variant: int, other: int, alpha: float) -> tuple[float, float]:
        best, worst = self._at_best, self._at_worst
        return _ends(worst[variant] - best[other], best[variant] - worst[other], alpha)

    def p(self, variant: int, other: int) -> float:
        """A permutation test: how often swapping the two's answers on random rows gives as large a gap."""
        if self._swapped is None:
            self._swapped = self._weighted(
                self._random.choice(np.array([0.0, 1.0]), (self._draws, self._tallies.shape[1]))
            )
        moved, totals = self._swapped[other] - self._swapped[variant], self._totals
        gaps = self._score((totals[variant] + moved).round(9)) - self._score((totals[other] - moved).round(9))
        seen = abs(float(self.scores[variant] - self.scores[other]))
        as_large = 1 + int((np.abs(gaps) >= seen * (1 - _ROUNDING)).sum())
        # The count is itself random. Its upper end is taken, so that the luck of the seed never makes a winner.
        return min(1.0, (as_large + _COUNT_ERRORS * math.sqrt(as_large - 1)) / (1 + self._draws))

    def _weighted(self, weights: Sums) -> Sums:
        variants, blocks, *rest = self._tallies.shape
        return np.asarray(weights @ self._tallies.reshape(variants, blocks, -1)).reshape(variants, len(weights), *rest)


def _ends(low: Sums, high: Sums, alpha: float) -> tuple[float, float]:
    return float(np.quantile(low, alpha / 2)), float(np.quantile(high, 1 - alpha / 2))
