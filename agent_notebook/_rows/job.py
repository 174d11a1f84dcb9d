"""One map: its arguments checked, a row job with one variant run, and the frame handed back however the job ends."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import Any, Literal

from .._claude.endpoint import is_scripted
from .._core import shared_loop
from .._core.errors import BadInput
from .._core.progress import ERROR_COLUMN, SUGGESTED_PACK, JobTranscript, Progress
from .._core.transcript import Json, Notice
from .._hosts.host import Host
from .._requests.defaults import CONFIRM_USD
from .._requests.settings import check_amount, check_count, check_prompt
from .._values.tables.normal_form import unused_name
from .._values.tables.schema import Schema, parse_schema
from .answer_columns import note_answers
from .answers import AnswerStore
from .asking import Asking
from .batch.choice import check_batch
from .explode import ONE_ITEM, exploded, item_columns, schema_of_items
from .job_lifecycle import JobLifecycle
from .job_warnings import JobWarnings
from .new_columns import check_names
from .pack.saving import share_saved
from .request_preview import RequestPreview
from .results import Results, ResultTable, result_columns
from .review_hint import review_hint
from .row_job import RowJob
from .row_values import RowValues
from .scheduler import RowEngine, Rules
from .source import Source
from .spending import Spending
from .tasks import RowVariant
from .template import Template
from .trial import Trial


@dataclass(frozen=True)
class MapEnd:
    """How a map's frame came from its input."""

    given: Any
    length: int  # of the input
    frame: Any
    rows: Sequence[int]  # the input's row for each of the frame's
    new_columns: list[str]
    status: str
    unanswered: int
    prompt_columns: list[str]


@dataclass(frozen=True)
class MapArguments:
    frame: Any
    prompt: str
    schema: Any = None
    concurrency: int | None = None
    executor: Executor | None = None
    display: bool = True
    overrides: Json = field(default_factory=dict)
    name: str | None = None  # of the variable that holds the frame
    among: Sequence[int] | None = None  # for a comparison: the positions of the only rows that count
    out: str | None = None  # the name that the result will be bound to
    backend: str = "pandas"  # of the result, for a list
    sample: int | None = None
    seed: int = 0
    inputs: Any = None  # as for a run, until the runner has looked up the names
    explode: bool = False
    batch: bool = False
    pack: int = 1
    limit: int | None = None
    confirm_usd: float | None = CONFIRM_USD
    trial: Trial | None = None
    on_end: Callable[[MapEnd], object] | None = None


