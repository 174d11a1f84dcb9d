"""One improvement: a search on the training rows, then one comparison on the held-out rows.

Each step is a comparison of its own, run within this job's lifecycle, output and spending policy. Their records are all
that is stored: gepa is seeded, so a re-run takes the same steps, and finds each one recorded.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ..._claude.endpoint import is_scripted
from ..._core import shared_loop
from ..._core.errors import BadInput
from ..._core.limits import ROUNDS, first_few, plural
from ..._core.progress import Board, JobTranscript, Progress
from ..._core.search_state import SearchState
from ..._core.transcript import Json, Notice
from ..._hosts.cells import Cell
from ..._hosts.host import Host
from ..._records.dependencies import asking_key
from ..._records.folder import digest_of
from ..._requests.insert_button import InsertButton
from ..._requests.settings import check_count, check_prompt
from ..._rows.job import MapArguments
from ..._rows.job_lifecycle import JobLifecycle
from ..._rows.job_warnings import JobWarnings
from ..comparison import Comparison
from ..job import Within
from ..plan import Contest, Plan
from . import teacher
from .improvement import Improvement
from .looks import note_look
from .search import check_installed, search
from .split import split
from .training import Steps, Training
from .verdict import IMPROVED, ORIGINAL, cost_of, is_ahead, verdict_of

_ROWS_NAMED = 5


@dataclass(frozen=True)
class Tuition:
    """What an improvement takes besides the arguments of a comparison."""

    teacher: Any = None
    holdout: Any = 0.4
    rounds: Any = 8
    # From a magic: the cells that map a prompt over the frame, less some of its columns.
    cells_for: Callable[[str, list[str]], tuple[str, ...]] = lambda prompt, left_out: ()


class ImproveJob:
    """Making one checks everything that can be checked before anything is spent."""

    def __init__(
        self, tuition: Tuition, contest: Contest, arguments: MapArguments, agent_options: Json, host: Host
    ) -> None:
        _check(tuition, contest, arguments)
        check_installed()
        prompt = check_prompt(contest.prompts).strip()
        plan = Plan(replace(contest, prompts={ORIGINAL: prompt}), arguments, agent_options, host)
        design, asking = plan.design, plan.contenders[0].asking
        if len(design.variants) > 1:
            raise BadInput("A prompt is improved for one model. Name one, or compare the models first.")
        self._tuition, self._design, self._arguments = tuition, design, arguments
        self._cache_dir = asking.request.settings.cache_dir
        self._split = parts = split(design, tuition.holdout, arguments.seed)
        progress, self._board = Progress(0, 0, {}, asking.has_tools, unit="answer"), Board([])
        self.transcript = transcript = JobTranscript(prompt, progress, self._board)
        transcript.set_scripted(is_scripted(asking.request.settings.environ))
        for block in [*asking.shared_blocks, *plan.notices()]:
            transcript.add(block)
        if parts.respelt:
            rows = plural(parts.respelt, "row")
            transcript.add(Notice(f"{rows} left out, for repeating another in all but case or spacing."))
        self._lifecycle = JobLifecycle(transcript, host)
        self._warnings = JobWarnings(transcript, displayed=arguments.display)
        within = Within(self._lifecycle, plan.rules.spending, self._warnings)
        # Each step would otherwise choose the class that F1 counts from its own rows.
        contest = replace(contest, metric=design.metric if design.truth else None)
        self._steps = Steps(contest, arguments, agent_options, host, within, tuition.teacher)
        self._test = self._steps.comparing({ORIGINAL: prompt}, parts.held_out)  # not run; it checks those rows
        state = SearchState(prompt, prompt, tuition.rounds, len(parts.training), len(parts.held_out))
        self._training = Training(self._steps, state, parts, partial(transcript.show_search, self._board))
        self._comparison: Comparison | None = None
        self._is_fresh_test = True
        self._shown_in: Cell | None = None
        self._left_out = plan.left_out_of_a_map(0)
        board = self._board  # the button outlives the job, and must not hold its frame
        self._lifecycle.buttons = button = InsertButton(
            self._lifecycle, "Insert --map cell", lambda: board.search.cells if board.search else ()
        )
        self._lifecycle.at_end(button.changed)

    def engine(self) -> tuple[()]:
        """Each step has its own."""
        return ()

    def run(self, _: tuple[()]) -> Improvement:
        """Block. If the job ends early, its error holds the improvement so far."""
        host, display = self._lifecycle.host, self._arguments.display
        self._shown_in = shown_in = host.current_cell() if display else None
        error = self._lifecycle.run_to_end(self._work, display=display)
        state = self._board.search or self._training.state
        state = state if state.verdict else replace(state, verdict=verdict_of(state, None), chosen=state.best)
        show = partial(host.show_again, self._lifecycle, shown_in)
        improvement = Improvement(state, self._for_map(state.chosen), self._comparison, show)
        self._warnings.tell_caller()
        if error:
            vars(error).update(improvement=improvement, comparison=self._comparison, frame=improvement.history)
            raise error
        return improvement

    def stop(self) -> None:
        self._lifecycle.stop_and_wait()

    async def _work(self) -> None:
        standings = None
        try:
            await search(self._training.state.original, self._training, self._arguments.seed)
            await self._compare()
            standings = self._board.standings
        finally:
            state = self._training.state
            self._point_out_quotes(state)
            chosen = state.best if standings is None or is_ahead(standings) else state.original
            verdict, cost = verdict_of(state, standings), cost_of(standings) if standings else ""
            if standings and not self._is_fresh_test:  # the warning itself is far below
                verdict += " This is no fresh test: an earlier run used these rows."
            cells = self._tuition.cells_for(chosen, self._left_out) if state.rounds else ()
            state = replace(state, verdict=verdict, cost=cost, chosen=chosen, cells=cells)
            self.transcript.show_search(self._board, state)

    async def _compare(self) -> None:
        state, parts = self._training.state, self._split
        self.transcript.show_search(self._board, replace(state, is_testing=True))
        prompts = {ORIGINAL: state.original} | ({IMPROVED: state.best} if state.best != state.original else {})
        self._test = await shared_loop.in_thread(self._steps.comparing, prompts, parts.held_out, self._board)
        if IMPROVED in prompts:
            asked = [asking_key(it.settings, it.schema.source if it.schema else None) for it in self._test.requests]
            tuition = {name: getattr(self._tuition, name) for name in ("teacher", "holdout", "rounds")}
            settings = digest_of(prompts, tuition, self._design.score_name, asked)
            if words := await shared_loop.in_thread(note_look, self._cache_dir, parts, settings):
                self._warnings.add(words)
                self._is_fresh_test = False
        try:
            await self._steps.run(self._test, answers_later=0)
        finally:
            self._comparison = self._test.result(self._shown_in)

    def _point_out_quotes(self, state: SearchState) -> None:
        if rows := teacher.quoted_rows(state.best, state.original, design := self._training.design):
            labels = first_few(rows, _ROWS_NAMED, design.source.label)
            quotes = f"The new prompt quotes {plural(len(rows), 'training row')} ({labels})"
            self._warnings.add(f"{quotes}, and it will be sent with every row. Take out what must not be.")

    def _for_map(self, prompt: str) -> Json:
        return self._test.for_map()[-1 if prompt != self._training.state.original else 0] | {"prompt": prompt}


def _check(tuition: Tuition, contest: Contest, arguments: MapArguments) -> None:
    check_count(tuition.rounds, "rounds")
    if tuition.rounds > ROUNDS:
        raise BadInput(f"rounds is {tuition.rounds:,}; the limit is {ROUNDS}.")
    if tuition.teacher is not None and not (isinstance(tuition.teacher, str) and tuition.teacher.strip()):
        raise BadInput("teacher takes a model's name, as in teacher='opus'.")
    if not isinstance(contest.prompts, str):
        raise BadInput("One prompt is improved at a time. Give it as text; to choose among several, compare them.")
    if arguments.pack != 1:
        raise BadInput("A prompt is improved on single rows. Leave out pack, and give it to the map afterwards.")
    if arguments.frame is None:
        raise BadInput("A prompt is improved on rows. Name a frame, as in %%agent_improve reviews.")
    if all(source is None for source in (contest.truth, contest.score, contest.judge)):
        raise BadInput("Nothing says which answers are mistakes. Give a truth, a score or a judge.")
