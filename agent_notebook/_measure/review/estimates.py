"""Shares and means with honest error bars: a model's answers, corrected by labels on random rows."""

from __future__ import annotations

import html
import math
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from ..._core.errors import BadInput, did_you_mean
from ..._core.limits import plural
from ..._rows.source import Source
from ..from_review import REVIEWED, SKIPPED, TRUTH, review_marks
from ..matching import UNKNOWN
from ..statistics import Groups
from ..truth import Truth, truth_columns
from .answers import Answers, Figures, NumberAnswers, answers_of
from .fields import column_named, field_in
from .randomness import check_random

if TYPE_CHECKING:
    from .labelling import Labelling

_COLUMNS = ("value", "estimate", "low", "high", "model_only", "rows", "labelled")
_answers: WeakKeyDictionary[Labelling, dict[tuple[str, bool], Answers | BadInput]] = WeakKeyDictionary()
_lock = threading.Lock()  # the widget's thread and a cell may both ask


class Line(NamedTuple):
    """A share, or a mean. A figure that is not known is NaN."""

    value: Any  # "mean" for a number
    estimate: float
    low: float
    high: float
    model_only: float


@dataclass(frozen=True)
class LiveFigures:
    lines: list[Line]  # none if the sample is refused; `notes` then says why
    is_mean: bool
    labelled: int
    accuracy: float | None  # of the model, on the random labels that it answered
    to_halve: int | None  # about how many more labels would halve the widest interval, if any number would
    notes: list[str]


