"""What can go wrong, as the engine reports it (`Failure`) and as callers catch it (`AgentError`)."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

Cause = Literal[
    "api",
    "approval",
    "credentials",
    "endpoint",
    "forbidden",
    "input",
    "limit",
    "long_wait",
    "model",
    "output",
    "overloaded",
    "process",
    "quota",
    "rate_limit",
    "refusal",
    "replay",
    "service",
    "startup",
    "stopped",
]


class BadInput(ValueError):
    """A bad option, schema or prompt, found before anything is spent. The magic shows it as a `UsageError`."""


class AgentError(Exception):
    """A run did not finish. `run` holds the partial run, and `frame` a map's rows so far or a table's valid rows.

    A comparison that ended early is in `comparison`, and an improvement in `improvement`.
    """

    run: Any = None
    frame: Any = None
    comparison: Any = None
    improvement: Any = None

    def _render_traceback_(self) -> list[str]:
        return [f"{type(self).__name__}: {self}"]


class ApprovalError(AgentError):
    """A tool call needed approval, and nobody could give it."""


class CredentialsError(AgentError):
    """The credentials are missing or were rejected."""


class LimitError(AgentError):
    """A budget, the turn limit, or a limit of the model or the account was reached."""


class ReplayError(AgentError):
    """A record is missing, or no longer matches the notebook."""


class StoppedError(AgentError):
    """The user stopped the run."""


_CLASSES: dict[Cause, type[AgentError]] = {
    "approval": ApprovalError,
    "credentials": CredentialsError,
    "forbidden": CredentialsError,
    "limit": LimitError,
    "long_wait": LimitError,
    "quota": LimitError,
    "replay": ReplayError,
    "stopped": StoppedError,
}


@dataclass
class Failure(Exception):
    """Why a run ended early. The message says what happened and what to do."""

    cause: Cause
    message: str
    frame: Any = field(default=None, compare=False)  # what could be saved of a table
    retry_after: float | None = field(default=None, compare=False)  # seconds, where a rate limit names them

    def to_error(self) -> AgentError:
        error = _CLASSES.get(self.cause, AgentError)(self.message)
        error.frame = self.frame
        return error

    def __reduce__(self) -> tuple[Any, ...]:
        return Failure, (self.cause, self.message, None, self.retry_after)


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence, with a leading space, that names the closest choice; empty where none is close."""
    by_folded = {choice.casefold(): choice for choice in choices}
    close = difflib.get_close_matches(word.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[close[0]]!r}?" if close else ""
