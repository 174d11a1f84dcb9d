"""The steps of a search: scoring a prompt on the training rows, and asking the teacher for another."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..._core import shared_loop
from ..._core.errors import BadInput, Failure
from ..._core.progress import Board
from ..._core.search_state import Round, SearchState
from ..._core.transcript import Json
from ..._hosts.host import Host
from ..._rows.estimate import Estimate
from ..._rows.job import MapArguments
from ..job import CompareJob, Within
from ..judge import OF_THE_VARIANTS
from ..plan import Contest
from ..ranking import metric_scores
from ..sheet import FAILED, Sheet
from ..statistics import Scores
from . import teacher
from .split import Split
from .verdict import ORIGINAL

_TRIES = 2  # for the teacher, in one round
_LESSON_TOKENS, _REPLY_TOKENS = 2500, 1500  # the teacher's, as the first estimate takes them


@dataclass(frozen=True)
class Steps:
    """Makes the comparisons that an improvement consists of, and runs them. Making one reads the frame."""

    contest: Contest
    arguments: MapArguments
    options: Json
    host: Host
    within: Within
    teacher: str | None

    def comparing(self, prompts: dict[str, str], rows: Sequence[int], board: Board | None = None) -> CompareJob:
        arguments = replace(self.arguments, among=rows, sample=None, limit=None)
        within = self.within._replace(board=board)
        return CompareJob(replace(self.contest, prompts=prompts), arguments, self.options, self.host, within)

    def teaching(self, lesson: Json) -> CompareJob:
        options = self.options | self.arguments.overrides
        options = {name: value for name, value in options.items() if name not in OF_THE_VARIANTS}
        options |= {"system_prompt": teacher.SYSTEM_PROMPT} | ({"model": self.teacher} if self.teacher else {})
        contest = Contest({"the teacher": teacher.REQUEST_WITH_FILES if lesson["files"] else teacher.REQUEST})
        arguments = MapArguments([lesson], "", executor=self.arguments.executor, display=self.arguments.display)
        return CompareJob(contest, arguments, options, self.host, self.within)

    async def run(self, job: CompareJob, answers_later: int, *, lessons_later: int = 0, like_this: bool = True) -> None:
        """The estimate counts the `answers_later` too, if they will cost about what this job's do."""
        transcript = self.within.lifecycle.transcript
        progress = transcript.progress
        requests_later = answers_later * (1 + (self.contest.judge is not None))
        later = requests_later if like_this else 0
        total = progress.done + progress.failed + job.answers + answers_later + lessons_later
        transcript.expect_answers(total, to_ask_later=requests_later - later)
        transcript.correct_counts(progress, to_ask=later)
        try:
            await job.run_within()
        finally:
            with transcript.lock:  # they are still to come, so the projection must not dip between steps
                transcript.correct_counts(progress, to_ask=-later)
                transcript.expect_answers(total, to_ask_later=requests_later)


class _Scored(NamedTuple):
    sheet: Sheet
    by_row: Scores  # higher is better; NaN where there is none
    score: float  # likewise