class EstimateFrame(pd.DataFrame):
    """A pandas frame that shows its notes beneath it."""

    @property
    def _constructor(self) -> type[EstimateFrame]:
        return EstimateFrame

    def __repr__(self) -> str:
        return "\n".join([super().__repr__(), *self.attrs.get("notes", ())])

    def _repr_html_(self) -> str | None:
        table: str | None = super()._repr_html_()  # type: ignore[misc]
        return table and table + "".join(f"<p>{html.escape(note)}</p>" for note in self.attrs.get("notes", ()))

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds a plain frame, which opens without this package."""
        return pd.DataFrame, (), self.__getstate__()


def estimate(frame: Any, field: str, *, truth: str, by: str | Sequence[str] | None = None) -> pd.DataFrame:
    """The true share of each value of `field`, or its mean, with a 95% interval.

    `field` holds a model's answers, and `truth` the right ones on random rows, with blanks elsewhere.
    The result has a row for each group of `by` and each value. Its notes are in `attrs["notes"]`.
    """
    source, name = Source(frame, None, "pandas"), str(field)
    if not isinstance(truth, str | int):
        raise BadInput(f'truth takes the name of a column, as in truth="{name}_truth".')
    column = truth_columns({name: truth}, dict.fromkeys([name]), source.columns)[name]  # type: ignore[arg-type]
    answers = _answers_in(source, name, column)
    labels, skipped, marks = _labels_in(source, answers, column)
    names, keys, groups = _groups(source, by)
    answers.learn(labels)
    if marks is None:
        notes = check_random(source, answers, groups, list(labels), {column, *names})
    else:
        notes = [f"{plural(marks.count('picked'), 'picked label')} left out: only random ones count."] * (
            "picked" in marks
        )
    return _table(answers, labels, skipped, notes, names, keys, groups)


def estimate_of(labelling: Labelling, field: str, by: Any = None) -> pd.DataFrame:
    with _lock:
        answers = _answers_for(labelling, field)
        labels, skipped, notes = labelling.random_labels(field)
        answers.learn(labels)
        return _table(answers, labels, skipped, notes, *_groups(labelling.source, by))


def live_figures(labelling: Labelling, field: str) -> LiveFigures | None:
    """None if the field has no share or mean, or no random labels yet."""
    kind = (found := labelling.field(field)).kind
    if kind.name == "str" and kind.form != "decimal" and not found.suggestions:
        return None  # free text, where each label would be a value of its own
    with _lock:
        try:
            answers = _answers_for(labelling, field)
        except BadInput:
            return None
        is_mean, rows = isinstance(answers, NumberAnswers), len(labelling.source)
        try:
            labels, skipped, notes = labelling.random_labels(field)
            answers.learn(labels)
        except BadInput as error:
            has_labels = labelling.is_random and any(field in labelling.mark_at(at).values for at in labelling.done())
            return LiveFigures([], is_mean, 0, None, None, [str(error)]) if has_labels else None
        figures = answers.figures(None, labels, skipped)
    accuracy = float(figures.agreements.mean()) if len(figures.agreements) else None
    to_halve = _to_halve(figures, rows - len(labels) - len(skipped))
    notes = [*_notes(answers, labels, skipped, expects_answers=found.answers is not None), *notes]
    return LiveFigures(_lines(figures), is_mean, len(labels), accuracy, to_halve, notes)


def _answers_for(labelling: Labelling, name: str) -> Answers:
    field, known = labelling.field(name), _answers.setdefault(labelling, {})
    if (key := (name, labelling.is_fitted(name))) not in known:
        try:
            known[key] = answers_of(name, field.kind, None if key[1] else field.answers, labelling.source)
        except BadInput as error:
            known[key] = BadInput(str(error))
    if isinstance(found := known[key], BadInput):
        raise BadInput(str(found))
    return found


def _answers_in(source: Source, name: str, truth: str) -> Answers:
    """With no answers, the labels give the type."""
    if name != truth and name in source.columns:
        if any(it is not None for it in source.values(name, 0, len(source))):
            field = field_in(source, name)
            return answers_of(name, field.kind, field.answers, source)
    elif truth not in (name, name + TRUTH) and did_you_mean(name, set(source.columns) - {truth}):
        column_named(name, source)
    if all(it is None for it in source.values(truth, 0, len(source))):
        raise BadInput(f"The truth column {truth!r} is empty. Fill it in on random rows.")
    return answers_of(name, replace(field_in(source, truth).kind, nullable=False), None, source)


def _labels_in(source: Source, answers: Answers, column: str) -> tuple[dict[int, Any], list[int], list[Any] | None]:
    """The random labels by position, the random rows that have none, and a review's marks if the frame has them."""
    name, kind = answers.name, replace(answers.kind, nullable=False)
    marks = review_marks(source)
    if marks is not None and column + TRUTH in source.columns:
        raise BadInput(f"{column!r} has the model's own answers. The labels are in {column}{TRUTH}; name that.")
    truth = Truth({name: column}, {name: kind}, source, None)
    keys, written = [key for (key,) in truth.keys], truth.values[name]
    drawn = range(len(keys)) if marks is None else [at for at, mark in enumerate(marks) if mark == "random"]
    labels = {at: written[at] if kind.name == "str" else keys[at] for at in drawn if keys[at] is not UNKNOWN}
    blanks = [at for at in drawn if keys[at] is UNKNOWN]
    if not labels:
        raise BadInput(
            f"{name} has no random labels, and only those give an estimate. "
            f"Label a sample, as in %agent_review frame {name} --sample 100."
        )
    skipped = [at for at, mark in enumerate(marks or ()) if mark == SKIPPED]
    if answers.has_nulls and blanks:
        if marks is None:
            raise BadInput(
                f"{name} can be null, so a blank in {column!r} may be that answer, or a row that nobody labelled. "
                f'Add a column {REVIEWED!r} that says "random" on the labelled rows.'
            )
        return labels | dict.fromkeys(blanks), skipped, marks
    return labels, [] if marks is None else blanks + skipped, marks


def _groups(source: Source, by: Any) -> tuple[list[str], list[tuple[Any, ...]], Groups]:
    """The columns' names, each group's values in order with nulls last, and each row's group."""
    if by is not None and not isinstance(by, str | int | list | tuple):
        raise BadInput('by takes the name of a column, or a list of names, as in by="region".')
    given = by if isinstance(by, list | tuple) else [] if by is None else [by]
    names = [column_named(name, source) for name in dict.fromkeys(map(str, given))]
    if taken := [name for name in names if name in _COLUMNS]:
        raise BadInput(f"The result has a column {taken[0]!r} of its own. Rename that column to group by it.")
    if not names:
        return [], [()], np.zeros(len(source), np.intp)
    rows = list(zip(*(source.values(name, 0, len(source)) for name in names), strict=True))
    try:
        keys = list(dict.fromkeys(rows))
    except TypeError:
        raise BadInput("by cannot group rows by a list or a dict. Make a column of single values from it.") from None
    for place, name in reversed(list(enumerate(names))):
        ranks = _ranks({key[place] for key in keys}, source.choices(name))
        keys = [key for _, key in sorted(((ranks[key[place]], key) for key in keys), key=lambda pair: pair[0])]
    numbers = {key: number for number, key in enumerate(keys)}
    return names, keys, np.fromiter(map(numbers.__getitem__, rows), np.intp, len(rows))


