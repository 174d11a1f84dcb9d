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

    def split(self, least: float, most: float) -> list[Scores]:
        """Those below `least`, those between, and those above `most`."""
        return np.split(self.sorted, [np.searchsorted(self.sorted, least), np.searchsorted(self.sorted, most, "right")])


class Stratum(NamedTuple):
    rows: int
    labels: Scores  # NaN where the true value is null
    skipped: int
    answers: Scores | None = None  # for the same rows as `labels`, in the stratum that has numbers


class _Fit(NamedTuple):
    total: float  # of the stratum
    errors: Scores  # of its labels
    unchecked: Scores  # how far down and up the total could be moved by answers unlike any that has a label


class Mean:
    """Of the rows whose true value is not null. At least one label must be a number."""

    def __init__(self, numbers: Numbers, strata: Sequence[Stratum]) -> None:
        self._numbers, self._strata = numbers, [it for it in strata if it.rows]
        labels = np.concatenate([it.labels for it in strata])
        known = labels[~np.isnan(labels)]
        self._labelled, self._is_exact = len(known), len(labels) == sum(it.rows for it in strata)
        # One answer in cents among dollars could swamp the mean. So answers are capped, at some way past the labels.
        span = np.ptp(known) if len(known) >= _FEWEST_TO_FIT and np.ptp(known) else math.inf
        self._caps = known.min() - span, known.max() + span
        below, likely, above = numbers.split(*self._caps)
        self._cut_off = np.array([(self._caps[0] - below).sum(), (above - self._caps[1]).sum()])
        ends = np.concatenate([known, likely[:1], likely[-1:]])
        self._range, self._gross_error = np.array([ends.min(), ends.max()]), max(map(_gross_error, (known, likely)))
        self._floor = 0 if min([known.min(), *numbers.sorted[:1]]) >= 0 else -math.inf
        # Values are taken from the labels' mean, so that a null counts as 0 and pulls neither way.
        self._centre = float(known.mean())
        self._fits = [self._fit(it) for it in self._strata]
        self._count = sum(it.rows * (~np.isnan(it.labels if len(it.labels) else labels)).mean() for it in self._strata)
        shift = 0 if self._is_exact else sum(it.total for it in self._fits) / self._count
        self.estimates = np.array([self._centre + shift]).clip(self._floor)

    def intervals(self, more: float = 0) -> tuple[Scores, Scores]:
        """`more` is as for `Shares`. NaN where nothing shows how far the values vary."""
        if self._is_exact:
            return self.estimates, self.estimates
        if self._labelled < 2 or not self._gross_error:
            return np.array([math.nan]), np.array([math.nan])
        squares, for_skipped = np.zeros(2), np.zeros(2)
        for stratum, (total, errors, unchecked) in zip(self._strata, self._fits, strict=True):
            rows, seen = stratum.rows, len(errors) + stratum.skipped
            to_ends = np.abs(self._range - self._centre - total / rows)
            for_skipped += to_ends * rows * stratum.skipped / max(seen, 1)
            growth = 1 + more * (rows - seen) / max(seen, 1)
            if not len(errors):
                squares += np.square(to_ends * (1 - more) * (rows - stratum.skipped))
                continue
            margins = [self._margin(side * errors, growth) for side in (-1, 1)]
            squares += np.square(margins) * rows * (rows - seen) * (1 - more)
            squares += np.square(unchecked * (1 - more) / growth)
        for_few_labels = special.stdtrit(self._labelled - 1, ALPHA / 2) / special.ndtri(ALPHA / 2)
        down, up = (np.sqrt(squares) * for_few_labels + for_skipped) / self._count
        return (self.estimates - down).clip(self._floor), self.estimates + up

    def _fit(self, stratum: Stratum) -> _Fit:
        labels, answers = np.nan_to_num(stratum.labels - self._centre), stratum.answers
        mean = float(labels.mean()) if len(labels) else 0.0
        if answers is None or len(labels) < _FEWEST_TO_FIT:
            return _Fit(stratum.rows * mean, labels - mean, np.zeros(2))
        capped, cut_off = answers.clip(*self._caps), self._cut_off
        slope, offsets = _slope(labels, capped), capped - capped.mean()
        gap = stratum.rows * (self._numbers.mean - capped.mean()) + cut_off[0] - cut_off[1]
        # An answer past the caps may be right after all. One past those of all the labelled rows may be plain wrong.
        unlike = (it.clip(*self._caps) for it in self._numbers.split(answers.min(), answers.max())[::2])
        may_be_wrong = np.array([np.abs(it - capped.mean()).sum() for it in unlike])
        unchecked = _slope(labels, answers) * cut_off + slope * may_be_wrong[::-1]
        return _Fit(stratum.rows * mean + slope * gap, labels - mean - slope * offsets, unchecked)

    def _margin(self, errors: Scores, growth: float) -> float:
        """How far above 0 the mean error may be: the Bayesian bootstrap, as a gamma curve with its three moments."""
        values = np.append(errors, max(self._gross_error, _UNSEEN_SIZE * errors.max()))
        weights = np.append(np.full(len(errors), growth), _UNSEEN_WEIGHT)
        count = weights.sum()
        mean = weights @ values / count
        variance = weights @ (values - mean) ** 2 / count / (count + 1)
        skew = 2 * (weights @ (values - mean) ** 3) / count / (count + 1) / (count + 2) / variance**1.5
        shape = 4 / max(skew, 0.01) ** 2
        return float(mean + (special.gammainccinv(shape, ALPHA / 2) - shape) * math.sqrt(variance / shape))


def _slope(labels: Scores, answers: Scores) -> float:
    """The weight that the answers earn: 0 if they are useless, and 1 at most."""
    offsets = answers - answers.mean()
    return float(np.clip(offsets @ (labels - labels.mean()) / (offsets @ offsets), 0, 1)) if np.ptp(answers) else 0.0


def _gross_error(values: Scores) -> float:
    """How wrong an answer is when it is plain wrong: 1 for 0s and 1s, and 2.5 standard deviations for a bell curve."""
    if not len(values) or not np.ptp(values):
        return 0.0
    distances = np.abs(values - values.mean())
    return float(2 * (distances @ distances) / distances.sum())
