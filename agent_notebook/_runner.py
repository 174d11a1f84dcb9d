"""`Runner`: what stands behind an `Agent`. It turns arguments into requests, starts them, and keeps the runs."""

from __future__ import annotations

import asyncio
import weakref
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar, cast

from ._core import shared_loop
from ._core.errors import BadInput, did_you_mean
from ._core.limits import INPUTS, one_line, plural
from ._core.transcript import Json, Notice, Summary, Transcript
from ._hosts.cells import Cell
from ._hosts.host import Host
from ._hosts.interrupts import holding_interrupts
from ._records import past_changes
from ._records.dependencies import Dependencies
from ._requests.cell_reader import CellReader, CellsRead, cells_to_attach
from ._requests.defaults import Defaults, default_cache
from ._requests.lifecycle import Lifecycle
from ._requests.request import Outcome, Request
from ._requests.settings import Settings, check_count, check_prompt, read_settings, read_undo_bytes
from ._turns.conversation import Origin, Turn
from ._turns.debts import explained
from ._turns.process import WarmProcess, import_sdk
from ._turns.run import Run, lifecycle_of
from ._turns.turn import AgentMemory, Prepared, take_turn
from ._turns.turn_buttons import AgentButtons
from ._turns.undo.journal import Journal
from ._values.sent.content import within_one_request
from ._values.sent.displayed import with_displayed
from ._values.variables.context import gather, with_section
from ._values.variables.extents import split_extent, with_extents

if TYPE_CHECKING:
    from ._measure.comparison import Comparison
    from ._measure.improve.improvement import Improvement
    from ._measure.improve.job import ImproveJob, Tuition
    from ._measure.job import CompareJob
    from ._measure.plan import Contest
    from ._rows.job import MapArguments, MapJob
    from ._values.tables.schema import Schema

Job = TypeVar("Job", "MapJob", "CompareJob", "ImproveJob")
Inputs = Mapping[str, Any] | Iterable[str] | None
_MOST_NAMED = 3
_REPLAYS_FIRST_SECONDS = 2  # importing the SDK would slow down a Run All that only replays


@dataclass(frozen=True)
class RunArguments:
    """A run as it was asked for, before anything is checked."""

    prompt: str
    inputs: Inputs = None
    schema: Any = None
    display: bool = True
    overrides: Json = field(default_factory=dict)
    fresh: bool = False  # begin a new conversation
    in_cell: bool = True  # it belongs to the cell that is running, if one is
    out: str | None = None  # the name that its result will be bound to
    cells: int | str | None = None
    error: str = ""  # of a cell that has just failed, for a run that is in no cell


@dataclass(frozen=True)
class _Attempt:
    """What a retry needs to know of a run."""

    arguments: RunArguments
    turn: Turn
    error_sent: str
    cells_sent: CellsRead | None