class Training:
    """The search's `Trainer`. Only training rows ever reach it."""

    def __init__(self, steps: Steps, state: SearchState, parts: Split, show: Callable[[SearchState], None]) -> None:
        self._steps, self._parts, self._show = steps, parts, show
        self._first = steps.comparing({ORIGINAL: state.original}, parts.training)
        self.design, self.rows = self._first.design, len(parts.training)
        self.state = replace(state, lower_is_better=self.design.metric.is_error)
        (self._teachers,) = steps.teaching({"lesson": "?", "files": []}).requests
        self._scored: dict[str, _Scored] = {}
        self._round = 0
        show(self.state)

    def is_finished(self) -> bool:
        best = self._scored[self.state.best].score
        is_perfect = best == 0 if self.state.lower_is_better else self.state.as_percent and best == 1
        return is_perfect or self._round >= self.state.most_rounds

    async def scores(self, prompt: str) -> list[float]:
        """gepa takes their mean, so they are moved to have the metric's value as that, also for F1."""
        try:
            if prompt not in self._scored:
                await self._score(prompt)
        except Failure as failure:
            # The service took these rows with the original, so what it rejects is the rewrite.
            if not self._scored or failure.cause not in ("api", "forbidden"):
                raise
            self._add(Round(self._round, prompt, "dropped", reason=failure.message))
            return [-np.inf] * self.rows
        _, by_row, score = self._scored[prompt]
        return list((np.nan_to_num(by_row - np.nanmean(by_row)) + score).round(9).tolist())

    async def propose(self, prompt: str) -> str | None:
        self._round += 1
        sheet, by_row, _ = self._scored[prompt]
        lesson = await shared_loop.in_thread(teacher.lesson, prompt, self.design, sheet, by_row, self._round)
        reply = fault = ""
        for _ in range(_TRIES):
            asked = teacher.sent_back(lesson, reply, fault) if fault else lesson
            answers = await self._ask_teacher(asked)
            if answers.answer.item() is None:
                reply, fault = "", f"The teacher gave no prompt. {_of_the_teacher(answers.error.item())}"
                break
            try:
                reply = answers.answer.item()["answer"]
                proposed = teacher.proposal_in(reply, self.state.original, self.design)
                if any(it.prompt == proposed for it in self.state.rounds):
                    raise BadInput("That prompt has been tried already.")
                return proposed
            except BadInput as error:
                fault = str(error)
        self._add(Round(self._round, reply, "dropped", reason=fault))
        return None

    async def _ask_teacher(self, lesson: Json) -> Sheet:
        job = await shared_loop.in_thread(self._steps.teaching, lesson)
        try:
            await self._run(job, evaluations_later=1, like_this=False)
            _raise_if_failed(answers := job.outcome()[0], "The teacher")
        except Failure as failure:
            raise replace(failure, message=_of_the_teacher(failure.message)) from None
        return answers

    async def _score(self, prompt: str) -> None:
        job = self._first
        if self._scored:
            job = await shared_loop.in_thread(
                self._steps.comparing, {f"round {self._round}": prompt}, self._parts.training
            )
        await self._run(job, evaluations_later=0)
        sheet, standings = job.outcome()
        if not (variant := standings.variants[0]).n > self.rows / 2 * (variant.failed > 0):
            _raise_if_failed(sheet, "Most training rows")
            raise Failure("input", "No training row got a score, so there is nothing to learn from.")
        sign = -1 if standings.lower_is_better else 1
        cells = await shared_loop.in_thread(metric_scores, self.design, sheet)
        by_row = np.ma.masked_invalid(cells[0]).mean(0).filled(np.nan)
        best = self._scored.get(self.state.best)
        self._scored[prompt] = _Scored(sheet, sign * by_row, sign * variant.score)
        self.state = replace(
            self.state, metric=standings.metric, as_percent=standings.as_percent and self.state.as_percent
        )
        if best is None:
            self._add(Round(0, prompt, "original", variant.score))
        elif sign * variant.score > best.score:
            self.state = replace(self.state, best=prompt)
            self._add(Round(self._round, prompt, "kept", variant.score))
        else:
            self._add(Round(self._round, prompt, "no better", variant.score))

    async def _run(self, job: CompareJob, *, evaluations_later: int, like_this: bool = True) -> None:
        rounds_left, repeats = self.state.most_rounds - self._round, self.design.repeats
        spending = self._steps.within.spending
        spending.later_usd = lambda: rounds_left * self._lesson_usd
        rows = (rounds_left + evaluations_later) * self.rows + 2 * len(self._parts.held_out)
        try:
            await self._steps.run(job, rows * repeats, lessons_later=rounds_left, like_this=like_this)
        finally:
            spending.later_usd = float

    @cached_property
    def _lesson_usd(self) -> float:
        estimate = Estimate(self._teachers)
        return estimate.input_usd(_LESSON_TOKENS) + estimate.rest_usd(_REPLY_TOKENS) if estimate.has_price else 0.0

    def _add(self, tried: Round) -> None:
        self.state = replace(self.state, rounds=(*self.state.rounds, tried))
        self._show(self.state)


def _raise_if_failed(sheet: Sheet, who: str) -> None:
    """Going on would pay for rounds that mean nothing, and a re-run could not take the same steps."""
    if len(errors := sheet.error[sheet.state == FAILED]):
        raise Failure(sheet.last_cause, f"{who} failed. {errors[0]}")


def _of_the_teacher(advice: str) -> str:
    return advice.replace("--model", "--teacher")
