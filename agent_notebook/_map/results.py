"""The answers of one map so far, by prompt: taken from the records, counted, saved, and made into a table."""

from __future__ import annotations

import asyncio
import json
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

from .. import _shared_loop as shared_loop
from .._errors import Failure
from .._limits import one_line, plural
from .._records.dependencies import asking_key, holds_secret, source_of
from .._records.folder import SCRIPTED
from .._records.row_log import Recorded, RowFacts, RowLog
from .._render.safe import encodable
from .._runs.execute import Recorder, validate
from .._runs.lifecycle import Lifecycle
from .._runs.request import Outcome, Reply, Request
from .._tables.kinds import ANY, Kind, time_zone_clashes
from .._tables.schema import Schema
from .._transcript import BATCH_ENGINE, ERROR_COLUMN, Json, Notice, Progress, Transcript
from .prompts import Prompt, Prompts
from .shown_inputs import shown_inputs
from .source import CHUNK_ROWS

_NOT_RUN = {ERROR_COLUMN: "not run"}


class ResultTable(NamedTuple):
    results: list[Json]  # one for each distinct prompt
    columns: dict[str, Kind]
    place_of_row: Sequence[int]


def result_columns(schema: Schema | None) -> dict[str, Kind]:
    return (schema.kind.fields or {"answer": schema.kind}) if schema else {"answer": Kind("str")}


