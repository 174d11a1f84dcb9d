"""The records of rows that are asked in one way: what may be replayed, and saving what comes."""

from __future__ import annotations

import json
from collections.abc import Set
from dataclasses import dataclass
from typing import Any

from .._core.limits import plural
from .._core.transcript import Notice, Transcript
from .._records.dependencies import asking_key, holds_secret, source_of, tuning_of
from .._records.folder import SCRIPTED
from .._records.row_log import Recorded, RowFacts, RowLog
from .._requests.execute import Recorder
from .._requests.request import Reply, Request


class RowRecords:
    """`apart` keeps them from the records of a map that asks the same. Trouble is reported to `job`."""

    def __init__(self, request: Request, job: Transcript, *apart: Any) -> None:
        self._settings, self._schema, self._job = request.settings, request.schema, job
        self.key = asking_key(request.settings, request.schema.source if request.schema else None, *apart)
        self._log = RowLog(self._settings.cache_dir, self.key, tuning_of(self._settings))
        self._source = source_of(self._settings.environ)
        self._saving = self._settings.cache in ("auto", "update", "refresh")
        self.to_ask = 0  # so that a refresh that ends early can be told from a whole one

    def read(self, wanted: Set[str] | None = None, *, even_to_refresh: bool = False) -> Recorded:
        if self._settings.cache == "off" or (self._settings.cache == "refresh" and not even_to_refresh):
            return Recorded({}, 0, set())
        return self._log.read(self._source, wanted, any_source=self._settings.cache == "only")

    def recorder(self, key: str, row: Transcript) -> Recorder | None:
        return _RowRecorder(self, key, row) if self._saving else None

    def save_reply(self, key: str, row: Transcript, reply: Reply) -> None:
        if not reply.saw_secrets:
            self.save(key, row, reply.structured if self._schema else reply.text)

    def save(self, key: str, row: Transcript, answer: Any) -> None:
        if not self._saving or row.summary.substitute or holds_secret(json.dumps(answer), self._settings.environ):
            return
        source = SCRIPTED if row.summary.scripted else self._source
        refresh_of = self.to_ask if self._settings.cache == "refresh" else 0
        try:
            self._log.append(source, key, answer, facts_of(row), refresh_of)
        except OSError as error:
            self._saving = False
            words = f"Rows are no longer being recorded ({error.strerror})."
            with self._job.lock:
                if not any(isinstance(block, Notice) and block.text == words for block in self._job.blocks):
                    self._job.add(Notice(words, warning=True))


@dataclass(frozen=True)
class _RowRecorder:
    records: RowRecords
    key: str
    row: Transcript

    async def replay(self) -> None:
        """A row that has a record is never scheduled."""

    def save(self, reply: Reply) -> None:
        self.records.save_reply(self.key, self.row, reply)


def left_by_refresh(recorded: Recorded, keys: Set[str]) -> set[str]:
    """The old answers that an unfinished refresh has left among new ones."""
    newest = max(recorded.unfinished_refreshes & {recorded.rows[key].age for key in keys}, default=0)
    return {key for key in keys if recorded.rows[key].age < newest}


def report_replay(job: Transcript, cache: str, *, old_rows: int, damaged: int) -> None:
    rows = plural(old_rows, "row")
    if old_rows and cache == "update":
        job.add(Notice(f"Finishing an earlier refresh, which had {rows} left."))
    elif old_rows:
        mixed = f"These answers are mixed: a refresh was not finished, and left the older answer in {rows}."
        job.add(Notice(f"{mixed} To ask for just those, run this with --cache update.", warning=True))
        job.mark_stale()
    if damaged:
        words = f"{damaged:,} of the recorded rows could not be used: damaged, or unfit for the schema."
        job.add(Notice(words, warning=True))


def facts_of(row: Transcript) -> RowFacts:
    summary, seconds = row.summary, row.summary.asking_seconds  # a batch does not say how long a row took
    return RowFacts(summary.cost_usd, None if seconds is None else round(seconds, 3), summary.model)


def reply_of(answer: Any) -> Reply:
    return Reply(answer if isinstance(answer, str) else "", answer)
