"""The answers of one map so far, by prompt: checked, counted, saved, and put back in row order."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable
from typing import Any

from .._errors import Failure
from .._limits import one_line
from .._records.dependencies import asking_key, holds_secret, source_of
from .._records.folder import SCRIPTED, digest_of
from .._records.row_log import RowLog
from .._render.safe import encodable
from .._settings import Settings
from .._tables.kinds import ANY, Kind, time_zone_clashes
from .._tables.schema import Schema
from .._transcript import LATEST_ROWS, Json, Notice, Progress, Transcript
from .pool import RowResult

ERROR_COLUMN = "agent_error"


def result_columns(schema: Schema | None) -> dict[str, Kind]:
    return (schema.kind.fields or {"answer": schema.kind}) if schema else {"answer": Kind("str")}


class Results:
    def __init__(self, settings: Settings, schema: Schema | None, transcript: Transcript, progress: Progress) -> None:
        self._settings, self._schema, self._transcript, self._progress = settings, schema, transcript, progress
        self._log = RowLog(settings.cache_dir, asking_key(settings, schema.source if schema else None))
        self._source = source_of(settings.environ)
        self._saving = settings.cache in ("auto", "refresh")
        self._columns = result_columns(schema)
        self._keys: list[str] = []  # one for each row; identical prompts share one
        self._copies: Counter[str] = Counter()
        self._by_key: dict[str, Json] = {}

    def prepare(self, prompts: Iterable[str]) -> None:
        """Learn the rows, and take what is already recorded."""
        self._keys = [digest_of(prompt) for prompt in prompts]
        self._copies = Counter(self._keys)
        recorded: Json = {}
        damaged = 0
        if self._settings.cache in ("auto", "only"):
            recorded, damaged = self._log.read(self._source, any_source=self._settings.cache == "only")
        for key in recorded.keys() & self._copies.keys():
            try:
                self._by_key[key] = self._checked(recorded[key])
            except Failure:
                damaged += 1
        if damaged:
            self._transcript.add(Notice(f"{damaged:,} of the recorded rows could not be used.", warning=True))
        replayed = sum(self._copies[key] for key in self._by_key)
        numbers = [number for number, key in enumerate(self._keys) if key in self._by_key][-LATEST_ROWS:]
        latest = [(number, self._by_key[self._keys[number]]) for number in numbers]
        self._transcript.count_replayed(self._progress, replayed, len(self._copies) - len(self._by_key), latest)

    def to_ask(self, prompts: Iterable[str]) -> Iterable[tuple[int, str]]:
        seen = set(self._by_key)
        for number, (key, prompt) in enumerate(zip(self._keys, prompts, strict=True)):
            if key not in seen:
                seen.add(key)
                yield number, prompt

    def settle(self, number: int, prompt: str, result: RowResult) -> Failure | None:
        key, progress, failure = self._keys[number], self._progress, result.summary.failure
        answer = result.structured if self._schema else result.answer
        try:
            if failure is None:
                self._by_key[key] = self._checked(answer, result.raw_structured)
                self._save(key, answer, result)
        except Failure as mismatch:
            failure = Failure(mismatch.cause, mismatch.message)
        if failure:
            self._by_key[key] = {ERROR_COLUMN: encodable(failure.message)}
            row = Transcript.of_failed_row(prompt, result.blocks, result.summary, failure)
            self._transcript.count_failed(progress, number, self._copies[key], row)
        else:
            self._transcript.count_done(progress, number, self._copies[key], self._by_key[key])
        return failure

    def table(self, count: int, taken: list[str]) -> tuple[list[Json], dict[str, Kind]]:
        """A row for each row of the input, and their columns. `taken` are the input's own."""
        not_run = {ERROR_COLUMN: "not run"}
        rows = [self._by_key.get(key, not_run) for key in self._keys] or [not_run] * count
        clashes = time_zone_clashes(rows, self._columns)
        for number, clash in clashes.items():
            rows[number] = {ERROR_COLUMN: f"{clash}. The answer was {one_line(str(rows[number]), 300)}"}
        if clashes:
            self._transcript.recount_as_failed(self._progress, len(clashes))
        known = {*self._columns, *taken, ERROR_COLUMN}
        undeclared = {name: ANY for row in self._by_key.values() for name in row if name not in known}
        return rows, self._columns | undeclared | {ERROR_COLUMN: Kind("str")}

    def _checked(self, answer: Any, raw_json: str = "") -> Json:
        if self._schema is None:
            if not isinstance(answer, str) or not answer.strip():
                raise Failure("output", "The model gave no answer. Reword the prompt.")
            return {"answer": encodable(answer)}
        plain = self._schema.read(answer, raw_json)[1]
        return dict(plain) if self._schema.kind.fields else {"answer": plain}

    def _save(self, key: str, answer: Any, result: RowResult) -> None:
        if self._saving and not result.saw_secrets and not holds_secret(json.dumps(answer), self._settings.environ):
            try:
                self._log.append(SCRIPTED if result.summary.scripted else self._source, key, answer)
            except OSError as error:
                self._saving = False
                self._transcript.add(Notice(f"Rows are no longer being recorded ({error.strerror}).", warning=True))
