"""A field's answers as arrays, and setting labels against them: as values to count, or as numbers to average."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..._core.errors import BadInput
from ..._core.progress import ERROR_COLUMN
from ..._rows.source import Source
from ..._values.tables.kinds import Kind
from ..cells import Cells
from ..matching import is_blank, key_of
from ..statistics import Groups, Mask, Scores
from .mean_intervals import Mean, Numbers, Stratum
from .share_intervals import Shares

_MOST_VALUES = 50
_NUMBER_BANDS = 4
_ANSWERED, _NULL, _FAILED = range(3)


class Figures(NamedTuple):
    """Of one group of rows."""

    values: list[Any]
    model_only: Scores
    fit: Shares | Mean | None  # None with no label
    agreements: Mask  # for each labelled row that has an answer


def answers_of(name: str, kind: Kind, given: list[Any] | None, source: Source) -> Answers:
    """Raises `BadInput` for a field that has no shares and no mean."""
    if kind.name in ("int", "float") or kind.form == "decimal":
        return NumberAnswers(name, kind, given, source)
    if kind.name in ("bool", "enum", "str"):
        return ClassAnswers(name, kind, given, source)
    raise BadInput(f"{name} is of type {kind}, which has no share or mean. Make a bool, a choice or a number from it.")


class Answers:
    def __init__(self, name: str, kind: Kind, given: list[Any] | None, source: Source) -> None:
        self.name, self.kind = name, kind
        self._given = given or [None] * len(source)
        blanks = {it for it in self._distinct() if is_blank(it, kind)}
        self._is_blank = np.fromiter((it in blanks for it in self._given), bool, len(source))
        self.is_failed = self._is_blank.copy()
        if given and kind.nullable and ERROR_COLUMN in source.columns:  # then a null with no error is an answer
            self.is_failed &= np.isin(np.arange(len(source)), source.failed_before(0, len(source)))
        self.failed = int(self.is_failed.sum())
        self.has_nulls = bool(self._is_blank.sum() > self.failed)

    def figures(self, rows: Groups | None, labels: Mapping[int, Any], skipped: Sequence[int]) -> Figures:
        """For these rows, or all. `labels` and `skipped` are by position in the frame, and only of these rows."""
        raise NotImplementedError

    def learn(self, labels: Mapping[int, Any]) -> None:
        """Takes note of every group's labels, so that all groups list the same values."""
        raise NotImplementedError

    def bands(self) -> Groups:
        """Rows with like answers, numbered alike."""
        raise NotImplementedError

    def _distinct(self) -> set[Any]:
        try:
            return set(self._given)
        except TypeError:
            raise BadInput(f"The column {self.name!r} holds lists or dicts, not values of type {self.kind}.") from None


class ClassAnswers(Answers):
    def __init__(self, name: str, kind: Kind, given: list[Any] | None, source: Source) -> None:
        super().__init__(name, kind, given, source)
        self._keys: dict[Any, Hashable] = {}  # by spelling
        self._spellings: dict[Hashable, Any] = {
            it: it for it in ((True, False) if kind.name == "bool" else kind.choices)
        }
        for answer, _ in Counter(self._given).most_common():
            if not is_blank(answer, kind):
                self._spellings.setdefault(self._key(answer), answer)
                self._check_few(self._spellings)
        if self.has_nulls:
            self._spellings[None] = None
        self._answer_keys = list(self._spellings)
        places = {key: place for place, key in enumerate(self._answer_keys)}
        by_spelling = {spelling: places[key] for spelling, key in self._keys.items()}
        self._codes = np.fromiter((by_spelling.get(it, len(places) - 1) for it in self._given), np.intp, len(source))
        self._codes[self.is_failed] = len(places)
        self._counts = np.bincount(self._codes, minlength=len(places) + 1)
        self._listed: dict[Hashable, Any] = {}

    def learn(self, labels: Mapping[int, Any]) -> None:
        found = {self._key(label): label for label in labels.values()}
        listed = found | self._spellings
        self._check_few(listed)
        if self.kind.name == "str":
            if len(found) > 1 and len(self._spellings) > 1 and not found.keys() & self._spellings.keys():
                label, answer = (next(iter(it.values())) for it in (found, self._spellings))
                raise BadInput(
                    f"No label is one of the values of {self.name}: the labels have {label!r}, and the answers "
                    f"{answer!r}. Map the one to the other."
                )
            order = sorted(listed, key=lambda key: (key is None, str(key)))
        else:
            order = list(self._spellings | found)
        self._listed = {key: listed[key] for key in order}

    def figures(self, rows: Groups | None, labels: Mapping[int, Any], skipped: Sequence[int]) -> Figures:
        places, size = {key: place for place, key in enumerate(self._listed)}, len(self._listed)
        place_of_code = np.array([*(places[key] for key in self._answer_keys), size])
        counts = np.zeros(size + 1, int)
        counts[place_of_code] = self._counts if rows is None else self._count(rows)
        model_only = counts[:-1] / counts[:-1].sum() if counts[:-1].any() else np.full(size, math.nan)
        answers = place_of_code[self._codes[list(labels)]]
        true = np.array([places[self._key(label)] for label in labels.values()], int)
        table = np.bincount(answers * size + true, minlength=(size + 1) * size).reshape(size + 1, size)
        skips = np.bincount(place_of_code[self._codes[list(skipped)]], minlength=size + 1)
        fit = Shares(counts, table, skips) if labels else None
        return Figures(list(self._listed.values()), model_only, fit, (answers == true)[answers < size])

    def bands(self) -> Groups:
        return self._codes

    def _count(self, rows: Groups) -> Groups:
        return np.bincount(self._codes[rows], minlength=len(self._counts))

    def _key(self, value: Any) -> Hashable:
        if value is None:
            return None
        if value not in self._keys:
            self._keys[value] = key_of(_read(value, Cells([value]), self), self.kind)
        return self._keys[value]

    def _check_few(self, values: Mapping[Hashable, Any]) -> None:
        if self.kind.name == "str" and len(values) > _MOST_VALUES:
            raise BadInput(
                f"{self.name} is text with over {_MOST_VALUES} different values, too many for shares. "
                "Make a bool or a choice from it."
            )


