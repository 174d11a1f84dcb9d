"""One comparison: shown and run, with its standings kept up to date, and handed back however it ends."""

from __future__ import annotations

import asyncio
import time
import warnings
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from .._claude.endpoint import is_scripted
from .._core import shared_loop
from .._core.errors import Failure
from .._core.limits import one_line
from .._core.progress import Board, JobTranscript, Progress
from .._core.standings import Standings
from .._core.transcript import Json, Notice
from .._hosts.cells import Cell
from .._hosts.host import Host
from .._output.render.footer import SCRIPTED
from .._requests.request import Request
from .._rows.answers import AnswerStore
from .._rows.job import MapArguments
from .._rows.job_lifecycle import JobLifecycle
from .._rows.job_warnings import JobWarnings
from .._rows.request_preview import RequestPreview
from .._rows.row_job import RowJob
from .._rows.row_values import RowValues
from .._rows.scheduler import RowEngine
from .._rows.spending import Spending
from .._rows.tasks import RowVariant
from .._rows.thumbnails import Thumbnails
from .._rows.trial import Trial
from .comparison import Comparison
from .contenders import Contender, agent_options_for, twins_of
from .design import Design
from .judge import Judge
from .marking import Marker
from .plan import Contest, Plan
from .ranking import rank
from .scoring import Scoring
from .sheet import INVALID, Sheet
from .side_by_side import shown_disagreements

_SHORTEST_TICK = 0.3
_TICKS_PER_RANKING = 25  # so that ranking takes little from the requests
_NOT_FOR_A_MAP = ("limit", "confirm_usd", "max_budget_usd", "batch", "explode")


class Within(NamedTuple):
    """A larger job, whose output, counts, Stop and spending policy a comparison shares."""

    lifecycle: JobLifecycle
    spending: Spending
    warnings: JobWarnings
    board: Board | None = None  # if the comparison's standings are to be shown


