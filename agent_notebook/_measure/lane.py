"""One repeat of one variant: its prompts, and its records.

The first repeat has a map's records, so that either can replay what the other asked. An invalid answer is recorded
too, apart from those. Otherwise each re-run would give the variant another try, and its score could only rise.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from .._claude.direct.models import MAX_OUTPUT
from .._core.errors import Failure
from .._core.transcript import Transcript
from .._records.row_log import Recorded, RecordedRow, RowFacts
from .._requests.execute import validate
from .._requests.request import Outcome
from .._rows.asking import Asking
from .._rows.prompts import Prompts
from .._rows.row_records import RowRecords, left_by_refresh, reply_of


@dataclass(frozen=True, eq=False)
class Contender:
    """What the repeats of a variant share."""

    number: int
    asking: Asking
    prompts: Prompts

    @cached_property
    def rows_at(self) -> list[list[int]]:
        """By place, once the prompts have been scanned."""
        rows: list[list[int]] = [[] for _ in self.prompts.places]
        for row, place in enumerate(self.prompts.place_of_row):
            rows[place].append(row)
        return rows


@dataclass
class Replay:
    """What the lanes find as they go through their records."""

    read: dict[str, Recorded] = field(default_factory=dict)  # variants on one model share their files
    unfit: int = 0
    old_rows: int = 0

    def recorded(self, records: RowRecords) -> Recorded:
        if records.key not in self.read:
            self.read[records.key] = records.read()
        return self.read[records.key]

    @property
    def damaged(self) -> int:
        return self.unfit + sum(recorded.damaged for recorded in self.read.values())


class Lane:
    """`apart` is as for `RowRecords`."""

    def __init__(self, contender: Contender, repeat: int, job: Transcript, *apart: Any) -> None:
        self.contender, self.repeat = contender, repeat
        self.request = request = contender.asking.request
        apart = (*apart, f"repeat {repeat + 1}") if repeat else apart
        limits = request.settings.sdk.get("max_turns"), request.settings.environ.get(MAX_OUTPUT)
        self.records = RowRecords(request, job, *apart)
        self._invalid = RowRecords(request, job, *apart, "invalid", *limits)
        self._was_invalid: set[str] = set()
        self.unrecorded: dict[str, RecordedRow] = {}
        self.to_ask: list[int] = []

    def replay(self, replay: Replay) -> Iterator[tuple[int, Outcome | str, RowFacts]]:
        """Each place that has a record, with its answer or the reason that it had none. It fills `to_ask`."""
        prompts, mode = self.contender.prompts, self.request.settings.cache
        recorded = replay.recorded(self.records)
        invalid = {key: row for key, row in self._invalid.read(even_to_refresh=True).rows.items() if row.answer}
        self._was_invalid = set(invalid)
        old = left_by_refresh(recorded, recorded.rows.keys() & prompts.places.keys()) - invalid.keys()
        replay.old_rows += sum(prompts.copies[prompts.places[key]] for key in old)
        for key, place in prompts.places.items():
            if key in invalid and mode != "refresh" and not self._valid(invalid[key].answer["answer"]):
                yield place, invalid[key].answer["error"], invalid[key].facts
            elif key not in recorded.rows or (key in old and mode == "update"):
                self.to_ask.append(place)
            elif outcome := self._valid(recorded.rows[key].answer):
                yield place, outcome, recorded.rows[key].facts
            else:
                replay.unfit += 1
                self.to_ask.append(place)
        self.records.to_ask = len(self.to_ask)

    def needs_note(self, key: str, *, is_valid: bool) -> bool:
        return not is_valid or key in self._was_invalid

    def note(self, key: str, row: Transcript, refused: Any) -> None:
        """Record that an answer was invalid, or is so no longer. `refused` lets a mended validator take it back."""
        failure = row.summary.failure
        self._invalid.save(key, row, {"error": failure.message, "answer": refused} if failure else None)

    def _valid(self, answer: Any) -> Outcome | None:
        try:
            return None if answer is None else validate(self.request, reply_of(answer))
        except Failure:
            return None