class NumberAnswers(Answers):
    def __init__(self, name: str, kind: Kind, given: list[Any] | None, source: Source) -> None:
        super().__init__(name, replace(Kind("float"), nullable=kind.nullable), given, source)
        texts = {it for it in self._distinct() if isinstance(it, str)}
        cells = Cells(list(texts))
        read = {text: None if is_blank(text, kind) else _read(text, cells, self) for text in texts}
        self._values = np.array([read.get(it, it) for it in self._given] if read else self._given, float)
        if np.isinf(self._values).any():
            raise BadInput(f"The column {name!r} holds an infinity, so it has no mean. Make those answers null.")
        self._strata = np.where(self.is_failed, _FAILED, np.where(self._is_blank, _NULL, _ANSWERED))
        self._has_only_bits = bool(np.isin(self._values[~self._is_blank], (0, 1)).all()) and not self.has_nulls
        self._is_share = False

    def learn(self, labels: Mapping[int, Any]) -> None:
        # The mean of 0s and 1s is a share. Labels that are all 0, with no answers, do not show that it is one.
        found = set(labels.values())
        self._is_share = self._has_only_bits and found <= {0, 1} and (1 in found or 1 in self._whole[0].sorted[-1:])

    def figures(self, rows: Groups | None, labels: Mapping[int, Any], skipped: Sequence[int]) -> Figures:
        numbers, sizes = self._whole if rows is None else self._summary(rows)
        true, answers = np.array(list(labels.values()), float), self._values[list(labels)]
        strata, skips = self._strata[list(labels)], np.bincount(self._strata[list(skipped)], minlength=3)
        parts = [
            Stratum(sizes[it], true[strata == it], skips[it], answers[strata == it] if it == _ANSWERED else None)
            for it in (_ANSWERED, _NULL, _FAILED)
        ]
        fit: Shares | Mean | None = None
        if self._is_share and labels:
            ones = round(numbers.mean * sizes[_ANSWERED]) if sizes[_ANSWERED] else 0
            table = np.bincount(_bit_codes(answers) * 2 + _bit_codes(true), minlength=6).reshape(3, 2)
            skips = np.bincount(_bit_codes(self._values[list(skipped)]), minlength=3)
            fit = Shares(np.array([ones, sizes[_ANSWERED] - ones, sizes[_FAILED]]), table, skips)
        elif not np.isnan(true).all():
            fit = Mean(numbers, parts)
        agreements = np.isclose(true, answers, rtol=1e-12, atol=0, equal_nan=True)[strata != _FAILED]
        return Figures(["mean"], np.array([numbers.mean]), fit, agreements)

    def bands(self) -> Groups:
        values = self._whole[0].sorted
        edges = values[np.arange(1, _NUMBER_BANDS) * len(values) // _NUMBER_BANDS] if len(values) else values
        # Both sides, so that a value that most rows have, such as 0, is a band of its own.
        bands = np.searchsorted(edges, self._values, "left") + np.searchsorted(edges, self._values, "right")
        return np.where(self._strata == _ANSWERED, bands + 3, self._strata)

    @cached_property
    def _whole(self) -> tuple[Numbers, Groups]:
        return self._summary(slice(None))

    def _summary(self, rows: Groups | slice) -> tuple[Numbers, Groups]:
        strata = self._strata[rows]
        return Numbers(self._values[rows][strata == _ANSWERED]), np.bincount(strata, minlength=3)


def _bit_codes(values: Scores) -> Groups:
    """1 first, so that its share is the first figure; then 0, then no answer."""
    return np.nan_to_num(1 - values, nan=2).astype(np.intp)


def _read(value: Any, cells: Cells, answers: Answers) -> Any:
    try:
        return cells.read(value, answers.kind)
    except ValueError:
        expected = " | ".join(answers.kind.choices) or f"of type {answers.kind}"
        raise BadInput(f"The column {answers.name!r} has {value!r:.60}, but is {expected}. Correct it.") from None
