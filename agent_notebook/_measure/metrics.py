"""The measures by which answers are held against the truth, and what one answer adds to each."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._core.errors import BadInput, did_you_mean
from .._core.limits import one_line
from .._output.render.grid import value_text
from .._values.tables.kinds import Kind
from .cells import Cells
from .matching import UNKNOWN, Items, key_of
from .resampling import Sums
from .truth import Truth

_TITLES = {
    **{"accuracy": "Accuracy", "f1": "F1", "precision": "Precision", "recall": "Recall"},
    **{"macro-f1": "Macro-F1", "mae": "Mean absolute error"},
}
_OTHER_NAMES = {"acc": "accuracy", "f1-macro": "macro-f1", "macrof1": "macro-f1", "mean-absolute-error": "mae"}
_YES = ("true", "yes", "y", "1", "positive", "pos")
_NO = ("false", "no", "n", "0", "negative", "neg")
_MOST_CLASSES = 100
INVALID = object()  # in place of the key of an answer that was invalid

Tally = tuple[int, float, float]  # a class, and what is added to its good and its bad


@dataclass(frozen=True)
class Metric:
    """Fields go by their place among the truth's."""

    name: str = "accuracy"
    title: str = "Accuracy"
    positives: Mapping[int, Hashable] = field(default_factory=dict)  # by field; without one, any value but null is
    classes: Mapping[tuple[int, Hashable], int] = field(default_factory=dict)  # numbered, where each is scored apart

    @property
    def heading(self) -> str:
        return _TITLES[self.name]

    @property
    def is_error(self) -> bool:
        return self.name == "mae"

    @property
    def class_count(self) -> int:
        return len(self.classes) or 1

    def score(self, sums: Sums) -> Sums:
        """Higher is better, so an error is negative. As in scikit-learn, a share of nothing is 0."""
        good, bad = sums[..., 0, :], sums[..., 1, :]
        if self.is_error:
            return -bad[..., 0] / np.where(good > 0, good, 1)[..., 0]
        is_there = good + bad > 0
        return np.asarray((good / np.where(is_there, good + bad, 1)).sum(-1) / np.maximum(is_there.sum(-1), 1))

    def tally(self, place: int, true: Any, given: Any) -> Iterator[Tally]:
        """For one field of one answer. An error that cannot be measured is NaN."""
        if true is UNKNOWN:
            return
        if self.name == "accuracy":
            yield 0, true == given, true != given
        elif self.is_error:
            is_measured = true is not None and isinstance(given, int | float)
            yield 0, 1, 0.0 if true == given else abs(true - given) if is_measured else math.nan
        elif self.classes:
            wanted, found = _items(true, null_counts=True), _items(given, null_counts=True)
            for item in wanted | found:
                if (number := self.classes.get((place, item))) is not None:
                    yield number, *self._weighed(min(wanted[item], found[item]), wanted[item], found[item])
        else:
            wanted, found = self.finds_in(place, true), self.finds_in(place, given)
            # Where there is nothing to find, an invalid answer counts as a false find, so that it never pays.
            count = int(not wanted) if given is INVALID else found.total()
            yield 0, *self._weighed((wanted & found).total(), wanted.total(), count)

    def finds_in(self, place: int, key: Hashable) -> Counter[Hashable]:
        items = _items(key, null_counts=False)
        return items & Counter({self.positives[place]: items.total()}) if place in self.positives else items

    def _weighed(self, right: int, wanted: int, found: int) -> tuple[float, float]:
        if self.name in ("precision", "recall"):
            return right, (found if self.name == "precision" else wanted) - right
        return 2 * right, wanted + found - 2 * right


def _items(key: Hashable, *, null_counts: bool) -> Counter[Hashable]:
    if isinstance(key, Items):
        return Counter(dict(key))
    return Counter() if key is INVALID or key is UNKNOWN or (key is None and not null_counts) else Counter([key])


