"""The answer store: what may be replayed for one way of asking, and saving what comes.

A comparison also keeps the answers that were invalid, apart from the valid ones. Otherwise each re-run would give a
variant another try, and its score could only rise. A map asks for such rows again.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping, Set
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .._claude.direct.models import MAX_OUTPUT
from .._core.errors import Failure
from .._core.transcript import Transcript
from .._records.batch_files import BatchFiles
from .._records.dependencies import asking_key, holds_secret, source_of, tuning_of
from .._records.folder import SCRIPTED, digest_of
from .._records.row_log import Recorded, RecordedRow, RowFacts, RowLog
from .._requests.execute import Recorder, validate
from .._requests.request import Outcome, Reply, Request

PACKED = "packed"  # keeps packed answers apart from single ones
FAULTS_OF_THE_MODEL = ("output", "refusal", "limit")
_SECRET = "Some rows are not recorded, since their answers may hold a credential. A re-run asks for them again."


class StoredAnswer(NamedTuple):
    answer: Outcome | str  # the reason, if it was invalid
    facts: RowFacts


@dataclass
class ReplayFlaws:
    damaged: int = 0  # records that cannot be read, or no longer fit the schema
    old: set[str] = field(default_factory=set)  # the keys of the rows that an unfinished refresh did not reach


class AnswerStore:
    """`apart` keeps these answers from those of a map that asks the same. `warn` is told of rows not recorded."""

    def __init__(self, request: Request, warn: Callable[[str], None], *apart: Any, keeps_invalid: bool = False) -> None:
        self._request, self._settings, self._warn, self._apart = request, request.settings, warn, apart
        settings, schema = request.settings, request.schema.source if request.schema else None
        self.key, self._source = asking_key(settings, schema, *apart), source_of(settings.environ)
        self.mode = settings.cache
        self._log = RowLog(settings.cache_dir, self.key, tuning_of(settings))
        self._invalid_log: RowLog | None = None
        if keeps_invalid:
            limits = settings.sdk.get("max_turns"), settings.environ.get(MAX_OUTPUT)
            invalid_key = asking_key(settings, schema, *apart, "invalid", *limits)
            self._invalid_log = RowLog(settings.cache_dir, invalid_key, tuning_of(settings))
        self._was_invalid: set[str] = set()
        self._schema_words = set(_texts_in(request.schema.request if request.schema else []))
        self._records = self.mode in ("auto", "update", "refresh")
        self._can_write = True
        self.to_ask = 0  # so that a refresh that ends early can be told from a whole one
        self.unwritten: set[str] = set()  # the keys of the answers that the disk did not take
        self.handed_over: Mapping[str, RecordedRow] = {}  # by a comparison that recorded nothing

    def batch_files(self, apart: str = "") -> BatchFiles:
        return BatchFiles(self._settings.cache_dir, digest_of(self.key, apart) if apart else self.key, self._source)

    def other_way(self) -> AnswerStore:
        """The store of the same map without packing, or with it."""
        apart = self._apart[:-1] if self._apart[-1:] == (PACKED,) else (*self._apart, PACKED)
        return AnswerStore(self._request, self._warn, *apart)

    def rows_to_lock(self, keys: Set[str]) -> set[str]:
        """Names for these rows that tell them from the same prompts asked in another way."""
        way = digest_of(self.key, self._source)[:12]
        return {way + key[:20] for key in keys} if self._records else set()

    def replay(
        self, keys: Set[str], flaws: ReplayFlaws, request_under: Callable[[str], Request]
    ) -> Iterator[tuple[str, StoredAnswer]]:
        """Those of `keys` that need not be asked. It reads files and runs validators."""
        invalid = self._read(self._invalid_log, keys).rows
        self._was_invalid = {key for key, row in invalid.items() if row.answer}
        if self.mode == "refresh":
            return
        recorded = self._read(self._log, keys)
        recorded.rows.update({key: row for key, row in self.handed_over.items() if key in keys})
        flaws.damaged += recorded.damaged
        flaws.old = _left_by_refresh(recorded) - self._was_invalid
        for key in keys if recorded.rows or invalid else ():
            if key in self._was_invalid and not _is_mended(request_under(key), invalid[key].answer["answer"]):
                yield key, StoredAnswer(invalid[key].answer["error"], invalid[key].facts)
            elif key in recorded.rows and not (self.mode == "update" and key in flaws.old):
                if stored := self.usable(recorded.rows[key], request_under(key)):
                    yield key, stored
                else:
                    flaws.damaged += 1

    def read_all(self) -> dict[str, RecordedRow]:
        """For a judge, whose keys depend on answers that are still to come."""
        return {} if self.mode == "refresh" else self._read(self._log, None).rows

    def usable(self, row: RecordedRow, request: Request | None = None) -> StoredAnswer | None:
        outcome = _valid(request or self._request, row.answer)
        return StoredAnswer(outcome, row.facts) if outcome else None

    def recorder(self, key: str, row: Transcript) -> Recorder | None:
        return _RowRecorder(self, key, row) if self._records else None

    def answer_in(self, reply: Reply) -> Any:
        return reply.structured if self._request.schema else reply.text

    def save(self, key: str, row: Transcript, reply: Reply) -> None:
        if row.summary.substitute:  # the scheduler names these rows
            return
        if reply.saw_secrets or self._holds_secret(self.answer_in(reply)):
            return self._warn(_SECRET)
        self._append(self._log, key, row, self.answer_in(reply))

    def validity_changed(self, key: str, row: Transcript) -> bool:
        """Whether a row that has ended calls for `save_validity`."""
        failure = row.summary.failure
        if not (self._invalid_log and self._records) or row.summary.substitute:
            return False
        return failure.cause in FAULTS_OF_THE_MODEL if failure else key in self._was_invalid

    def save_validity(self, key: str, row: Transcript, last: Reply | None) -> None:
        """Record that an answer was invalid, or is so no longer. With the answer, a mended validator can accept it."""
        assert self._invalid_log
        failure, refused = row.summary.failure, last.structured if last and not last.saw_secrets else None
        if failure and self._holds_secret([failure.message, refused]):
            return self._warn(_SECRET)
        self._append(self._invalid_log, key, row, {"error": failure.message, "answer": refused} if failure else None)

    def _append(self, log: RowLog, key: str, row: Transcript, answer: Any) -> None:
        source = SCRIPTED if row.summary.scripted else self._source
        try:
            if self._can_write:
                return log.append(source, key, answer, facts_of(row), self.to_ask if self.mode == "refresh" else 0)
        except OSError as error:
            self._can_write = False  # a line may have been cut short, and would spoil the next one
            self._warn(f"Rows are no longer being recorded ({error.strerror}).")
        self.unwritten.add(key)

    def _holds_secret(self, answer: Any) -> bool:
        """A password may be a word such as "postgres". As a field's name or a label, that word gives nothing away."""
        texts = [text for text in _texts_in(answer) if text not in self._schema_words]
        return holds_secret(json.dumps(texts), self._settings.environ)

    def _read(self, log: RowLog | None, keys: Set[str] | None) -> Recorded:
        if log is None or self.mode == "off":
            return Recorded({}, 0, set())
        return log.read(self._source, keys, any_source=self.mode == "only")