class Results:
    def __init__(self, request: Request, prompts: Prompts, transcript: Transcript, progress: Progress) -> None:
        settings, schema = request.settings, request.schema
        self._request, self._prompts, self._transcript, self._progress = request, prompts, transcript, progress
        self._log = RowLog(settings.cache_dir, asking_key(settings, schema.source if schema else None))
        self._source = source_of(settings.environ)
        self._saving = settings.cache in ("auto", "update", "refresh")
        self._by_place: dict[int, Json] = {}
        self._to_ask: deque[int] = deque()
        self._shown_rows: dict[int, list[int]] = {}  # by place: the rows that the table on the page has room for
        self._prepared = False

    async def prepare(self, in_batches: Set[str] = frozenset()) -> None:
        """Learn the rows, and take what is already recorded, unless a batch has a newer answer."""
        given_up = threading.Event()

        def work() -> None:
            for _ in chain(self._prompts.scan(), self._show_inputs(), self._replay(in_batches)):
                if given_up.is_set():
                    return

        try:
            await shared_loop.in_thread(work)
        except asyncio.CancelledError:
            given_up.set()
            raise
        self._prepared = True

    def left_to_ask(self) -> Sequence[int]:
        """The places that have not been taken, less those that a batch has settled."""
        self._to_ask = deque(place for place in self._to_ask if place not in self._by_place)
        return self._to_ask

    def take_next(self) -> list[Prompt]:
        """The next prompts to ask. This and `take_last` read the frame, so they are not for the shared loop."""
        return self._prompts.texts([self._to_ask.popleft() for _ in range(min(len(self._to_ask), CHUNK_ROWS))])

    def take_last(self) -> Prompt:
        return self._prompts.texts([self._to_ask.pop()])[0]

    def row_of(self, prompt: Prompt) -> int:
        return self._prompts.first_rows[prompt.place]

    def label_of(self, row: int) -> str:
        return self._prompts.source.label(row)

    def request_for(self, prompt: Prompt) -> Request:
        """With media it reads files, and raises `Failure` if they cannot be sent."""
        return self._prompts.request_for(prompt, self._request)

    def recorder(self, prompt: Prompt, row: Transcript) -> Recorder | None:
        return _RowRecorder(self, prompt, row) if self._saving else None

    def settle(self, prompt: Prompt, row: Lifecycle[Outcome]) -> None:
        place, copies = prompt.place, self._prompts.copies[prompt.place]
        if row.result:
            self._keep(place, row.result)
            self._transcript.count_done(self._progress, copies, self._shown([place], self._by_place))
        else:
            self._by_place[place] = {ERROR_COLUMN: encodable(str(row.error))}
            shown, label = self._shown([place], self._by_place), self.label_of(self.row_of(prompt))
            self._transcript.count_failed(self._progress, copies, shown, label, row.transcript)

    def save(self, prompt: Prompt, row: Transcript, reply: Reply) -> None:
        answer = reply.structured if self._request.schema else reply.text
        if (
            reply.saw_secrets
            or row.summary.substitute
            or holds_secret(json.dumps(answer), self._request.settings.environ)
        ):
            return
        source = SCRIPTED if row.summary.scripted else self._source
        refresh_of = self._progress.to_ask if self._request.settings.cache == "refresh" else 0
        try:
            self._log.append(source, prompt.key, answer, facts_of(row), refresh_of)
        except OSError as error:
            was_saving, self._saving = self._saving, False
            if was_saving:
                self._transcript.add(Notice(f"Rows are no longer being recorded ({error.strerror}).", warning=True))

    def table(self, taken: list[str]) -> ResultTable:
        """`taken` are the input's own columns."""
        prompts, declared = self._prompts, result_columns(self._request.schema)
        if not self._prepared:
            return ResultTable([_NOT_RUN], declared | {ERROR_COLUMN: Kind("str")}, [0] * prompts.row_count)
        results = [self._by_place.get(place, _NOT_RUN) for place in range(len(prompts.places))]
        clashes = time_zone_clashes(results, declared)
        for place, clash in clashes.items():
            results[place] = {ERROR_COLUMN: f"{clash}. The answer was {one_line(str(results[place]), 300)}"}
        self.recount_as_failed({place: results[place] for place in clashes})
        known = {*declared, *taken, ERROR_COLUMN}
        undeclared = {name: ANY for result in results for name in result if name not in known}
        return ResultTable(results, declared | undeclared | {ERROR_COLUMN: Kind("str")}, prompts.place_of_row)

    def recount_as_failed(self, errors: dict[int, Json]) -> None:
        """By place: answers that were valid by themselves, but cannot share a column with the others."""
        if errors:
            rows = sum(self._prompts.copies[place] for place in errors)
            self._transcript.recount_as_failed(self._progress, rows, self._shown(errors, errors))

    def _keep(self, place: int, outcome: Outcome) -> None:
        self._by_place[place] = self._values(outcome)
        if self._progress.explodes and outcome.plain:
            self._transcript.count_extra_rows(self._progress, (len(outcome.plain) - 1) * self._prompts.copies[place])

    def _show_inputs(self) -> Iterator[None]:
        inputs = shown_inputs(self._prompts.source, self._prompts.columns)
        for row in range(len(inputs.rows)):
            self._shown_rows.setdefault(self._prompts.place_of_row[row], []).append(row)
        self._transcript.show_inputs(self._progress, inputs)
        yield

    def _shown(self, places: Iterable[int], results: dict[int, Json]) -> dict[int, Json]:
        return {row: results[place] for place in places for row in self._shown_rows.get(place, ())}

    def _replay(self, in_batches: Set[str]) -> Iterator[None]:
        """All the recorded rows at once, which is far quicker than a request for each. It pauses after each."""
        prompts, mode = self._prompts, self._request.settings.cache
        recorded = Recorded({}, 0, set())
        if mode not in ("refresh", "off"):
            recorded = self._log.read(self._source, any_source=mode == "only")
        keys, damaged = (recorded.rows.keys() & prompts.places.keys()) - in_batches, recorded.damaged
        for key in keys - self._left_by_refresh(recorded, keys):
            try:
                reply = _reply_of(recorded.rows[key].answer)
                self._keep(prompts.places[key], validate(self._request, reply))
            except Failure:
                damaged += 1
            yield
        if damaged:
            self._transcript.add(
                Notice(
                    f"{damaged:,} of the recorded rows could not be used: damaged, or unfit for the schema.",
                    warning=True,
                )
            )
        shown = self._shown(self._shown_rows.keys() & self._by_place.keys(), self._by_place)
        self._to_ask.extend(place for place in range(len(prompts.places)) if place not in self._by_place)
        replayed = sum(prompts.copies[place] for place in self._by_place)
        self._transcript.count_replayed(self._progress, replayed, len(self._to_ask), shown)

    def _left_by_refresh(self, recorded: Recorded, keys: set[str]) -> set[str]:
        """Says so if an unfinished refresh has left old answers among new ones. Returns those to ask again."""
        refreshes = recorded.unfinished_refreshes & {recorded.rows[key].age for key in keys}
        newest = max(refreshes, default=0)
        old = {key for key in keys if recorded.rows[key].age < newest}
        if not old:
            return set()
        rows = plural(sum(self._prompts.copies[self._prompts.places[key]] for key in old), "row")
        if self._request.settings.cache == "update":
            self._transcript.add(Notice(f"Finishing an earlier refresh, which had {rows} left."))
            return old
        mixed = f"These answers are mixed: a refresh was not finished, and left the older answer in {rows}."
        self._transcript.add(Notice(f"{mixed} To ask for just those, run this with --cache update.", warning=True))
        self._transcript.mark_stale()
        return set()

    def _values(self, outcome: Outcome) -> Json:
        schema = self._request.schema
        if schema is None:
            return {"answer": encodable(outcome.plain)}
        return dict(outcome.plain or {}) if schema.kind.fields else {"answer": outcome.plain}


@dataclass(frozen=True)
class _RowRecorder:
    results: Results
    prompt: Prompt
    row: Transcript

    async def replay(self) -> None:
        """A row that has a record is never scheduled."""

    def save(self, reply: Reply) -> None:
        self.results.save(self.prompt, self.row, reply)


def facts_of(row: Transcript) -> RowFacts:
    summary = row.summary
    seconds = time.monotonic() - summary.started if summary.duration is None else summary.duration
    is_timed = summary.engine != BATCH_ENGINE  # a batch does not say how long a row took
    return RowFacts(summary.cost_usd, round(seconds, 3) if is_timed else None, summary.model)


def _reply_of(answer: Any) -> Reply:
    return Reply(answer if isinstance(answer, str) else "", answer)