def metric_for(typed: Any, truth: Truth | None, fields: Mapping[str, Kind]) -> Metric:
    """From `NAME`, or `NAME:CLASS` for F1, precision and recall."""
    if typed is None or isinstance(typed, Metric):
        return typed or Metric()
    name, _, named_class = (part.strip() for part in str(typed).partition(":"))
    name = "-".join(name.lower().replace("_", " ").split())
    if (name := _OTHER_NAMES.get(name, name)) not in _TITLES:
        raise BadInput(f"There is no metric {typed!r}.{did_you_mean(name, _TITLES)} Use one of {', '.join(_TITLES)}.")
    if truth is None:
        raise BadInput("A metric holds the answers against the truth. Add --truth, or leave out --metric.")
    metric, kinds = Metric(name, _TITLES[name]), {it: fields[it] for it in truth.columns}
    if name in ("f1", "precision", "recall"):
        return _with_positives(metric, named_class, truth, kinds)
    if named_class:
        raise BadInput(f"{name} takes no class. Leave out :{named_class}, or use f1, precision or recall.")
    if name == "mae" and (len(kinds) > 1 or not _is_number(truth, *kinds.values())):
        raise BadInput(
            f"mae is for one field that is a number, and the truth is for {_described(kinds)}. Use accuracy."
        )
    if name != "macro-f1":
        return metric
    found = [(place, key) for place, kind in enumerate(kinds.values()) for key in classes_of(truth, place, kind)]
    if not 0 < len(found) <= _MOST_CLASSES:
        raise BadInput(f"macro-f1 takes up to {_MOST_CLASSES} classes, and the truth has {len(found):,}. Use accuracy.")
    return replace(metric, classes={it: number for number, it in enumerate(found)})


def classes_of(truth: Truth, place: int, kind: Kind) -> dict[Hashable, int]:
    """The values that a field or its items can have, with how often the truth has each."""
    found: Counter[Hashable] = Counter()
    for key, count in Counter(keys[place] for keys in truth.keys).items():
        found.update({item: times * count for item, times in _items(key, null_counts=True).items()})
    kind = kind.item or kind
    return dict.fromkeys([False, True] if kind.name == "bool" else kind.choices, 0) | found


def _is_number(truth: Truth, kind: Kind) -> bool:
    keys = [key for (key,) in truth.keys if key is not None and key is not UNKNOWN]
    return kind.name != "bool" and bool(keys) and all(isinstance(key, int | float) for key in keys)


def _with_positives(metric: Metric, named: str, truth: Truth, kinds: Mapping[str, Kind]) -> Metric:
    positives: dict[int, Hashable] = {}
    is_found = False
    for place, (name, kind) in enumerate(kinds.items()):
        classes = classes_of(truth, place, kind)
        values = [key for key in classes if key is not None]
        is_yes_or_no = len(values) <= 2 and all(str(key).lower() in (*_YES, *_NO) for key in values)
        yes = [key for key in values if is_yes_or_no and str(key).lower() in _YES]
        if named and (key := _read(named, kind.item or kind)) in values:
            positives[place], is_found = key, True
        elif kind.name == "list":
            continue
        elif yes:
            positives[place] = yes[0]
        elif kind.nullable:
            continue
        elif len(values) == 2:
            positives[place] = min(values, key=classes.__getitem__)
        elif not named or len(kinds) > 1:
            raise BadInput(
                f"{metric.name} is for one class, and {name} has {len(values):,}. "
                f"Name one, as in {metric.name}:{one_line(str(values[0]), 40)}, or use macro-f1."
            )
    if named and not is_found:
        raise BadInput(f"{named!r} is no class of {_described(kinds)}. Name one that the truth has.")
    metric = replace(metric, positives=positives)
    if not any(metric.finds_in(place, key) for keys in set(truth.keys) for place, key in enumerate(keys)):
        raise BadInput(
            f"No row's truth has what {metric.name} counts, so it would be 0. Add such rows, or use accuracy."
        )
    names = [f"{name} = {value_text(positives[at])}" if at in positives else name for at, name in enumerate(kinds)]
    return replace(metric, title=f"{metric.title} for {', '.join(names)}")


def _read(text: str, kind: Kind) -> Hashable:
    try:
        return key_of(Cells([text]).read(text.strip("\"'"), kind), kind)
    except ValueError:
        return INVALID


def _described(kinds: Mapping[str, Kind]) -> str:
    return one_line(", ".join(f"{name}: {'|'.join(kind.choices) or kind}" for name, kind in kinds.items()), 200)