class MapJob:
    """Making one checks everything that can be checked before anything is spent."""

    def __init__(self, arguments: MapArguments, agent_options: Json, host: Host) -> None:
        options = agent_options | arguments.overrides
        limit, confirm_usd = arguments.limit, arguments.confirm_usd
        check_amount(confirm_usd, "confirm_usd")
        check_count(1 if arguments.concurrency is None else arguments.concurrency, "concurrency")
        check_count(1 if limit is None else limit, "limit")
        source = Source(arguments.frame, limit, arguments.backend, arguments.sample, arguments.seed)
        if not isinstance(trial := arguments.trial or Trial(), Trial):
            raise BadInput("trial comes from a comparison. Use it as in agent.map(frame, **comparison.best).")
        open_columns = [name for name in source.data_columns if name not in trial.held_out]
        variables = options.get("namespace") or host.namespace or ()
        template = Template(check_prompt(arguments.prompt), source.columns, open_columns or None, variables=variables)
        schema = _schema_for(arguments)
        columns = item_columns(schema) if schema and arguments.explode else result_columns(schema)
        check_names(list(columns), [name for name in source.taken_names if name not in trial.held_out])
        clashing = set(trial.held_out) & set(source.columns) & set(columns) - set(source.index_columns)
        self._renamed = {name: unused_name(f"{name}_truth", {*source.columns, *columns}) for name in clashing}
        self._asking = asking = Asking(
            options, schema, arguments.inputs or {}, arguments.executor, host, pack=arguments.pack
        )
        self._arguments, self._source = arguments, source
        self._prompts = asking.prompts(source, template)
        self._request, has_tools = asking.request, asking.has_tools
        self._rules = Rules(
            arguments.concurrency, Spending(asking.budget_usd, confirm_usd), self._request.settings.cache
        )
        has_executor, unhashable = arguments.executor is not None, asking.shared.unhashable
        check_batch(arguments.batch, has_tools=has_tools, has_executor=has_executor, unhashable=unhashable)
        kinds = {name: str(kind) for name, kind in columns.items()}
        seed = None if arguments.sample is None else arguments.seed
        items: Literal["records", "values"] = "records" if schema and schema.columns else "values"
        explodes = items if arguments.explode else ""
        self._progress = Progress(len(source), source.full_length, kinds, has_tools, seed, explodes)
        self.transcript = JobTranscript(arguments.prompt, self._progress)
        self.transcript.set_scripted(is_scripted(self._request.settings.environ))
        for block in [*asking.shared_blocks, *template.notices()]:
            self.transcript.add(block)
        if schema and schema.is_item_of_list:
            self.transcript.add(Notice(ONE_ITEM, warning=True))
            if not arguments.display:
                warnings.warn(ONE_ITEM, stacklevel=5)
        self._results = Results(self._request, self._prompts, self.transcript, self._progress)
        self._lifecycle = JobLifecycle(self.transcript, host)
        self._table: tuple[ResultTable, Sequence[int] | None] | None = None
        self._warnings = JobWarnings(self.transcript, displayed=arguments.display)
        answers = AnswerStore(self._request, self._warnings.add, *trial.apart, *asking.apart)
        answers.handed_over = trial.answers if trial.key == answers.key else {}
        self._variant = RowVariant(asking, self._prompts, answers, values=RowValues(source, trial.held_out))
        self._job = RowJob(
            self._lifecycle,
            self._progress,
            self._rules,
            self._warnings,
            arguments.display,
            [self._variant],
            self._results,
            batch=bool(arguments.batch),
            preview=RequestPreview(self.transcript, {"": self._variant}),
            add_thumbnails=self._results.add_thumbnails,
        )

    def engine(self) -> RowEngine:
        return self._asking.engine()

    def run(self, engine: RowEngine) -> Any:
        """Block, and return the frame. If the job ends early, its error holds the frame."""
        error = self._lifecycle.run_to_end(lambda: self._work(engine), display=self._arguments.display)
        frame = self._frame()
        self._warnings.tell_caller()
        if error:
            vars(error)["frame"] = frame
            raise error
        return frame

    def start(self, engine: RowEngine, at_end: Callable[[Any], object]) -> None:
        """Return at once. However the job ends, `at_end` is given the frame, on another thread."""
        self._source.detach()
        with self._lifecycle.starting():
            self._lifecycle.at_end(lambda: at_end(self._frame()))
            self._lifecycle.at_end(self._warnings.tell_caller)
            self._lifecycle.launch(lambda: self._work(engine), display=self._arguments.display)

    def stop(self) -> None:
        """Wait for the end too, so that the rows in flight are recorded before anything else asks for them."""
        self._lifecycle.stop_and_wait()

    def _frame(self) -> Any:
        table, rows = self._table or self._tabulate()
        frame, source = self._source.with_results(*table, rows, self._renamed), self._source
        note_answers(set(source.columns) - {*table.columns}, table.columns)
        if on_end := self._arguments.on_end:
            positions = source.positions if rows is None else [source.positions[row] for row in rows]
            unanswered = sum(bool(table.results[place].get(ERROR_COLUMN)) for place in table.place_of_row)
            given, status = self._arguments.frame, self.transcript.summary.status
            added, asked = list(table.columns), list(self._prompts.columns)
            on_end(MapEnd(given, source.full_length, frame, positions, added, status, unanswered, asked))
        return frame

    async def _work(self, engine: RowEngine) -> None:
        self._variant.engine = engine
        try:
            await self._job.run()
            self._point_to_review()
            await self._suggest_packing()
        finally:
            self._table = await shared_loop.in_thread(self._tabulate)

    async def _suggest_packing(self) -> None:
        asking, rows = self._asking, self._source.full_length
        could_help = asking.pack == 1 and not (asking.has_tools or self._prompts.has_media) and rows > SUGGESTED_PACK
        if could_help and rows > len(self._source) and (usage := self._results.mean_usage()):
            share = await shared_loop.in_thread(share_saved, self._prompts, self._request, usage, rows)
            self.transcript.suggest_packing(self._progress, share)

    def _point_to_review(self) -> None:
        """A mean of the model's labels is what comes next, and it is biased."""
        arguments, columns = self._arguments, result_columns(self._request.schema)
        field = next((name for name, kind in columns.items() if kind.name in ("enum", "bool")), None)
        if field and self._lifecycle.host.has_cells and len(self._source) == self._source.full_length > 0:
            self.transcript.add(Notice(review_hint(arguments.out or "FRAME", field, len(self._source))))

    def _tabulate(self) -> tuple[ResultTable, Sequence[int] | None]:
        """With the input's row for each of the result's, where those are not the same."""
        table, schema = self._results.table(self._source.taken_names), self._request.schema
        if not (schema and self._arguments.explode):
            return table, None
        table, rows, clashes = exploded(table, schema, self._source.taken_names)
        self._results.recount_as_failed(clashes)
        self.transcript.count_extra_rows(self._progress, len(rows) - self._progress.total - self._progress.extra_rows)
        return table, rows


def _schema_for(arguments: MapArguments) -> Schema | None:
    if not isinstance(arguments.explode, bool):
        raise BadInput(f"explode cannot be {arguments.explode!r}. Give True, and describe one item in schema.")
    if arguments.explode:
        return schema_of_items(arguments.schema)
    return None if arguments.schema is None else parse_schema(arguments.schema, one_row=True)
