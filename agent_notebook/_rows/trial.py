"""What a comparison hands to the map that runs its leader."""

from __future__ import annotations

from dataclasses import dataclass, field

from .._core.transcript import Json
from .._records.row_log import RecordedRow


@dataclass(frozen=True)
class Trial:
    held_out: tuple[str, ...] = ()  # the truth columns, which the model must not see
    # Where nothing was recorded: the leader's answers by row key, and the key of the way that they were asked for.
    answers: dict[str, RecordedRow] = field(default_factory=dict, repr=False)
    key: str = field(default="", repr=False)
    # Where several agents were compared: the options of the leader's. They may hold a credential.
    options: Json | None = field(default=None, repr=False)
    apart: tuple[str, ...] = field(default=(), repr=False)  # added to the key of its records

    def options_in_place_of(self, callers: Json) -> Json:
        """The agent that runs the map still keeps to its budget, and to replaying only."""
        assert self.options is not None
        limits: Json = {"max_budget_usd": lowest_budget(self.options, callers)}
        return self.options | limits | ({"cache": "only"} if callers.get("cache") == "only" else {})


def lowest_budget(*options: Json) -> float | None:
    budgets: list[float] = [it["max_budget_usd"] for it in options if it.get("max_budget_usd") is not None]
    return min(budgets, default=None)
