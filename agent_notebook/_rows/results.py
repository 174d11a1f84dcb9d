"""The answers of one map so far, by prompt: counted, shown, and made into a table."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from .._core.limits import one_line
from .._core.progress import ERROR_COLUMN, JobTranscript, Progress
from .._core.transcript import Json, Transcript
from .._output.render.safe import encodable
from .._requests.lifecycle import Lifecycle
from .._requests.request import Outcome, Request
from .._values.tables.kinds import ANY, Kind, time_zone_clashes
from .._values.tables.schema import Schema
from .answers import StoredAnswer
from .prompts import Prompts
from .shown_inputs import shown_inputs
from .tasks import RowTask, RowVariant
from .thumbnails import Thumbnails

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
    """A map's `Collector`."""

    def __init__(self, request: Request, prompts: Prompts, transcript: JobTranscript, progress: Progress) -> None:
        self._request, self._prompts, self._transcript, self._progress = request, prompts, transcript, progress
        self._by_place: dict[int, Json] = {}
        self._shown_rows: dict[int, list[int]] = {}  # by place: the rows that the table on the page has room for
        self._prepared = False
        self._usage: Counter[str] = Counter()  # of the rows that this run has had answered
        self._answered = 0

    def prepare(self) -> Iterator[None]:
        inputs = shown_inputs(self._prompts.source, self._prompts.columns, self._prompts.text_columns)
        for row in range(len(inputs.rows)):
            self._shown_rows.setdefault(self._prompts.place_of_row[row], []).append(row)
        self._transcript.show_inputs(self._progress, inputs)
        yield

    def add_thumbnails(self) -> Iterator[None]:
        """After `prepare`, while the rows are asked."""
        for inputs in Thumbnails().add(self._progress.inputs, self._prompts.source):
            self._transcript.show_inputs(self._progress, inputs)
            yield

    def take_stored(self, variant: RowVariant, place: int, stored: StoredAnswer) -> None:
        assert isinstance(stored.answer, Outcome), "a map keeps no invalid answers"
        self._keep(place, stored.answer)

    def end_replay(self, to_ask: int) -> list[RowTask]:
        shown = self._shown(self._shown_rows.keys() & self._by_place.keys(), self._by_place)
        replayed = sum(self._prompts.copies[place] for place in self._by_place)
        self._transcript.count_replayed(self._progress, replayed, to_ask, shown)
        self._prepared = True
        return []

    def begin(self, task: RowTask, row: Transcript) -> None:
        """A row is shown only when it has ended."""

    async def finish(self, task: RowTask, row: Lifecycle[Outcome]) -> list[RowTask]:
        place, copies = task.prompt.place, self._prompts.copies[task.prompt.place]
        if not row.transcript.summary.substitute:
            self._transcript.set_model(row.transcript.summary.model)
        if row.result:
            self._keep(place, row.result)
            self._usage.update({kind: it for kind, it in row.transcript.summary.usage.items() if type(it) is int})
            self._answered += 1
            self._transcript.count_done(self._progress, copies, self._shown([place], self._by_place))
        else:
            self._by_place[place] = {ERROR_COLUMN: encodable(str(row.error))}
            shown, label = self._shown([place], self._by_place), self._prompts.source.label(task.row)
            self._transcript.count_failed(self._progress, copies, shown, label, row.transcript)
        return []

    def mean_usage(self) -> dict[str, float]:
        return {kind: tokens / self._answered for kind, tokens in self._usage.items()}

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

    def _shown(self, places: Iterable[int], results: dict[int, Json]) -> dict[int, Json]:
        return {row: results[place] for place in places for row in self._shown_rows.get(place, ())}
