"""A sheet's answers held against the truth: by the metric, by field and by class, beside the baseline's."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable
from functools import cached_property
from statistics import median_low
from typing import Any

import numpy as np
from scipy import sparse

from .._core.limits import one_line
from .._output.render.grid import value_text
from .design import Design
from .matching import UNKNOWN
from .metrics import INVALID, Metric, classes_of
from .resampling import Resampled, Sums, blocks_of
from .sheet import ANSWERED, NO_ANSWER, Sheet
from .sheet import INVALID as INVALID_STATE
from .statistics import Groups, Mask, Scores, effective_rows

MOST_LABELS = 12  # past this, classes are not shown one by one


class Tallies:
    """The baseline, which always gives the commonest answer of the `paired` rows, is one more variant: the last."""

    def __init__(self, design: Design, sheet: Sheet, paired: Mask) -> None:
        assert design.truth
        self._design, self._truth, self._metric, self._paired = design, design.truth, design.metric, paired
        self._fields = range(len(design.truth.columns))
        self._baseline = self._commonest()
        self._keys: list[Any] = [*sheet.codes, self._baseline, (INVALID,) * len(self._fields)]
        replied = np.isin(sheet.state, (ANSWERED, INVALID_STATE))
        codes = np.where(sheet.code == NO_ANSWER, len(self._keys) - 1, sheet.code)
        self._codes = np.concatenate([codes, np.full_like(codes[:1], len(self._keys) - 2)])
        replied = np.concatenate([replied, np.ones_like(replied[:1])])
        self._weights = replied * paired / np.maximum(replied.sum(1, keepdims=True), 1)  # a row's repeats weigh 1

    def baseline_text(self) -> str:
        """Empty where no truth occurs twice, as with free text."""
        if not (self._metric.is_error or self._metric.positives) and self.baseline_matches().sum() < 2:
            return ""
        words = []
        for place, (name, held) in enumerate(self._truth.values.items()):
            key = self._baseline[place]
            value = next((it for it, keys in zip(held, self._truth.keys, strict=True) if keys[place] == key), key)
            text = "null" if key is None else one_line(value_text(key if isinstance(key, int | float) else value), 60)
            words.append(f"{name} = {text}" if len(self._fields) > 1 else text)
        return ", ".join(words)

    def baseline_matches(self) -> Scores:
        """For each paired row, 1 or 0."""
        rows = np.flatnonzero(self._paired).tolist()
        return np.array([self._truth.score(row, self._baseline) for row in rows])

    def cell_scores(self) -> Scores:
        """Each answer by itself: its error, or its partial credit. NaN where nothing is wanted or found."""
        cells = self._cells
        count = self._metric.class_count
        good, bad = (
            np.asarray(part.sum(1)).reshape(self._codes.shape) for part in (cells[:, :count], cells[:, count:])
        )
        scores = bad if self._metric.is_error else good / np.where(good + bad > 0, good + bad, np.nan)
        return np.asarray(scores[:-1])

    def resampled(self, groups: Groups) -> Resampled:
        variants, _, rows = self._codes.shape
        by_row, blocks, chosen = self._by_row(self._cells), blocks_of(groups), np.flatnonzero(self._paired)
        tallies = np.stack([(blocks @ by_row[chosen + rows * variant]).toarray() for variant in range(variants)])
        copies = len(groups) / effective_rows(groups)
        if self._metric.is_error:  # errors have a long tail, which a few rows seldom show
            largest = by_row[:, [1]].toarray().reshape(variants, rows).max(1)
            worst = np.stack([np.ones(variants), np.where(largest, 2 * largest, largest.max())], 1)
            one_row = np.array([[1.0], [0]]), worst.reshape(variants, 1, 2, 1)
        else:
            usual = float(by_row.data.mean()) if by_row.nnz else 1.0
            one_row = np.array([[usual], [0]]), np.array([[0], [usual]])
        tallies = tallies.reshape(*tallies.shape[:2], 2, -1)
        return Resampled(tallies, self._metric.score, (one_row[0] * copies, one_row[1] * copies))

    def by_field(self) -> list[dict[str, float]]:
        """For each variant, where there are several fields."""
        names = list(self._truth.columns) if len(self._fields) > 1 else []
        scores = [self._metric.score(self._sums(self._metric, [place])) for place in range(len(names))]
        return [{name: float(its[at]) for name, its in zip(names, scores, strict=True)} for at in self._variants]

    def recall_by_class(self) -> list[dict[str, float]]:
        """For each variant. A class that none of these rows has is left out."""
        classes: dict[tuple[int, Hashable], str] = {}
        for place, name in enumerate(self._truth.columns):
            kind = self._design.fields[name]
            found, item = classes_of(self._truth, place, kind), (kind.item or kind).name
            repeats = item in ("str", "int") and not self._metric.is_error and max(found.values(), default=0) > 1
            if (item in ("enum", "bool") or repeats) and 1 < len(found) <= MOST_LABELS:
                in_order = list(found) if item in ("enum", "bool") else sorted(found, key=lambda it: (it is None, it))
                prefix = f"{name}: " if len(self._fields) > 1 else ""
                classes |= {(place, key): prefix + ("null" if key is None else value_text(key)) for key in in_order}
        recall = Metric("recall", classes={it: number for number, it in enumerate(classes)})
        sums = self._sums(recall, {place for place, _ in classes})
        return [
            {
                label: float(right / (right + missed))
                for label, right, missed in zip(classes.values(), *sums[at], strict=False)
                if right + missed
            }
            for at in self._variants
        ]

    @property
    def _variants(self) -> range:
        return range(len(self._codes))

    @cached_property
    def _cells(self) -> sparse.csr_array:
        return self._tallied(self._metric, self._fields)

    def _commonest(self) -> tuple[Hashable, ...]:
        """Or the fixed answer that is harder to beat: for an error the median, and for F1 the class that it counts."""
        truths: list[Any] = [self._truth.keys[row] for row in np.flatnonzero(self._paired).tolist()]
        if self._metric.is_error and (numbers := [key for (key,) in truths if key is not None]):
            return (median_low(numbers),)
        positives = self._metric.positives
        has_lists = any(self._design.fields[name].name == "list" for name in self._truth.columns)
        if self._metric.name in ("f1", "precision") and len(positives) == len(self._fields) and not has_lists:
            return tuple(positives.values())
        known = [Counter(keys[place] for keys in truths if keys[place] is not UNKNOWN) for place in self._fields]
        usual = [max(counts, key=counts.__getitem__, default=None) for counts in known]
        filled = Counter(
            tuple(it if key is UNKNOWN else key for key, it in zip(keys, usual, strict=True)) for keys in truths
        )
        return max(filled, key=filled.__getitem__, default=tuple(usual))

    def _sums(self, metric: Metric, fields: Iterable[int]) -> Sums:
        """By variant."""
        variants, cells = len(self._codes), self._tallied(metric, fields)
        return np.asarray(self._added(np.indices(self._codes.shape)[0], variants, cells).toarray()).reshape(
            variants, 2, -1
        )

    def _by_row(self, cells: sparse.csr_array) -> sparse.csr_array:
        """A line for each variant and row."""
        (variants, _, rows), (variant, _, row) = self._codes.shape, np.indices(self._codes.shape)
        return self._added(variant * rows + row, variants * rows, cells)

    def _added(self, line_of_cell: Any, lines: int, cells: sparse.csr_array) -> sparse.csr_array:
        at = line_of_cell.ravel(), np.arange(self._codes.size)
        added: sparse.csr_array = sparse.csr_array((self._weights.ravel(), at), (lines, self._codes.size)) @ cells
        added.eliminate_zeros()
        return added

    def _tallied(self, metric: Metric, fields: Iterable[int]) -> sparse.csr_array:
        """A line for each cell, with each class's good and then each one's bad. Equal cases are worked out once."""
        count = metric.class_count
        cells = sparse.csr_array((self._codes.size, 2 * count))
        for place in fields:
            true_keys, true_codes = _coded(keys[place] for keys in self._truth.keys)
            given_keys, given_codes = _coded(keys[place] for keys in self._keys)
            cases, case_of = np.unique(
                (true_codes * len(given_keys) + given_codes[self._codes]).ravel(), return_inverse=True
            )
            found = [
                (case, *tally)
                for case, (true, given) in enumerate(zip(*np.divmod(cases, len(given_keys)), strict=True))
                for tally in metric.tally(place, true_keys[true], given_keys[given])
            ]
            case, number, good, bad = np.array(found, float).reshape(-1, 4).T
            # A missing number counts as the largest error, so that it never pays.
            amounts = np.concatenate([good, np.where(np.isnan(bad), np.nanmax(bad, initial=0), bad)])
            at = np.tile(case, 2).astype(int), np.concatenate([number, number + count]).astype(int)
            cells = cells + sparse.csr_array((amounts, at), (len(cases), 2 * count))[case_of]
        return cells


def _coded(keys: Iterable[Hashable]) -> tuple[list[Hashable], Any]:
    codes: dict[Hashable, int] = {}
    numbers = np.array([codes.setdefault(key, len(codes)) for key in keys], np.int64)
    return list(codes), numbers