def _is_mended(request: Request, refused: Any) -> bool:
    return refused is not None and _valid(request, refused) is not None


def _valid(request: Request, answer: Any) -> Outcome | None:
    try:
        return validate(request, Reply(answer if isinstance(answer, str) else "", answer))
    except Failure:
        return None


@dataclass(frozen=True)
class _RowRecorder:
    store: AnswerStore
    key: str
    row: Transcript

    async def replay(self) -> None:
        """A row that has a record is never scheduled."""

    def save(self, reply: Reply) -> None:
        self.store.save(self.key, self.row, reply)


def facts_of(row: Transcript) -> RowFacts:
    summary, seconds = row.summary, row.summary.asking_seconds  # a batch does not say how long a row took
    return RowFacts(summary.cost_usd, None if seconds is None else round(seconds, 3), summary.model)


def _left_by_refresh(recorded: Recorded) -> set[str]:
    """The old answers that an unfinished refresh has left among new ones."""
    newest = max(recorded.unfinished_refreshes & {row.age for row in recorded.rows.values()}, default=0)
    return {key for key, row in recorded.rows.items() if row.age < newest}


def _texts_in(value: Any) -> Iterator[str]:
    """Every key and every plain value of some JSON."""
    if isinstance(value, dict | list):
        for part in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _texts_in(part)
    else:
        yield str(value)