class Runner:
    def __init__(self, options: Json, host: Host) -> None:
        self._own_options, self.host = options, host
        self.defaults: Callable[[], Defaults] = Defaults  # read at each call, since %config can change at any time
        self.settings({})
        self.memory = AgentMemory(sees_cells=host.has_cells)
        self.runs: dict[Run, Turn] = {}
        self.watchers: list[Callable[[Run], None]] = []  # told of each run, on the thread that starts it
        self.undo_watchers: list[Callable[[], None]] = []
        self._buttons = AgentButtons(self.undo)
        self._maps: list[Summary] = []
        self._jobs: dict[
            MapJob | CompareJob | ImproveJob, Cell | None
        ] = {}  # running; with its cell, if in the background
        self._attempts: list[_Attempt] = []  # those that a retry may come back to
        weakref.finalize(self, _release, self.memory.process).atexit = False

    @property
    def options(self) -> Json:
        return self._own_options | self.defaults().options

    @property
    def cost_usd(self) -> float:
        spenders: list[Run | Summary] = [*self.runs, *self._maps]
        return sum(spender.cost_usd or 0.0 for spender in spenders)

    def settings(self, overrides: Json) -> Settings:
        return read_settings(self.options | overrides, self.host)

    def start(self, arguments: RunArguments, then: Callable[[Run], object] = lambda run: None) -> Run:
        """`then` is called before any interrupt can land, so it is the place to wait."""
        return self._start(arguments, None, then)

    def retry(self) -> Run:
        current = [turn for turn in self.runs.values() if not turn.set_aside]
        last = next((attempt for attempt in self._attempts if attempt.turn in current[-1:]), None)
        if last is None:
            raise BadInput("There is no turn to retry. Ask something first.")
        arguments = last.arguments
        overrides = arguments.overrides
        if self.settings(overrides).cache in ("auto", "update"):
            overrides = overrides | {"cache": "refresh"}
        return self._start(replace(arguments, overrides=overrides, display=False, in_cell=False), last)

    def undo(self, count: int) -> list[Notice]:
        check_count(count, "The number of turns")
        self._refuse_from_inside("take one back")
        self._stop_all()
        undoable, cell = self.memory.conversation.undoable(), self.host.current_cell()
        prompts = [turn.origin.prompt for turn in undoable[-count:]]
        named = ", ".join(f"“{one_line(prompt, 80)}”" for prompt in prompts[-_MOST_NAMED:][::-1])
        named += f" and {count - _MOST_NAMED} more" if count > _MOST_NAMED else ""
        if cell and self._may_be_run_all(cell) and past_changes.undid_others(self.host.home, cell.id, prompts):
            again = f" To take back {named}, run it once more." if cell.id and count <= len(undoable) else ""
            return [Notice(f"Nothing was taken back: the turn that this cell undid is gone.{again}", warning=True)]
        if count > (there := len(undoable)):
            there_is = f"only {plural(there, 'turn')}" if there else "no turn"
            raise BadInput(f"This conversation has {there_is} to take back. Nothing was changed.")
        with holding_interrupts():  # half an undo would be worse than a late interrupt
            dropped = shared_loop.submit(self.memory.conversation.take_back(count)).result()
            report = self.memory.journals.undo(dropped)
            self.memory.rejected |= {turn.origin: cell.id if cell else None for turn in dropped if turn.entries}
            if cell and cell.id:
                past_changes.note_undo(self.host.home, cell.id, prompts)
        for run, turn in list(self.runs.items()):
            if turn.set_aside and (outcome := lifecycle_of(run).result) and outcome.shown:
                lifecycle_of(run).result = None  # what it handed over may be large, and is no longer the answer
        for watcher in self.undo_watchers:
            watcher()
        return [Notice(f"Took back {plural(count, 'turn')}: {named}"), *report.notices()]

    def bind(self, run: Run, namespace: Json, name: str, value: Any, *, for_now: bool = False) -> None:
        """Assign a run's result, as one of its turn's changes."""
        self.runs[run].journal.bind(namespace, name, value, for_now=for_now)

    def map(self, arguments: MapArguments) -> Any:
        return self._run(self._enrolled_job(arguments))

    def compare(self, contest: Contest, arguments: MapArguments) -> Comparison:
        from ._measure.job import CompareJob  # SciPy is slow to import

        return cast("Comparison", self._run(self._enrolled(arguments, partial(CompareJob, contest))))

    def improve(self, tuition: Tuition, contest: Contest, arguments: MapArguments) -> Improvement:
        from ._measure.improve.job import ImproveJob

        return cast("Improvement", self._run(self._enrolled(arguments, partial(ImproveJob, tuition, contest))))

    def options_for_variant(self, given: Json) -> Json:
        """This agent's, in another's comparison. What is `given` there fills the gaps, and decides the cache mode."""
        from ._rows.asking import row_overrides

        own = self._own_options | row_overrides(self._own_options, self.defaults().options, {})
        is_settled = {"max_budget_usd": True, "model": "ANTHROPIC_MODEL" in (own.get("env") or {})}
        unset = {name: it for name, it in given.items() if own.get(name) in (None, []) and not is_settled.get(name)}
        return own | row_overrides(own, {}, unset) | {"cache": given.get("cache") or self.options["cache"]}

    def start_map(
        self, arguments: MapArguments, at_start: Callable[[], object], at_end: Callable[[Any], object]
    ) -> None:
        """Like `map`, but returns at once. `at_start` is called if the arguments pass; `at_end`, with the frame."""
        job = self._enrolled_job(arguments)
        engine = job.engine()

        def ended(frame: Any) -> None:
            del self._jobs[job]
            at_end(frame)

        with holding_interrupts():  # a job that is enrolled but never started could not be stopped
            self._jobs[job] = self.host.current_cell()
            at_start()
            job.start(engine, ended)

    def warm_up(self) -> None:
        """Start the process that the first run would use, unless that run may well be a replay."""
        settings = self.settings({})
        may_replay = settings.cache in ("auto", "update", "pinned") and settings.cache_dir.exists()

        async def warm_up() -> None:
            if may_replay:
                await asyncio.sleep(_REPLAYS_FIRST_SECONDS)
            await import_sdk()
            if not self.runs and not may_replay:
                await self.memory.process.ready(settings.setup(), [])

        if settings.cache != "only":
            shared_loop.submit(warm_up())

    def close(self) -> None:
        for job in list(self._jobs):
            job.stop()
        self._stop_all()
        shared_loop.submit(self.memory.process.close()).result()

    def _run(self, job: Job) -> Any:
        engine = job.engine()
        self._jobs[job] = None
        try:
            return job.run(engine)
        finally:
            del self._jobs[job]

    def _enrolled_job(self, arguments: MapArguments) -> MapJob:
        from ._rows.job import MapJob

        return self._enrolled(arguments, MapJob)

    def _enrolled(self, arguments: MapArguments, make: Callable[[MapArguments, Json, Host], Job]) -> Job:
        from ._rows.asking import row_overrides
        from ._rows.trial import Trial

        options: Json = self._own_options | {"cache": self.options["cache"] or default_cache()}
        configured = self.defaults().options
        if isinstance(arguments.trial, Trial) and arguments.trial.options is not None:
            options, configured = arguments.trial.options_in_place_of(self.options | {"cache": options["cache"]}), {}
        arguments = replace(arguments, overrides=row_overrides(options, configured, arguments.overrides))

        def inputs() -> Json:
            namespace = (options | arguments.overrides).get("namespace")
            return attached_inputs(arguments.inputs, (self.host.namespace or {}) if namespace is None else namespace)

        def job_for(arguments: MapArguments) -> Job:
            return make(replace(arguments, inputs=inputs()), options, self.host)

        job, news = job_for(arguments), Transcript()
        self._stop_earlier_job(self.host.current_cell())
        if self._give_up_turn(news, {arguments.name, *inputs()}):
            frame = arguments.frame if arguments.name is None else variable(arguments.name, self.host.namespace or {})
            job = job_for(replace(arguments, frame=frame))
        for notice in news.blocks:
            job.transcript.add(notice)
        self._maps.append(job.transcript.summary)
        return job

    def _stop_earlier_job(self, cell: Cell | None) -> None:
        """A cell that is run again replaces the map that it left running."""
        for job, its in list(self._jobs.items()):
            if cell and its and cell.id and its.id == cell.id and its.execution != cell.execution:
                job.stop()

    def _stop_all(self) -> None:
        for run in reversed(list(self.runs)):  # a queued run is stopped before it can begin
            if not lifecycle_of(run).has_ended:
                run.stop()

    def _refuse_from_inside(self, doing: str) -> None:
        if any(lifecycle_of(run).is_caller for run in list(self.runs)):
            raise BadInput(f"Code that is part of a run cannot {doing} on the same agent. Use another Agent.")

    def _may_be_run_all(self, cell: Cell) -> bool:
        """A Run All never runs a cell twice in a row. With no ids, only nbclient and its kin have one."""
        return not cell.repeated if cell.id else not self.host.someone_can_type()

    def _rejections(self, prompt: str, cell: Cell | None) -> list[Origin]:
        """The undone turns that call for a new answer: not in a Run All that is about to undo the turn again."""
        undone = self.memory.rejected.items()
        return [
            turn for turn, by in undone if turn.prompt == prompt and not (cell and cell.lead_up and by in cell.below)
        ]

    def _give_up_turn(self, news: Transcript, used: set[str | None]) -> bool:
        """Take back this cell's turn, if it was edited from a turn into a map. True if that restores any variable."""
        if not ((cell := self.host.current_cell()) and cell.id and self.runs):
            return False
        stand_in = _turn_in(cell, Journal.without_copies(), fresh=False, rewinds=self.options.get("rewind", True))
        self.host.wait(vacated := shared_loop.submit(self.memory.conversation.vacate(stand_in, news)), self)
        restored = vacated.result() and self.memory.journals.rewind(stand_in, news)
        if debts := [debt for debt in self.memory.journals.debts_of(stand_in) if debt.change.name in used]:
            what, fix = explained(debts, self.host, cell.id)
            raise BadInput(f"{what} {fix} To use it as it is, put the map in a new cell.")
        return restored

    def _start(
        self, arguments: RunArguments, retried: _Attempt | None, then: Callable[[Run], object] = lambda run: None
    ) -> Run:
        settings, prompt = self.settings(arguments.overrides), check_prompt(arguments.prompt)
        self._refuse_from_inside("start another")
        schema = _parsed(arguments.schema)
        cell = self.host.current_cell() if arguments.in_cell else None
        self._stop_earlier_job(cell)
        if (rejections := self._rejections(prompt, cell)) and settings.cache in ("auto", "update"):
            settings = self.settings(arguments.overrides | {"cache": "refresh"})
        journal = self.memory.journals.begin(read_undo_bytes() if settings.undo else 0)
        if retried:
            old, error = retried.turn, retried.error_sent
            turn = Turn(journal, old.cell_id, old.execution, old.fresh, replaces=old, below=old.below)
        else:
            error = ""
            if settings.context:
                error = self.host.error_before(cell) if cell else arguments.error
            turn = _turn_in(cell, journal, fresh=arguments.fresh, rewinds=settings.rewind)
        read = retried.cells_sent if retried else cells_to_attach(arguments.cells, self.host)
        cells = CellReader(self.host, turn.cell_id, in_cell=cell is not None, attached=read)

        def prepare() -> Prepared:
            attached = attached_inputs(arguments.inputs, settings.namespace or {})
            variables = settings.variables if settings.context else {}
            context = gather(prompt, variables, attached, error, settings.long_edge)
            if read:
                text, figures = with_displayed(read.text, read.images, settings.long_edge)
                figures = within_one_request(figures, beside=context.images if context else ())
                context = with_section(context, read.label, text, figures)
                attached |= {"--cells": str(arguments.cells).strip().lower()}  # a replay compares the cells themselves
            dependencies = Dependencies.take(settings, attached, error, cell, arguments.out)
            return Prepared(Request(prompt, settings, schema, context, cells=cells), dependencies)

        lifecycle: Lifecycle[Outcome] = Lifecycle(Transcript(prompt), self.host)
        prepared = prepare()
        settings.warn_of_sandbox_gaps(lifecycle.transcript, displayed=arguments.display)
        run = Run(lifecycle, journal, schema, cell if arguments.display else None)

        async def work() -> Outcome:
            # It holds `self`, so that an agent that is dropped in mid-run keeps its process until the end.
            outcome = await take_turn(turn, prepared, prepare, self.memory, lifecycle)
            for rejected in rejections:
                if undo_cell := self.memory.rejected.pop(rejected, None):  # a Run All must not undo the new answer
                    past_changes.note_undo(self.host.home, undo_cell, [])
            return outcome

        with lifecycle.starting():
            self.runs[run] = turn
            # Values given as inputs are not held on to for a retry that only an undo could reach.
            earlier = (
                old for old in self._attempts if not (old.turn.set_aside or isinstance(old.arguments.inputs, Mapping))
            )
            self._attempts = [*earlier, _Attempt(arguments, turn, error, read)]
            self.memory.conversation.enrol(turn, lifecycle)
            self._buttons.add(turn, lifecycle)
            for watcher in self.watchers:
                watcher(run)
            lifecycle.launch(work, display=arguments.display)
            then(run)
        return run


