"""Refusing a truth column whose labelled rows were plainly not drawn at random."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from typing import Any

import numpy as np
from scipy import stats

from ..._core.errors import BadInput
from ..._rows.source import Source
from ..statistics import Groups
from .answers import Answers

_BEYOND_DOUBT = 1e-6  # how often a random sample is refused, at most, by each test
_STRETCHES = 10
_LOOKED_AT = 200  # rows, to tell whether a column is sorted
_FIX = "An estimate needs random rows: label some with %agent_review frame {} --sample 100."


def check_random(
    source: Source, answers: Answers, groups: Groups, labelled: list[int], ours: Collection[str]
) -> list[str]:
    """Returns notes. Groups may be sampled at different rates, so each is tested by itself."""
    fix = _FIX.format(answers.name)
    if _is_uneven(answers.bands(), groups, labelled):
        raise BadInput(f"The labelled rows are not random: their answers for {answers.name} are unlike the rest. {fix}")
    sizes = np.bincount(groups)
    ranks = np.empty(len(groups), np.intp)
    ranks[np.argsort(groups, kind="stable")] = np.arange(len(groups))
    if not _is_uneven((ranks - (sizes.cumsum() - sizes)[groups]) * _STRETCHES // sizes[groups], groups, labelled):
        return []
    # The first rows of a shuffled frame are as random as any.
    spaced = source.at(range(0, len(source), max(1, len(source) // _LOOKED_AT)))
    for name in source.columns:
        if name not in ours and source.columns.count(name) == 1 and _is_sorted(spaced.values(name, 0, len(spaced))):
            raise BadInput(f"The labelled rows are not random: they lie together, in a frame sorted by {name!r}. {fix}")
    return ["The labelled rows lie together, so this holds only if the frame was shuffled first."]


def _is_uneven(bands: Groups, groups: Groups, labelled: list[int]) -> bool:
    """Whether some band of some group has far more or far fewer labels than its size calls for."""
    width = int(bands.max()) + 1
    cells, size = groups * width + bands, (int(groups.max()) + 1) * width
    rows, labels = (np.bincount(it, minlength=size).reshape(-1, width) for it in (cells, cells[labelled]))
    group, band = np.nonzero(rows * labels.any(axis=1, keepdims=True))
    found, drawn = labels[group, band], (rows.sum(axis=1)[group], rows[group, band], labels.sum(axis=1)[group])
    limit = _BEYOND_DOUBT / 2 / len(found)
    # A tail is no smaller than its first term, and SciPy is slow to sum one.
    rare = stats.hypergeom.logpmf(found, *drawn) < np.log(limit)
    found, law = found[rare], stats.hypergeom(*(it[rare] for it in drawn))
    return bool(rare.any() and np.minimum(law.cdf(found), law.sf(found - 1)).min() < limit)


def _is_sorted(values: list[Any]) -> bool:
    present = [value for value in values if value is not None]
    try:
        is_varied = len(present) > _STRETCHES and Counter(present).most_common(1)[0][1] < 0.9 * len(present)
        return is_varied and sorted(present) in (present, present[::-1])
    except TypeError:
        return False
