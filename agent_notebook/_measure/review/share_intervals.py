"""The true shares of a field's values among some rows, from a model's answer for each and random labels for a few.

For each value the rows fall in three strata: the model gave that value, another, or none. The labels in a stratum say
how often the value is true there. docs/reference/estimates.md has the reasons and the measured coverage.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ..statistics import ALPHA

Counts = NDArray[Any]
# 1/2 gives Jeffreys' interval, which for a rare value can cover 88%. 0 gives Clopper and Pearson's, which is wide.
_PRIOR, _PRIOR_IF_RARE = 0.45, 0.2
_COMMON = 12  # labels
_Z = float(-special.ndtri(ALPHA / 2))


class Shares:
    """Each array is by the model's answer, with "no answer" last. `labels` is by that and then by the true value."""

    def __init__(self, rows: Counts, labels: Counts, skipped: Counts) -> None:
        self._total = int(rows.sum())
        self._rows, self._skipped, labelled = map(_by_stratum, (rows, skipped, labels.sum(axis=1)))
        self._looked_at = labelled + self._skipped
        right, found = np.diagonal(labels), labels.sum(axis=0)
        self._hits = np.stack([right, labels[:-1].sum(axis=0) - right, labels[-1]])
        # A stratum with no label borrows a rate for the estimate. Its interval is still 0 to 1.
        overall, answered = found / found.sum(), labels[:-1].sum()
        accuracy = np.full(len(found), right.sum() / max(answered, 1))
        borrowed = [accuracy, (1 - accuracy) / max(len(found) - 1, 1), overall] if answered else [overall] * 3
        self._rates = np.where(labelled > 0, self._hits / np.maximum(labelled, 1), borrowed)
        expected = (self._rates * (self._rows - labelled)).sum(axis=0)
        expected = expected / expected.sum() if expected.any() else overall
        self.estimates = (found + expected * (self._total - found.sum())) / self._total

    def intervals(self, more: float = 0) -> tuple[Counts, Counts]:
        """`more` foresees them once that part of the remaining rows has labels like those so far."""
        looked_at = self._looked_at + more * (self._rows - self._looked_at)
        # A skipped row counts against the value for the low end, and for it for the high end.
        least, most = (
            np.where(self._looked_at > 0, hits / np.maximum(self._looked_at, 1), self._rates)
            for hits in (self._hits, self._hits + self._skipped)
        )
        low = self._fewest(least, looked_at) / self._total
        high = (self._total - self._fewest(1 - most, looked_at)) / self._total
        return np.minimum(low, self.estimates), np.maximum(high, self.estimates)

    def _fewest(self, rates: Counts, looked_at: Counts) -> Counts:
        """The low end, as a count of rows."""
        hits = rates * looked_at
        is_common = np.minimum(hits.sum(axis=0), (looked_at - hits).sum(axis=0)) >= _COMMON
        prior = np.where(is_common, _PRIOR, _PRIOR_IF_RARE)
        a, b = hits + prior, looked_at - hits + 1 - prior
        doubt = np.sqrt(self._rows * (self._rows - looked_at).clip(0))  # none once every row has been looked at
        margins = np.where(hits > 0, rates - special.betaincinv(a, b, ALPHA / 2), rates) * doubt
        variances = np.where(hits > 0, a * b / (a + b) ** 2 / (a + b + 1) * doubt**2, (margins / _Z) ** 2)
        shifts = np.where(hits > 0, rates - a / (a + b), 0) * doubt
        # A margin is a shift, z standard deviations and a part for skew. Shifts and variances add; those parts average.
        variance, for_skew = variances.sum(axis=0), margins - shifts - _Z * np.sqrt(variances)
        margin = shifts.sum(axis=0) + _Z * np.sqrt(variance)
        margin += (for_skew * variances).sum(axis=0) / np.where(variance, variance, 1)
        fewest: Counts = np.floor(np.maximum((rates * self._rows).sum(axis=0) - margin, hits.sum(axis=0)) + 1e-6)
        return fewest


def _by_stratum(by_answer: Counts) -> Counts:
    """A row for each stratum, and a column for each value."""
    given = by_answer[:-1]
    return np.stack([given, given.sum() - given, np.full(len(given), by_answer[-1])])
