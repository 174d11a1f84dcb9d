"""The finished rows of a map, one JSON line each. Every writer has a file of its own, so kernels can share a folder."""

from __future__ import annotations

import json
import time
import uuid
from collections.abc import Set
from pathlib import Path
from typing import Any, NamedTuple

from .._core.transcript import Json
from .checksum import sealed, verified
from .dependencies import is_tuned_alike
from .folder import ROWS, mark_used, prepare, usable
from .row_index import NAMELESS, RowIndex, hash_of, index_folder, row_named_in


class RowFacts(NamedTuple):
    """What it took to ask for a row. None where that is not known, as in older records."""

    cost_usd: float | None = None
    seconds: float | None = None
    model: str | None = None


class RecordedRow(NamedTuple):
    answer: Any
    facts: RowFacts
    age: int  # the place of its file, from the oldest


class Recorded(NamedTuple):
    rows: dict[str, RecordedRow]  # by row key
    damaged: int  # how many of the wanted rows have lost their newest answer
    unfinished_refreshes: set[int]  # as ages


class RowLog:
    def __init__(self, folder: Path, key: str, tuning: dict[str, str]) -> None:
        self._folder, self._key, self._tuning = folder, key, tuning
        self._writer = f"{time.time_ns()}-{uuid.uuid4().hex[:6]}"  # sorts by age
        self._paths: dict[str, Path] = {}

    def read(self, source: str, wanted: Set[str] | None, *, any_source: bool) -> Recorded:
        """The `wanted` rows that have a record, which counts as a use of it. The newest answer for a row wins.

        None wants every row, for a caller that cannot know its keys beforehand.
        """
        rows: dict[str, RecordedRow] = {}
        damaged: set[str] = set()
        unfinished: set[int] = set()
        unreadable = 0  # lines and files that may have held a wanted row
        hashes, indexes = {*map(hash_of, wanted or ())}, index_folder(self._folder / ROWS)
        paths = usable(self._folder / ROWS, self._key, source, any_source=any_source)
        paths.sort(key=lambda path: (f".{source}." in path.name, path.name.split(".")[2:]))
        for age, path in enumerate(paths):
            try:
                with path.open("rb") as file:
                    index = RowIndex(file, indexes / path.name)
                    lines = [
                        (row, line)
                        for line in index.lines({*index.hashes} if wanted is None else hashes)
                        if (row := row_named_in(line)) and (wanted is None or row in wanted)
                    ]
                    unreadable += len([*index.lines({NAMELESS})]) if lines else 0
            except OSError as error:
                unreadable += not isinstance(error, FileNotFoundError)  # another kernel may have pruned it
                continue
            for row, line in lines:
                try:
                    entry = verified(line)
                    if not is_tuned_alike(entry.get("tuning"), self._tuning, any_source=any_source):
                        continue
                    rows[row] = RecordedRow(entry["answer"], _facts_in(entry), age)
                    damaged.discard(row)
                    if entry.get("refresh_of", 0) > index.count:
                        unfinished.add(age)
                except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                    damaged.add(row)
        for age in {row.age for row in rows.values()}:
            mark_used(paths[age])
        missing = {*(wanted or ())} - rows.keys() - damaged
        return Recorded(rows, len(damaged) + min(unreadable, len(missing)), unfinished)

    def append(self, source: str, row: str, answer: Any, facts: RowFacts, refresh_of: int = 0) -> None:
        """`refresh_of` is the number of rows that a refresh set out to ask for."""
        fields = {"format": 2, "row": row, "answer": answer, "tuning": self._tuning, **facts._asdict()}
        if refresh_of:
            fields["refresh_of"] = refresh_of
        if source not in self._paths or not self._paths[source].exists():
            self._paths[source] = prepare(self._folder, ROWS) / f"{self._key}.{source}.{self._writer}.jsonl"
        with self._paths[source].open("ab") as file:
            file.write(json.dumps(sealed(fields)).encode() + b"\n")


def _facts_in(entry: Json) -> RowFacts:
    cost, seconds, model = entry.get("cost_usd"), entry.get("seconds"), entry.get("model")
    return RowFacts(
        None if cost is None else float(cost), None if seconds is None else float(seconds), model and str(model)
    )
