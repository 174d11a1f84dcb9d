"""What is asked, what the model replies, and what comes of it. Turns and rows use the same three."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from .._core.errors import BadInput
from .._core.limits import RESULT_CHARS, cut
from .._core.tools.python import PYTHON
from .._core.transcript import Context, Data, Image
from .._output.render.safe import encodable
from .settings import Settings, read_code_seconds

if TYPE_CHECKING:
    from .._values.tables.computed import ComputedTable
    from .._values.tables.row_context import Row
    from .._values.tables.schema import Schema
    from .cell_reader import CellReader


@dataclass(frozen=True)
class Request:
    prompt: str
    settings: Settings
    schema: Schema | None = None
    context: Context | None = None
    correction: Correction | None = None
    cells: CellReader | None = None
    pieces: tuple[str | Image, ...] = ()  # of a row with images or PDFs: what is sent, in order, in place of `prompt`
    shared_chars: int = 0  # how much of the start of its text a row has in common with all the others
    needs_text: bool = False  # with no schema, a reply without words is a failure
    rows: Callable[[], list[Row]] | None = None  # those that have this prompt, where a validator may read them
    row_count: int = 1  # of a job's rows that it answers: several for a pack, and none for a check
    more_answer_tokens: int = 0  # a guess at what a pack's reply has beyond one row's
    code_seconds: float | None = field(default_factory=read_code_seconds)

    def __post_init__(self) -> None:
        if self.schema is None or self.schema.for_one_row:
            return
        if PYTHON.spec in self.settings.setup().tools:
            object.__setattr__(self, "schema", self.schema.with_python())
        elif kind := self.schema.object_class:
            fix = "Pass namespace=globals()." if self.settings.namespace is None else "Add python to the tools."
            raise BadInput(f"A {kind.__name__} has to be computed, and this run has no python tool. {fix}")


@dataclass(frozen=True)
class Reply:
    """The model's answer as it came. Plain data, since it may come from a record or another machine."""

    text: str = ""
    structured: Any = None
    raw_structured: str = ""  # its JSON as the model wrote it, where that is known
    saw_secrets: bool = False
    requests: int = 1  # that the model answered on the way


@dataclass(frozen=True)
class Correction:
    """An answer that failed validation, and what is wrong with it."""

    answer: Any
    problems: tuple[str, ...]

    def message(self, *, quoting: bool) -> str:
        """With `quoting`, for a model that does not remember its answer."""
        quote = f" It was:\n{cut(json.dumps(self.answer, ensure_ascii=False), RESULT_CHARS)}" if quoting else ""
        listed = "".join(f"- {problem}\n" for problem in self.problems)
        words = (
            f"Your structured answer was refused.{quote}\nWhat is wrong:\n{listed}Give the whole answer again, mended."
        )
        as_text = re.sub(r"(?i)<(?=\s*/?\s*system-reminder)", "&lt;", encodable(words))
        return f"<system-reminder>\n{as_text}\n</system-reminder>"


@dataclass(frozen=True)
class Outcome:
    """A validated answer: as the user's own type, and as plain values. With no schema, both are the text."""

    own: Any
    plain: Any
    shown: Data | None = None  # of an answer that was handed over, which has no `plain`
    computed: ComputedTable | None = None  # a table that was handed over, in place of `own`

    @cached_property
    def value(self) -> Any:
        """A computed table becomes rows only if somebody asks for them, since it may have millions."""
        return self.computed.rows() if self.computed else self.own

    @property
    def frame_source(self) -> Any:
        """Like `value`, for making a frame: a computed table's columns, until there are rows that may be edited."""
        return self.computed if self.computed and "value" not in vars(self) else self.value
