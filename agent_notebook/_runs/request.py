"""What is asked, what the model replies, and what comes of it. Turns and rows use the same three."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from .._limits import RESULT_CHARS, cut
from .._render.safe import encodable
from .._settings import Settings, read_code_seconds
from .._transcript import Context

if TYPE_CHECKING:
    from .._tables.schema import Schema


@dataclass(frozen=True)
class Request:
    prompt: str
    settings: Settings
    schema: Schema | None = None
    context: Context | None = None
    correction: Correction | None = None
    needs_text: bool = False  # with no schema, a reply without words is a failure
    code_seconds: float | None = field(default_factory=read_code_seconds)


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

    value: Any
    plain: Any
