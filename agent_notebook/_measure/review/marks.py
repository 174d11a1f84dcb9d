"""The labels in a file, laid on the rows of a frame."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from typing import Any

from ..._core.errors import BadInput
from ..._core.limits import first_few, plural
from ..._records.labels import Label, LabelFile
from ..._rows.placeholders import listed
from ..._rows.source import Source
from .fields import Field
from .identity import Identities


@dataclass
class RowLabels:
    """All that has been said of one row, in one kind of review. For each field the latest holds."""

    values: dict[str, Any] = field(default_factory=dict)  # as JSON
    skipped: set[str] = field(default_factory=set)
    disagreed: set[str] = field(default_factory=set)  # where the model, at the time, had another answer
    note: str = ""
    seeds: set[int | None] = field(default_factory=set)
    times: dict[str, datetime] = field(default_factory=dict)

    def has_seen(self, name: str) -> bool:
        return name in self.values or name in self.skipped


class Marks:
    """`random` and `picked` go by position. A picked label holds for the copies of its row too."""

    def __init__(self, file: LabelFile, source: Source, fields: dict[str, Field]) -> None:
        self.file, self._source, self._fields = file, source, fields
        self._identities: dict[tuple[str, ...], Identities] = {}
        self.refresh()

    def refresh(self) -> None:
        """Take in what another kernel, or git, has written."""
        if (labels := self.file.read_if_changed()) is None:
            return
        self.random: dict[int, RowLabels] = {}
        self.picked: dict[int, RowLabels] = {}
        self.latest: dict[str, Label] = {}  # by kind, of those that found their row
        self._newest = datetime.min.replace(tzinfo=timezone.utc)
        self._without_row: set[tuple[str, int]] = set()
        self._missing_columns: set[str] = set()
        self._changed: dict[int, Label] = {}  # rows that differ in the other columns from their latest label's
        self._unfit: set[tuple[str, tuple[str, int], str]] = set()
        self._have_their_own: set[int] = set()
        self._shared = {label.row for label in labels if label.shared}
        for label in labels:
            self._lay(label)

    def add(self, **fields: Any) -> None:
        # Later than all before it, even if a colleague's clock runs ahead.
        label = Label(at=max(datetime.now(timezone.utc), self._newest + timedelta(microseconds=1)), **fields)
        self.file.append(label)
        self._lay(label)

    def identities(self, columns: tuple[str, ...]) -> Identities:
        if columns not in self._identities:
            self._identities[columns] = Identities(self._source, columns)
        return self._identities[columns]

    def remarks(self) -> list[str]:
        """On the labels in the file that are not in use, or may be another row's."""
        remarks, name = [], self.file.path.name
        if self._without_row:
            columns = listed(sorted(self._missing_columns))
            where = f"; it lacks the column {columns}" if columns else ""
            remarks.append(
                f"{name} also has labels for {plural(len(self._without_row), 'row')} not in this frame{where}."
            )
        if self._changed:
            label = next(iter(self._changed.values()))
            remarks.append(
                f"{plural(len(self._changed), 'row')} (at {first_few(sorted(self._changed), 5)}) kept a label by "
                f"{listed(label.columns)} alone: a value in {listed(label.others)} has changed since. "
                "If that makes it another row, label it again."
            )
        if self._unfit:
            remarks.append(
                f"{plural(len(self._unfit), 'label')} in {name} no longer fit the field, and will be asked for again."
            )
        if self.file.damaged:
            remarks.append(f"{plural(self.file.damaged, 'line')} of {name} could not be read.")
        return remarks

    def _lay(self, label: Label) -> None:
        self._newest = max(self._newest, label.at)
        if label.note is None and self._fields.keys().isdisjoint([*label.values, *label.skipped]):
            return
        copies = self._copies(label)
        own = copies[label.nth : label.nth + 1]
        if label.kind == "picked":
            self._have_their_own.update(own)
            own += [position for position in copies if position not in self._have_their_own]
        if not own:
            return self._without_row.add(label.key)
        self.latest[label.kind] = label
        values, marks = self._fitting(label), self.random if label.kind == "random" else self.picked
        skipped = {name for name in label.skipped if name in self._fields}
        for position in own:
            if self._has_changed(position, label):
                self._changed[position] = label
            elif label.kind == "random" or position not in self.random:  # a correction leaves a random label in use
                self._changed.pop(position, None)
            mark = marks.setdefault(position, RowLabels())
            mark.values = {name: it for name, it in mark.values.items() if name not in skipped} | values
            mark.skipped = (mark.skipped | skipped) - values.keys()
            mark.disagreed = (mark.disagreed - values.keys()) | set(label.disagreed)
            mark.note = mark.note if label.note is None else label.note
            mark.seeds.add(label.seed)
            mark.times |= dict.fromkeys(values, label.at)

    def _copies(self, label: Label) -> list[int]:
        """The other columns count only where rows could be mistaken, so that elsewhere they may change."""
        if self._lacks(label.columns):
            return []
        alike = self.identities(label.columns).positions(label.row)
        if not (label.others and alike):
            return alike
        kept = (*label.columns, *(name for name in label.others if name in self._source.columns))
        if label.row not in self._shared and (len(alike) == 1 or self.identities(kept).are_alike(alike)):
            return alike
        return [] if self._lacks(label.others) else self.identities(kept).positions(label.whole)

    def _has_changed(self, position: int, label: Label) -> bool:
        if not label.others or not set(label.others) <= set(self._source.columns):
            return False
        return self.identities(label.columns + label.others).at(position)[0] != label.whole

    def _lacks(self, columns: tuple[str, ...]) -> bool:
        missing = set(columns) - set(self._source.columns)
        self._missing_columns |= missing
        return bool(missing)

    def _fitting(self, label: Label) -> dict[str, Any]:
        values = {}
        for name in label.values.keys() & self._fields.keys():
            try:
                # Null stays an answer although the latest prompt never gave it.
                values[name] = None if label.values[name] is None else self._fields[name].read(label.values[name])
                self._unfit.discard((label.kind, label.key, name))
            except BadInput:
                self._unfit.add((label.kind, label.key, name))
        return values
