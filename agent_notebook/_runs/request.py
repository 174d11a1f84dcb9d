"""What is asked, what the model replies, and what comes of it. Turns and rows use the same three."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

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
    needs_text: bool = False  # with no schema, a reply without words is a failure
    code_seconds: float | None = field(default_factory=read_code_seconds)


@dataclass(frozen=True)
class Reply:
    """The model's answer as it came. Plain data, since it may come from a record or another machine."""

    text: str = ""
    structured: Any = None
    raw_structured: str = ""  # its JSON as the model wrote it, where that is known
    saw_secrets: bool = False


@dataclass(frozen=True)
class Outcome:
    """A validated answer: as the user's own type, and as plain values. With no schema, both are the text."""

    value: Any
    plain: Any