def wait_in_cell(run: Run, *, raises: bool = True) -> Run:
    """Wait for `run` as the work of the current cell, which lets it add a cell below."""
    lifecycle = lifecycle_of(run)
    lifecycle.holds_cell = lifecycle.host.current_cell() is not None
    if raises:
        lifecycle.transcript.expect_raise()
    try:
        return run.wait()
    finally:
        lifecycle.holds_cell = False


def _turn_in(cell: Cell | None, journal: Journal, *, fresh: bool, rewinds: bool) -> Turn:
    if cell is None:
        return Turn(journal, fresh=fresh)
    in_run_all = bool(cell.lead_up)
    return Turn(
        journal, cell.id, cell.execution, fresh, rewinds, above=cell.above, below=cell.below, in_run_all=in_run_all
    )


def _parsed(schema: Any) -> Schema | None:
    if schema is None:
        return None
    from ._values.tables.schema import parse_schema

    return parse_schema(schema)


def attached_inputs(inputs: Inputs, namespace: Mapping[str, Any]) -> Json:
    if not isinstance(inputs, Mapping):
        names = [] if inputs is None else [inputs] if isinstance(inputs, str) else inputs
        if not isinstance(names, list | tuple | set) or not all(isinstance(name, str) for name in names):
            raise BadInput("inputs takes names, or a dict of names and values, as in inputs={'sales': sales}.")
        inputs = {name: variable(split_extent(name)[0], namespace) for name in names}
    if len(inputs) > INPUTS:
        raise BadInput(f"There are {len(inputs):,} inputs, and the limit is {INPUTS}. Put them in one container.")
    return with_extents((str(name), value) for name, value in inputs.items())


def variable(name: str, namespace: Mapping[str, Any]) -> Any:
    if name not in namespace:
        hint = did_you_mean(name, map(str, namespace)) or " Run the cell that makes it."
        raise BadInput(f"There is no variable {name!r}.{hint}")
    return namespace[name]


def _release(process: WarmProcess) -> None:
    if process.is_running:
        shared_loop.submit(process.close())