class CompareJob:
    """Making one checks everything that can be checked before anything is spent."""

    def __init__(
        self, contest: Contest, arguments: MapArguments, agent_options: Json, host: Host, within: Within | None = None
    ) -> None:
        self._plan = plan = Plan(contest, arguments, agent_options, host)
        self._arguments, self._agent_options, self._design = arguments, agent_options, plan.design
        design = plan.design
        self._sheet = Sheet(len(design.variants), design.repeats, len(design.source))
        self.answers, self._within = self._sheet.state.size, within
        within = within or self._by_itself(host)
        self._lifecycle, self._warnings, self._board = within.lifecycle, within.warnings, within.board or Board([])
        self.transcript = transcript = within.lifecycle.transcript
        self._progress, self._is_shown = transcript.progress, arguments.display and within.board is not None
        self._values = RowValues(design.source, plan.held_out) if design.has_frame else None
        self._variants = [self._variant(it, repeat) for it in plan.contenders for repeat in range(design.repeats)]
        judge = None
        if contest.judge is not None:
            judge = Judge(contest.judge, design, plan.options, arguments.executor, host, self._warnings.add)
        self._marker = Marker(design, self._sheet, plan.schemas, plan.function, judge)
        is_mixed = self._say_what_is_scripted(judge)
        self._final: tuple[Sheet, Standings] | None = None
        self._scoring = Scoring(design, self._sheet, self._marker, transcript, self._progress, self._board)
        self._thumbnails = Thumbnails()
        by_label = {design.variants[it.number].label: it for it in self._variants[:: design.repeats]}
        self._job = RowJob(
            self._lifecycle,
            self._progress,
            replace(plan.rules, spending=within.spending, marks_scripted=not is_mixed),
            self._warnings,
            arguments.display,
            self._variants,
            self._scoring,
            followers=[judge.variant] if judge else [],
            preview=RequestPreview(transcript, by_label) if design.has_frame and not self._progress.shown_row else None,
            turns=design.turns,
        )

    def engine(self) -> list[RowEngine]:
        """One for each variant, and then the judge's."""
        engines = [it.asking.engine(streams=not self._design.has_frame) for it in self._plan.contenders]
        return engines + [judge.asking.engine() for judge in self._job.followers]

    def run(self, engines: list[RowEngine]) -> Comparison:
        """Block. If the job ends early, its error holds the comparison so far."""
        display = self._arguments.display
        shown_in = self._lifecycle.host.current_cell() if display else None
        error = self._lifecycle.run_to_end(lambda: self._work(engines), display=display)
        comparison = self.result(shown_in)
        self._warnings.tell_caller()
        if error:
            vars(error).update(comparison=comparison, frame=comparison.rows)
            raise error
        return comparison

    async def run_within(self) -> None:
        """On the shared loop, as a step of the larger job."""
        await self._work(await shared_loop.in_thread(self.engine))

    def result(self, shown_in: Cell | None = None) -> Comparison:
        show = partial(self._lifecycle.host.show_again, self._lifecycle, shown_in)
        return Comparison(self._design, *self.outcome(), self.for_map(), show)

    def outcome(self) -> tuple[Sheet, Standings]:
        return self._final or self._rank(is_running=False)

    def for_map(self) -> list[Json]:
        return [self._for_map(variant) for variant in self._variants[:: self._design.repeats]]

    @property
    def design(self) -> Design:
        return self._design

    @property
    def requests(self) -> list[Request]:
        """What each variant's requests have in common."""
        return [it.asking.request for it in self._plan.contenders]

    def stop(self) -> None:
        self._lifecycle.stop_and_wait()

    def _by_itself(self, host: Host) -> Within:
        plan, design = self._plan, self._design
        has_tools = any(it.asking.has_tools for it in plan.contenders)
        board = Board([] if design.has_frame else design.slots())
        progress = Progress(self.answers, self.answers, {}, has_tools, unit="answer")
        self.transcript = transcript = JobTranscript(design.variants[0].prompt, progress, board)
        for block in plan.contenders[0].asking.shared_blocks:
            transcript.add(block)
        for notice in plan.notices():
            self._tell(notice)
        warned = JobWarnings(transcript, displayed=self._arguments.display)
        return Within(JobLifecycle(transcript, host), plan.rules.spending, warned, board)

    def _say_what_is_scripted(self, judge: Judge | None) -> bool:
        """It returns whether only some are. Those are then named, since the footer speaks for all."""
        askings = {it.variant.label: it.asking for it in self._plan.contenders}
        askings |= {"the judge": judge.variant.asking} if judge else {}
        scripted = [label for label, it in askings.items() if is_scripted(it.request.settings.environ)]
        self.transcript.set_scripted(len(scripted) == len(askings))
        if is_mixed := 0 < len(scripted) < len(askings):
            self._tell(Notice(f"Answered by a {SCRIPTED}: {', '.join(scripted)}."))
        return is_mixed

    def _variant(self, contender: Contender, repeat: int) -> RowVariant:
        """The first repeat has a map's records, so that either can replay what the other asked."""
        apart = ([] if self._design.has_frame else ["no frame"]) + ([f"repeat {repeat + 1}"] if repeat else [])
        answers = AnswerStore(
            contender.asking.request,
            self._warnings.add,
            *contender.apart,
            *apart,
            *contender.asking.apart,
            keeps_invalid=True,
        )
        variant = RowVariant(contender.asking, contender.prompts, answers, contender.number, repeat, self._values)
        if contender.asking.pack > 1:
            variant.label = repr(contender.variant.label)
            variant.has_single_twin = any(it.asking.pack == 1 for it in twins_of(contender, self._plan.contenders))
        return variant

    async def _work(self, engines: list[RowEngine]) -> None:
        for variant in self._variants:
            variant.engine = engines[variant.number]
        for judge in self._job.followers:
            judge.engine = engines[-1]
        ticker = asyncio.create_task(self._keep_standings()) if self._is_shown else None
        try:
            await self._job.run()
        except Failure:
            self._explain_invalid()
            raise
        finally:
            if ticker:
                ticker.cancel()
            await self._conclude()

    async def _keep_standings(self) -> None:
        drawn = -1
        while True:
            began = time.monotonic()
            if self._progress.to_ask and drawn != self._sheet.version:
                sheet, standings = await shared_loop.in_thread(partial(self._rank, is_running=True))
                self.transcript.show_standings(self._board, standings)
                drawn = sheet.version
            await asyncio.sleep(min(max(_SHORTEST_TICK, (time.monotonic() - began) * _TICKS_PER_RANKING), 5))

    async def _conclude(self) -> None:
        """A Stop that lands here must not leave the page with standings that say "so far"."""
        ranking = asyncio.ensure_future(shared_loop.in_thread(partial(self._rank, is_running=False)))
        try:
            await asyncio.shield(ranking)
        finally:
            self._final = sheet, standings = await ranking
            self.transcript.show_standings(self._board, standings)
        if all(it.score == 0 for it in standings.variants) and not (self._within or standings.lower_is_better):
            self._explain_zeros(sheet)

    def _explain_invalid(self) -> None:
        """They count as done, so nothing else would show why the job gave up."""
        if invalid := int((self._sheet.state == INVALID).sum()):
            reply = one_line(self._scoring.invalid_reply, 300)
            self._tell(Notice(f"{invalid:,} of the answers were invalid.{f' One reply: {reply}' if reply else ''}"))

    def _explain_zeros(self, sheet: Sheet) -> None:
        """More often than not, the fault is in the scoring."""
        design, scored = self._design, np.argwhere(sheet.score == 0)
        if not len(scored):
            return
        answer, row = sheet.answer[tuple(scored[0])], int(scored[0][2])
        schema = self._plan.schemas[scored[0][0]]
        if design.truth:
            given, true = (one_line(repr(it), 80) for it in (design.compared_part(answer), design.truth_at(row)))
            fix = "" if schema else " A schema with the truth's labels holds answers to them."
            self._tell(Notice(f"Every score is 0. One answer is {given}, and its truth is {true}.{fix}", True))
        elif self._plan.function and schema:
            self._tell(Notice(f"Every score is 0. Mind that an answer has the schema's fields: {answer}", True))

    def _rank(self, *, is_running: bool) -> tuple[Sheet, Standings]:
        sheet = self._sheet.snapshot()
        disagreements = shown_disagreements(self._design, sheet, self._thumbnails)
        return sheet, rank(self._design, sheet, disagreements, is_running=is_running)

    def _tell(self, notice: Notice) -> None:
        self.transcript.add(notice)
        if notice.warning and not self._arguments.display:
            warnings.warn(notice.text, stacklevel=2)

    def _for_map(self, asked: RowVariant) -> Json:
        arguments, number = self._arguments, asked.number
        variant = self._design.variants[number]
        given = {
            name: value
            for name, value in arguments.overrides.items()
            if name not in _NOT_FOR_A_MAP and (value != [] or self._agent_options.get(name))
        }
        if self._plan.rules.cache == "refresh":
            given["cache"] = "auto"
        options = None
        # In the trial they hold on whichever agent runs the map, and a key among them is never printed.
        if "env" in given or any(it.agent is not None for it in self._design.variants):
            options, given = agent_options_for(variant, self._agent_options | given), {}
            options |= {"cache": "auto"} if options.get("cache") == "refresh" else {}
        held_out = self._plan.held_out if self._plan.needs_holding_out(number) else ()
        unrecorded, apart = self._scoring.unrecorded[number], self._plan.contenders[number].apart
        trial = Trial(held_out, unrecorded, asked.answers.key, options, apart)
        own = {"model": variant.model, "schema": arguments.schema, "inputs": arguments.inputs or None} | variant.own
        own["pack"] = asked.asking.pack if asked.asking.pack > 1 else None
        own["trial"] = trial if held_out or unrecorded or options or apart else None
        return {"prompt": variant.prompt} | given | {name: value for name, value in own.items() if value is not None}
