"""The true mean of a number among some rows, from a model's answer for each and random labels for a few.

The labels are fitted to the answers, and what is left over corrects the answers' mean. A sample often misses the rare
large errors that matter most, so each end of the interval counts one that was not seen.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from ..statistics import ALPHA, Scores

_FEWEST_TO_FIT = 5
_UNSEEN_WEIGHT = 0.7  # in rows
_UNSEEN_SIZE = 1.5  # times the largest error that was seen


class Numbers:
    """What an estimate needs of the answers, worked out once: there may be millions."""

    def __init__(self, values: Scores) -> None:
        self.sorted = np.sort(values)
        self.mean = float(values.mean()) if len(values) else math.nan
        self.gross_error = _gross_error(values)

    def beyond(self, least: float, most: float) -> tuple[float, float]:
        """The sums by which they pass `most`, and fall short of `least`."""
        start, stop = np.searchsorted(self.sorted, [least, most])
        return float((self.sorted[stop:] - most).sum()), float((least - self.sorted[:start]).sum())


class Stratum(NamedTuple):
    rows: int
    labels: Scores  # NaN where the true value is null
    skipped: int
    answers: Scores | None = None  # for the same rows as `labels`, in the stratum that has numbers


class Mean:
    """Of the rows whose true value is not null. At least one label must be a number."""

    def __init__(self, numbers: Numbers, strata: Sequence[Stratum]) -> None:
        self._numbers, self._strata = numbers, [it for it in strata if it.rows]
        labels = np.concatenate([it.labels for it in strata])
        known = labels[~np.isnan(labels)]
        ends = np.concatenate([known, numbers.sorted[:1], numbers.sorted[-1:]])
        # Values are taken from the labels' mean, so that a null counts as 0 and pulls neither way.
        self._centre, self._range = float(known.mean()), np.array([ends.min(), ends.max()])
        self._gross_error = max(_gross_error(known), numbers.gross_error)
        self._fits = [self._fit(it) for it in self._strata]
        self._count = sum(it.rows * (~np.isnan(it.labels if len(it.labels) else labels)).mean() for it in self._strata)
        totals = [total for total, _, _ in self._fits]
        self.estimates = np.array([self._centre + sum(totals) / self._count])
        self._is_known = len(labels) == sum(it.rows for it in strata)
        self._labelled = len(known)
        if self._range[0] >= 0:
            self.estimates = self.estimates.clip(0)

    def intervals(self, more: float = 0) -> tuple[Scores, Scores]:
        """`more` is as for `Shares`. NaN where nothing shows how far the values vary."""
        if self._is_known:
            return self.estimates, self.estimates
        if self._labelled < 2 or not self._gross_error:
            return np.array([math.nan]), np.array([math.nan])
        squares, for_skipped = np.zeros(2), np.zeros(2)
        for stratum, (total, errors, slope) in zip(self._strata, self._fits, strict=True):
            rows, seen = stratum.rows, len(errors) + stratum.skipped
            to_ends = np.abs(self._range - self._centre - total / rows)
            for_skipped += to_ends * rows * stratum.skipped / max(seen, 1)
            growth = 1 + more * (rows - seen) / max(seen, 1)
            if not len(errors):
                squares += np.square(to_ends * (1 - more) * (rows - stratum.skipped))
                continue
            margins = [self._margin(side * errors, growth) for side in (-1, 1)]
            squares += np.square(margins) * rows * (rows - seen) * (1 - more)
            if stratum.answers is not None:
                # No label vouches for an answer outside the range of those that were checked.
                unchecked = self._numbers.beyond(stratum.answers.min(), stratum.answers.max())
                squares += np.square(slope * np.array(unchecked) * (1 - more) / growth)
        for_few_labels = special.stdtrit(self._labelled - 1, ALPHA / 2) / special.ndtri(ALPHA / 2)
        down, up = (np.sqrt(squares) * for_few_labels + for_skipped) / self._count
        return (self.estimates - down).clip(0 if self._range[0] >= 0 else -math.inf), self.estimates + up

    def _fit(self, stratum: Stratum) -> tuple[float, Scores, float]:
        """The stratum's total, the errors of its labels around the fit, and the weight that the answers get."""
        labels, answers = np.nan_to_num(stratum.labels - self._centre), stratum.answers
        if not len(labels):
            return 0.0, labels, 0.0
        mean, errors = float(labels.mean()), labels - labels.mean()
        if answers is None or len(labels) < _FEWEST_TO_FIT or not np.ptp(answers):
            return stratum.rows * mean, errors, 0.0
        offsets = answers - answers.mean()
        slope = float(np.clip(offsets @ errors / (offsets @ offsets), 0, 1))
        return stratum.rows * (mean + slope * (self._numbers.mean - answers.mean())), errors - slope * offsets, slope

    def _margin(self, errors: Scores, growth: float) -> float:
        """How far above 0 the mean error may be: the Bayesian bootstrap, as a gamma curve with the same three moments."""
        values = np.append(errors, max(self._gross_error, _UNSEEN_SIZE * errors.max()))
        weights = np.append(np.full(len(errors), growth), _UNSEEN_WEIGHT)
        count = weights.sum()
        mean = weights @ values / count
        variance = weights @ (values - mean) ** 2 / count / (count + 1)
        skew = 2 * (weights @ (values - mean) ** 3) / count / (count + 1) / (count + 2) / variance**1.5
        shape = 4 / max(skew, 0.01) ** 2
        return float(mean + (special.gammainccinv(shape, ALPHA / 2) - shape) * math.sqrt(variance / shape))


def _gross_error(values: Scores) -> float:
    """How wrong an answer is when it is plain wrong: 1 for 0s and 1s, and 2.5 standard deviations for a bell curve."""
    if not len(values) or not np.ptp(values):
        return 0.0
    distances = np.abs(values - values.mean())
    return float(2 * np.square(distances).sum() / distances.sum())
