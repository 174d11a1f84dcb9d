"""A packed variant's check of itself: random rows are asked in packs, and twice singly, before any other row.

Its answers have records of their own, and never reach the frame. So a check that fails leaves no doubtful answer
behind, and fails again at no cost. The packed ones are kept by size of pack, since another size needs another check.
"""

from __future__ import annotations

import heapq
import math
import random
from collections.abc import Callable

from ..._core.limits import plural
from ..._core.transcript import Json, Notice
from ..._requests.request import Outcome
from ..answers import AnswerStore, ReplayFlaws
from ..estimate import Estimate, sample_of
from ..placeholders import listed
from ..results import result_values
from ..tasks import RowTask, RowVariant
from .agreement import agreements, compared_fields
from .packs import Pack, cut, most_rows

CHECKED_ROWS, _FEWEST_ROWS = 50, 10
SHARE_OF_SAVING = 0.5  # that the check may cost
_SHARE_OF_BUDGET, _ANSWER_TOKENS = 0.25, 50
_FIELDS_SHOWN = 3


class Check:
    """Its methods read records and the frame, so they are not for the shared loop."""

    def __init__(self, variant: RowVariant, warn: Callable[[str], None], in_batches: int = 0) -> None:
        self.rows_left = variant.answers.to_ask - in_batches  # that the check can still keep from being sent
        self.variant, self._size, self._warn = variant, most_rows(variant), warn
        self._readers, self._free_text = compared_fields(variant.asking.request.schema)
        self.packed, *self._singles = self.packs_of(self._size), self._way("first"), self._way("second")
        # By place. None where the model gave no valid answer.
        self.answers: dict[RowVariant, dict[int, Json | None]] = {it: {} for it in (self.packed, *self._singles)}
        # A key is a hash, so the lowest are a random sample, and much the same one when rows are added.
        self._keys = (
            heapq.nsmallest(self._in_whole_packs(CHECKED_ROWS), variant.prompts.places) if self._readers else []
        )
        self._places = [variant.prompts.places[key] for key in self._keys]
        self._was_asked = False

    def tasks(self) -> list[Pack | RowTask]:
        """Read what is recorded, and return what is still to be asked."""
        for way, answers in self.answers.items():
            for key, stored in way.answers.replay(set(self._keys), ReplayFlaws(), way.request_under):
                answer = stored.answer
                answers[way.prompts.places[key]] = self.values_of(answer) if isinstance(answer, Outcome) else None
        checked = self._places[: self._affordable_rows()]
        self._was_asked = bool(checked)
        tasks: list[Pack | RowTask] = []
        if missing := set(checked) - self.answers[self.packed].keys():
            # Other rows fill the packs, since a smaller pack may be answered better than the job's will be.
            places = [*sorted(missing), *(it for it in self._places if it not in missing)]
            places = places[: self._in_whole_packs(len(missing))]
            random.Random(0).shuffle(places)
            tasks += [it for it in cut(self._tasks(self.packed, places)) if isinstance(it, Pack)]
        in_packs = {task.prompt.place for pack in tasks if isinstance(pack, Pack) for task in pack.tasks}
        checked = [it for it in checked if it in in_packs or self.answers[self.packed].get(it) is not None]
        for way in self._singles:
            tasks += self._tasks(way, [it for it in checked if it not in self.answers[way]])
        for way in self.answers:
            way.answers.to_ask = len(in_packs if way is self.packed else checked)
        return tasks

    def values_of(self, outcome: Outcome) -> Json:
        return result_values(self.variant.asking.request.schema, outcome)

    def report(self) -> tuple[Notice, bool]:
        """With whether packing clearly changes the answers."""
        subject = f"Packing {self.variant.label}" if self.variant.label else "Packing"
        trios = ([answers.get(place) for answers in self.answers.values()] for place in self._places[:CHECKED_ROWS])
        rows = [answers for trio in trios if len(answers := [it for it in trio if it is not None]) == len(trio)]
        if not self._readers:
            return Notice(f"{subject} was not checked against single rows, since free text is not compared."), False
        if len(rows) < _FEWEST_ROWS and self._was_asked:
            return Notice(f"{subject} could not be checked: too few rows were answered both ways.", True), False
        if len(rows) < _FEWEST_ROWS:
            why = (
                "a check would cost too much of the saving or the budget"
                if self.rows_left
                else "no row was left to send"
            )
            source = self.variant.prompts.source
            later = " A run on all the rows may pay for one, on top of this rate." * (len(source) < source.full_length)
            return Notice(
                f"{subject} was not checked against single rows, since {why}.{later}", bool(self.rows_left)
            ), False
        found = agreements(self._readers, rows)
        is_changed = found[0].is_changed
        words = [f"{subject} changes the answers." if is_changed else f"{subject} was checked on random rows."]
        words += map(str, found[:_FIELDS_SHOWN])
        if others := found[_FIELDS_SHOWN:]:
            words.append(f"For {plural(len(others), 'other field')}, at least {min(it.packed for it in others)} agree.")
        if self._free_text:
            words.append(f"Free text is not compared: {listed(self._free_text)}.")
        return Notice(" ".join(words), is_changed), is_changed

    def packs_of(self, size: int) -> RowVariant:
        return self._way(f"packs of {size}")

    def _way(self, name: str) -> RowVariant:
        variant = self.variant
        answers = AnswerStore(
            variant.asking.request, self._warn, "check", variant.answers.key, name, keeps_invalid=True
        )
        way = RowVariant(variant.asking, variant.prompts, answers, values=variant.values)
        way.engine = variant.engine
        return way

    def _tasks(self, way: RowVariant, places: list[int]) -> list[RowTask]:
        return [RowTask(way, prompt := way.prompts.at(place), prompt.key) for place in places]

    def _in_whole_packs(self, rows: int) -> int:
        return math.ceil(rows / self._size) * self._size

    def _affordable_rows(self) -> int:
        """Counted in tokens sent, so that the answer is the same for a model with no price."""
        left, request = self.rows_left, self.variant.asking.request
        if not (left and self._places and self._size > 1):
            return 0
        sample = [it for it, _ in sample_of(self.variant.prompts, sorted(self._places[:_FEWEST_ROWS]), request)]
        if not sample:
            return 0
        estimate = Estimate(sample[0])
        shared, own = estimate.shared_tokens, sum(map(estimate.own_tokens, sample)) / len(sample)
        allowed = SHARE_OF_SAVING * shared * (left - math.ceil(left / self._size))
        if (budget := self.variant.asking.budget_usd) is not None and (usd := estimate.input_usd(1)):
            allowed = min(
                allowed, _SHARE_OF_BUDGET * budget * (shared + own) / (estimate.rest_usd(_ANSWER_TOKENS) + own * usd)
            )
        for rows in range(min(CHECKED_ROWS, len(self._places)), _FEWEST_ROWS - 1, -1):
            packed = min(self._in_whole_packs(rows), len(self._places))
            if 2 * rows * (shared + own) + packed * (own + shared / self._size) <= allowed:
                return rows
        return 0