def _ranks(values: set[Any], choices: Sequence[str]) -> dict[Any, int]:
    try:
        order = choices or sorted(values - {None})
    except TypeError:
        order = sorted(values - {None}, key=str)
    return {value: rank for rank, value in enumerate([*order, None])}


def _table(
    answers: Answers,
    labels: Mapping[int, Any],
    skipped: list[int],
    notes: list[str],
    names: list[str],
    keys: list[tuple[Any, ...]],
    groups: Groups,
) -> pd.DataFrame:
    members = np.split(np.argsort(groups, kind="stable"), np.bincount(groups).cumsum()[:-1])
    labels_by_group: list[dict[int, Any]] = [{} for _ in keys]
    skips_by_group: list[list[int]] = [[] for _ in keys]
    for at, label in labels.items():
        labels_by_group[groups[at]][at] = label
    for at in skipped:
        skips_by_group[groups[at]].append(at)
    records = [
        (*key, *line, len(rows), len(own))
        for key, rows, own, skips in zip(keys, members, labels_by_group, skips_by_group, strict=True)
        for line in _lines(answers.figures(rows if names else None, own, skips))
    ]
    table = EstimateFrame(records, columns=[*names, *_COLUMNS])
    notes = [*_notes(answers, labels, skipped), *notes]
    if bare := labels_by_group.count({}):
        notes.append(f"No estimate for {plural(bare, 'group')} with no labels.")
    if (table.low.isna() & (table.labelled > 0)).any():
        notes.append("A mean has no interval until its labels show how far the values vary.")
    table.attrs["notes"] = notes
    return table


def _lines(figures: Figures) -> list[Line]:
    values, fit = figures.values, figures.fit
    found = (fit.estimates, *fit.intervals()) if fit else np.full((3, len(values)), math.nan)
    return [
        Line(value, *(float(it[place]) for it in (*found, figures.model_only))) for place, value in enumerate(values)
    ]


def _notes(answers: Answers, labels: Mapping[int, Any], skipped: list[int], expects_answers: bool = True) -> list[str]:
    notes = []
    is_mean = isinstance(answers, NumberAnswers)
    if answers.failed == len(answers.is_failed):
        why = f"{answers.name} has no answers, or they were made to fit the labels"
        notes += [f"This is from the labels alone: {why}."] * expects_answers
    elif answers.failed:
        labelled = int(answers.is_failed[list(labels)].sum())
        notes.append(
            f"No answer for {plural(answers.failed, 'row')} ({labelled:,} labelled): "
            "counted in the estimate, but not in the model's own figure."
        )
    if skipped:
        anything = "anything from the least value to the greatest" if is_mean else "anything"
        notes.append(f"{plural(len(skipped), 'skipped row')} could be {anything}, which widens the interval.")
    if is_mean and (answers.has_nulls or None in labels.values()):
        notes.append(f"The mean is of the rows where {answers.name} is not null.")
    return notes


def _to_halve(figures: Figures, remaining: int) -> int | None:
    if (fit := figures.fit) is None or not remaining:
        return None

    def width(more: int) -> float:
        low, high = fit.intervals(more / remaining)
        return float((high - low).max())

    target, too_few, enough = width(0) / 2, 0, remaining
    if not width(enough) <= target:
        return None
    while enough > max(too_few + 1, too_few * 1.05):
        middle = max(too_few + 1, math.isqrt(max(too_few, 1) * enough))
        too_few, enough = (too_few, middle) if width(middle) <= target else (middle, enough)
    return min(remaining, int(float(f"{enough:.2g}")))
