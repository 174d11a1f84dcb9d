"""The answers of one map so far, by prompt: taken from the records, counted, saved, and made into a table."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Sequence, Set
from itertools import chain
from typing import NamedTuple

from .._core import shared_loop
from .._core.errors import Failure
from .._core.limits import one_line
from .._core.transcript import ERROR_COLUMN, Json, Progress, Transcript
from .._output.render.safe import encodable
from .._requests.execute import Recorder, validate
from .._requests.lifecycle import Lifecycle
from .._requests.request import Outcome, Request
from .._values.tables.kinds import ANY, Kind, time_zone_clashes
from .._values.tables.schema import Schema
from .prompts import Prompt, Prompts
from .row_records import RowRecords, left_by_refresh, reply_of, report_replay
from .shown_inputs import shown_inputs
from .source import CHUNK_ROWS
from .trial import Trial

_NOT_RUN = {ERROR_COLUMN: "not run"}


class ResultTable(NamedTuple):
    results: list[Json]  # one for each distinct prompt
    columns: dict[str, Kind]
    place_of_row: Sequence[int]


def result_columns(schema: Schema | None) -> dict[str, Kind]:
    return (schema.kind.fields or {"answer": schema.kind}) if schema else {"answer": Kind("str")}


def result_values(schema: Schema | None, outcome: Outcome) -> Json:
    if schema is None:
        return {"answer": encodable(outcome.plain)}
    return dict(outcome.plain or {}) if schema.kind.fields else {"answer": outcome.plain}


class Results:
    """The scheduler's `Feed` for a map."""

    def __init__(
        self, request: Request, prompts: Prompts, transcript: Transcript, progress: Progress, trial: Trial
    ) -> None:
        self._trial = trial
        self._request, self._prompts, self._transcript, self._progress = request, prompts, transcript, progress
        self._records = RowRecords(request, transcript)
        self._by_place: dict[int, Json] = {}
        self._to_ask: deque[int] = deque()
        self._shown_rows: dict[int, list[int]] = {}  # by place: the rows that the table on the page has room for
        self._prepared = False

    async def prepare(self, in_batches: Set[str] = frozenset()) -> None:
        """Learn the rows, and take what is already recorded, unless a batch has a newer answer."""
        await shared_loop.in_steps(chain(self._prompts.scan(), self._show_inputs(), self._replay(in_batches)))
        self._prepared = True

    def left_to_ask(self) -> Sequence[int]:
        """The places that have not been taken, less those that a batch has settled."""
        self._to_ask = deque(place for place in self._to_ask if place not in self._by_place)
        return self._to_ask

    def count_left(self) -> int:
        return len(self.left_to_ask())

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

    def begin(self, prompt: Prompt, row: Transcript) -> Recorder | None:
        return self._records.recorder(prompt.key, row)

    async def finish(self, prompt: Prompt, row: Lifecycle[Outcome]) -> list[Prompt]:
        self.settle(prompt, row)
        return []

    def settle(self, prompt: Prompt, row: Lifecycle[Outcome]) -> None:
        place, copies = prompt.place, self._prompts.copies[prompt.place]
        if not row.transcript.summary.substitute:
            self._transcript.set_model(row.transcript.summary.model)
        if row.result:
            self._keep(place, row.result)
            self._transcript.count_done(self._progress, copies, self._shown([place], self._by_place))
        else:
            self._by_place[place] = {ERROR_COLUMN: encodable(str(row.error))}
            shown, label = self._shown([place], self._by_place), self.label_of(self.row_of(prompt))
            self._transcript.count_failed(self._progress, copies, shown, label, row.transcript)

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
        self._by_place[place] = result_values(self._request.schema, outcome)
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
        recorded = self._records.read(prompts.places.keys())
        if self._trial.key == self._records.key and mode != "refresh":
            recorded.rows.update(self._trial.answers)
        keys, damaged = (recorded.rows.keys() & prompts.places.keys()) - in_batches, recorded.damaged
        old = left_by_refresh(recorded, keys)
        for key in keys - old if mode == "update" else keys:
            try:
                reply = reply_of(recorded.rows[key].answer)
                self._keep(prompts.places[key], validate(self._request, reply))
            except Failure:
                damaged += 1
            yield
        old_rows = sum(prompts.copies[prompts.places[key]] for key in old)
        report_replay(self._transcript, mode, old_rows=old_rows, damaged=damaged)
        shown = self._shown(self._shown_rows.keys() & self._by_place.keys(), self._by_place)
        self._to_ask.extend(place for place in range(len(prompts.places)) if place not in self._by_place)
        self._records.to_ask = len(self._to_ask)
        replayed = sum(prompts.copies[place] for place in self._by_place)
        self._transcript.count_replayed(self._progress, replayed, len(self._to_ask), shown)
