"""One review, with no widget: the rows to look at, giving them labels, and what the labels make."""

from __future__ import annotations

import operator
import os
import threading
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..._core.errors import BadInput, did_you_mean
from ..._core.limits import first_few, plural
from ..._core.transcript import Json
from ..._records.labels import LabelFile
from ..._requests.settings import check_count
from ..._rows.review_hint import note_sample_used
from ..._rows.source import Source
from ..._values.sampling import check_seed
from ..._values.tables.added_columns import overwritten, with_columns
from ..._values.tables.kinds import Kind
from ..from_review import KINDS, NOTE, REVIEWED, SKIPPED, TRUTH, review_marks
from .columns import Columns
from .fields import Field, fields_of
from .marks import Marks, RowLabels

_ROWS_NAMED = 10


class RandomLabels(NamedTuple):
    """What an estimate of one field may use."""

    values: dict[int, Any]  # by position, as a column holds them
    skipped: list[int]
    notes: list[str]


class _Sample(NamedTuple):
    rows: list[int]  # the longest start of the random order that has been looked at
    gaps: list[int]  # to be labelled before it stands for the frame again
    beyond: int  # random labels that lie past it
    size: int  # that was asked for


class Labelling:
    """With `sample`, the rows are random and the labels blind. Its methods may be called from any thread."""

    def __init__(self, frame: Any, fields: Any, path: Any, show: Any, sample: int | None, seed: int) -> None:
        if not isinstance(path, str | os.PathLike) or not str(path).strip():
            raise BadInput('path is the file that keeps the labels, as in path="reviews.labels.jsonl".')
        check_count(1 if sample is None else sample, "sample")
        self._sample, self._seed = sample and int(sample), check_seed(seed)
        self.source = Source(frame, None, "pandas")
        if not len(self.source):
            raise BadInput("The frame has no rows. Give it some.")
        self.source.detach()
        self.fields = fields_of(fields, self.source)
        self.is_random = sample is not None
        self.path = Path(path).expanduser().absolute()
        self._marks = Marks(LabelFile(self.path), self.source, self.fields)
        self._lock = threading.RLock()
        self._orders: dict[int, Any] = {}
        known = self._marks.latest.get("random") or self._marks.latest.get("picked")
        named_by = known.columns if known else ()
        self.columns = Columns(self.source, self.fields, show, named_by, is_blind=self.is_random)
        naming = named_by or self.columns.naming()
        others = known.others if known else self.columns.others(naming)
        self._others = tuple(name for name in others if name in self.source.columns)
        self._identities = self._marks.identities(naming)
        self._whole = self._marks.identities(naming + self._others)
        self.rows: Sequence[int] = self._order(self._seed)[:sample].tolist() if sample else range(len(self.source))

    @property
    def todo(self) -> list[int]:
        done = set(self.done())
        return [position for position in self.rows if position not in done]

    def done(self) -> list[int]:
        """The rows of this review that have been labelled or skipped, in its order."""
        with self._lock:
            self._marks.refresh()
            marked = self.rows if self.is_random else sorted({*self._marks.random, *self._marks.picked})
            return [position for position in marked if self.is_done(position)]

    def is_done(self, position: int) -> bool:
        mark = self.mark_at(position)
        return all(map(mark.has_seen, self.fields))

    def mark_at(self, position: int) -> RowLabels:
        """In a sample, only what was said blind. Otherwise the latest of either kind."""
        with self._lock:
            return self._marks.random.get(position, RowLabels()) if self.is_random else self._latest(position)

    def set(self, position: Any, values: Json, note: str | None = None) -> None:
        if not values:
            raise BadInput(f"Give a value for a field, as in set({position}, {next(iter(self.fields))}=...).")
        read, at = {name: self.field(name).read(value) for name, value in values.items()}, self._checked(position)
        disagreed = [name for name, value in read.items() if self.fields[name].disagrees(at, value)]
        self._add(at, values=read, disagreed=disagreed, note=note)

    def skip(self, position: Any, note: str | None = None) -> None:
        """Fields that have a label keep it."""
        given = self.mark_at(self._checked(position)).values
        self._add(position, skipped=[name for name in self.fields if name not in given], note=note)

    def note(self, position: Any, text: str) -> None:
        self._add(position, note=text)

    def field(self, name: str) -> Field:
        if name not in self.fields:
            hint = did_you_mean(name, self.fields) or f" Its fields are: {', '.join(self.fields)}."
            raise BadInput(f"This review has no field {name!r}.{hint}")
        return self.fields[name]

    def remarks(self) -> list[str]:
        """On labels in the file that are not in use, or may be another row's."""
        with self._lock:
            return self._marks.remarks()

    def random_labels(self, name: str) -> RandomLabels:
        """Raises `BadInput` if there are none, or if they no longer stand for the frame."""
        field = self.field(name)
        with self._lock:
            sample, marks = self._random_sample([name]), self._marks.random
            if sample.gaps:
                raise BadInput(self._gap_words(sample))
            values = {at: field.typed(marks[at].values[name]) for at in sample.rows if name in marks[at].values}
            if not values and (other := self._marks.latest.get("random")) and other.seed != self._seed and self._sample:
                raise BadInput(f"The random labels so far are for --seed {other.seed}. Use that, or label this sample.")
            if not values:
                lacks = " ".join(
                    [f"{name} has no random labels yet, and only those give an estimate.", *self.remarks()]
                )
                raise BadInput(f"{lacks} Label a sample, as in %agent_review frame {name} --sample 100.")
            beyond = f"{plural(sample.beyond, 'earlier label')} not in this sample left out."
            return RandomLabels(values, [at for at in sample.rows if at not in values], [beyond] * bool(sample.beyond))

    def is_fitted(self, name: str) -> bool:
        """Whether the answers now agree with every random label, as in `corrected`, although some once did not."""
        with self._lock:
            marks = {at: mark for at, mark in self._marks.random.items() if name in mark.values}
            if not any(name in mark.disagreed for mark in marks.values()):
                return False
            return not any(self.fields[name].disagrees(at, mark.values[name]) for at, mark in marks.items())

    def to_frame(self) -> Any:
        self._check_names()
        with self._lock:
            sample, marks = self._random_sample(self.fields), self._marks
            if sample.gaps:
                meanwhile = f"Until then, {plural(sample.beyond, 'label')} of it will count as picked."
                warnings.warn(f"{self._gap_words(sample)} {meanwhile}", stacklevel=3)
            if self._sample:
                note_sample_used(self._seed)
            in_sample = set(sample.rows)
            skip_mark = SKIPPED if any(field.kind.nullable for field in self.fields.values()) else "random"
            results: dict[int, Json] = {}
            for position in {*marks.random, *marks.picked}:
                is_random, latest = position in in_sample, self._latest(position)
                values = marks.random[position].values if is_random else latest.values
                results[position] = {name + TRUTH: self.fields[name].typed(it) for name, it in values.items()}
                results[position] |= {
                    REVIEWED: KINDS[not is_random] if values else skip_mark if is_random else None,
                    NOTE: latest.note or None,
                }
        kinds = {name + TRUTH: it.kind for name, it in self.fields.items()} | {REVIEWED: Kind("str")}
        kinds |= {NOTE: Kind("str")} if any(result[NOTE] for result in results.values()) else {}
        places = np.zeros(len(self.source), np.int64)
        places[list(results)] = range(1, len(results) + 1)
        nullable = {name: replace(kind, nullable=True) for name, kind in kinds.items()}
        return with_columns(self.source.frame, [{}, *results.values()], nullable, places)

    def corrected(self) -> Any:
        with self._lock:
            self._marks.refresh()
            latest = {at: self._latest(at).values for at in {*self._marks.random, *self._marks.picked}}
        frame = self.source.frame
        for name, field in self.fields.items():
            labels = {at: field.typed(values[name]) for at, values in latest.items() if name in values}
            frame = overwritten(frame, name, field.kind, field.typed_answers(len(self.source)), labels)
        return frame

    def _add(self, position: Any, **said: Any) -> None:
        position = self._checked(position)
        (row, _), (whole, nth) = self._identities.at(position), self._whole.at(position)
        where: Json = {"columns": self._identities.columns, "row": row, "nth": nth}
        if self._others:
            is_shared = not self._whole.are_alike(self._identities.positions(row))
            where |= {"others": self._others, "whole": whole, "shared": is_shared}
        with self._lock:
            self._marks.refresh()
            is_random = self.is_random and position in self._sampled
            drawn = {"seed": self._seed, "sample": self._sample} if is_random else {}
            self._marks.add(kind=KINDS[not is_random], **where, **drawn, **said)

    @cached_property
    def _sampled(self) -> frozenset[int]:
        return frozenset(self.rows)

    def _checked(self, position: Any) -> int:
        count = len(self.source)
        if isinstance(position, bool) or not hasattr(position, "__index__") or not 0 <= position < count:
            raise BadInput(f"There is no row at {position!r}. Give a position from 0 to {count - 1:,}, as in todo.")
        return operator.index(position)

    def _latest(self, position: int) -> RowLabels:
        latest = RowLabels()
        for mark in filter(None, (self._marks.random.get(position), self._marks.picked.get(position))):
            for name, value in mark.values.items():
                if name not in latest.values or mark.times[name] > latest.times[name]:
                    latest.values[name], latest.times[name] = value, mark.times[name]
            latest.skipped, latest.note = (
                (latest.skipped | mark.skipped) - latest.values.keys(),
                mark.note or latest.note,
            )
        return latest

    def _order(self, seed: int) -> Any:
        if seed not in self._orders:
            self._orders[seed] = self._identities.random_order(seed, self._whole)
        return self._orders[seed]

    def _random_sample(self, names: Iterable[str]) -> _Sample:
        """A review of picked rows goes by the latest sample in the file."""
        self._marks.refresh()
        last = self._marks.latest.get("random")
        if last is None:
            return _Sample([], [], 0, 0)
        seed, size = (self._seed, self._sample) if self._sample else (last.seed or 0, last.sample or 0)
        seen = {at: mark for at, mark in self._marks.random.items() if any(map(mark.has_seen, names))}
        order = self._order(seed)
        start = order[: len(seen) + 1].tolist()
        rows = start[: next((place for place, at in enumerate(start) if at not in seen), len(start))]
        drawn = {at for at, mark in seen.items() if seed in mark.seeds}
        gaps = []
        if len(rows) < min(len(drawn), size):
            wanted = order[:size].tolist()
            reached = max((place for place, at in enumerate(wanted) if at in drawn), default=0)
            gaps = [at for at in wanted[: reached if drawn.issubset(wanted) else size] if at not in seen]
        return _Sample(rows, gaps, len(seen) - len(rows), size)

    def _gap_words(self, sample: _Sample) -> str:
        named = first_few(sample.gaps, _ROWS_NAMED)
        return (
            f"The sample no longer stands for the frame: {plural(len(sample.gaps), 'row')} in it, such as new ones, "
            f"must be labelled first (at {named}). A review with --sample {sample.size} shows them next."
        )

    def _check_names(self) -> None:
        """The columns of an earlier `to_frame` are replaced, but never the user's own."""
        for name in (REVIEWED, *(field + TRUTH for field in self.fields)):
            if name in self.source.columns and review_marks(self.source) is None:
                raise BadInput(
                    f"The frame has a column {name!r} of its own, which the labels would replace. Rename it."
                )
