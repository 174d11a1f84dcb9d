"""From an answer to its cells on the sheet, with their scores."""

from __future__ import annotations

import threading
from typing import NamedTuple

from .._records.row_log import RowFacts
from .._requests.request import Outcome
from .._rows.results import result_columns, result_values
from .._values.tables.schema import Schema
from .design import Design
from .judge import Judge, Judging
from .scorers import ScoreFunction
from .sheet import ANSWERED, INVALID, Cells, Sheet


class Marked(NamedTuple):
    done: int  # cells; the others wait for the judge
    judgings: list[Judging]


class Marker:
    """Unless it `is_quick`, it runs the user's code or reads the frame, and is not for the shared loop."""

    def __init__(
        self,
        design: Design,
        sheet: Sheet,
        schemas: list[Schema | None],
        function: ScoreFunction | None,
        judge: Judge | None,
    ) -> None:
        self._design, self._sheet, self._schemas, self._function, self.judge = design, sheet, schemas, function, judge
        self.is_quick = function is None and judge is None
        self._judging = threading.Lock()

    def mark(self, cells: Cells, answer: Outcome | str, facts: RowFacts) -> Marked:
        """`answer` is the reason, if it was invalid."""
        design, sheet, (variant, repeat, rows) = self._design, self._sheet, cells
        if isinstance(answer, str):
            sheet.put(cells, INVALID, facts, error=answer)
            return Marked(len(rows), [])
        given = result_values(schema := self._schemas[variant], answer)
        values = {name: given.get(name) for name in result_columns(schema)}
        sheet.put(cells, ANSWERED, facts, answer=values, key=(key := design.key(values)))
        if self.judge:
            with self._judging:
                states = [self.judge.submit((variant, repeat, row), design.whole(values), sheet) for row in rows]
            return Marked(states.count(True), [state for state in states if isinstance(state, Judging)])
        for row in rows:
            if design.truth and design.truth.is_known[row]:
                sheet.put_score((variant, repeat, row), design.truth.score(row, key))
            elif self._function:
                sheet.put_score((variant, repeat, row), self._function.score(row, answer.own))
        return Marked(len(rows), [])

    def mark_judged(self, judging: Judging, verdict: Outcome | str, facts: RowFacts) -> None:
        assert self.judge
        with self._judging:
            self.judge.settle(judging, verdict, facts, self._sheet)
