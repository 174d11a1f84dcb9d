"""What a row job is made of: variants, and a task for each request. A task carries its settings and its transport."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol

from .._core.transcript import Transcript
from .._requests.lifecycle import Lifecycle
from .._requests.request import Outcome, Reply, Request
from .answers import AnswerStore, StoredAnswer
from .asking import Asking
from .prompts import Prompt, Prompts
from .row_values import RowValues
from .scheduler import RowEngine


@dataclass(eq=False)
class RowVariant:
    """One way to ask for every row, once. The repeats of a variant share its `number`, `asking` and `prompts`."""

    asking: Asking
    prompts: Prompts
    answers: AnswerStore
    number: int = 0
    repeat: int = 0
    values: RowValues | None = None  # for validators. Their errors go to the model, so it holds no truth
    label: str = ""  # in a comparison
    has_single_twin: bool = False  # it is packed, and the comparison also asks the same of single rows
    engine: RowEngine = field(init=False)  # given when the job is run

    @cached_property
    def rows_at(self) -> list[list[int]]:
        """By place, once the prompts have been scanned."""
        rows: list[list[int]] = [[] for _ in self.prompts.places]
        for row, place in enumerate(self.prompts.place_of_row):
            rows[place].append(row)
        return rows

    def request_at(self, place: int) -> Request:
        """What all requests have in common, with the rows that an answer for this place is checked against."""
        request, values = self.asking.request, self.values
        if not (values and request.schema and request.schema.takes_row):
            return request
        return replace(request, rows=lambda: [values.at(row) for row in self.rows_at[place]])

    def request_under(self, key: str) -> Request:
        return self.request_at(self.prompts.places[key])


@dataclass(eq=False)
class RowTask:
    variant: RowVariant
    prompt: Prompt
    key: str  # of its record
    addition: str = ""  # to the row's prompt, such as the answer that a judge is to score
    last_reply: Reply | None = None  # valid or not
    carried_usd: float = 0.0  # its share of the packs that it has been in

    @property
    def text(self) -> str:
        return self.prompt.text + self.addition

    @property
    def has_media(self) -> bool:
        return self.prompt.has_media

    @property
    def row(self) -> int:
        """The first that has this prompt."""
        return self.variant.prompts.first_rows[self.prompt.place]

    def request(self) -> Request:
        """With media it reads files, and raises `Failure` if they cannot be sent."""
        request = self.variant.prompts.request_for(self.prompt, self.variant.request_at(self.prompt.place))
        if not self.addition:
            return request
        return replace(request, prompt=self.text, pieces=request.pieces and (*request.pieces, self.addition))

    async def ask(self, request: Request, lifecycle: Lifecycle[Any]) -> Reply:
        self.last_reply = await self.variant.engine.ask(request, lifecycle)
        return self.last_reply


class Collector(Protocol):
    """Where a job's answers go: into a frame, or to be scored. The first three are called off the shared loop."""

    def prepare(self) -> Iterator[None]:
        """After the rows have been scanned. It pauses where a stop may land."""

    def take_stored(self, variant: RowVariant, place: int, stored: StoredAnswer) -> None: ...

    def end_replay(self, to_ask: int) -> list[RowTask]:
        """It returns the tasks that follow from the stored answers."""

    def begin(self, task: RowTask, row: Transcript) -> None:
        """For each try."""

    async def finish(self, task: RowTask, row: Lifecycle[Outcome]) -> list[RowTask]:
        """It returns the tasks that follow from this one, or raises `Failure` to end the job."""


class Transports:
    """The engines of a job's variants, which are stopped together."""

    def __init__(self, variants: list[RowVariant]) -> None:
        self._engines = list(dict.fromkeys(variant.engine for variant in variants))
        self.can_stop_rows = all(engine.can_stop_rows for engine in self._engines)

    def withdraw(self) -> None:
        for engine in self._engines:
            engine.withdraw()

    def close(self) -> None:
        for engine in self._engines:
            engine.close()
