"""How the search for a better prompt stands, as plain values for a view to draw."""

from __future__ import annotations

from dataclasses import dataclass
from math import nan
from typing import Literal


@dataclass(frozen=True)
class Round:
    """One prompt that was tried. Round 0 is the original."""

    number: int
    prompt: str
    outcome: Literal["original", "kept", "no better", "dropped"]
    score: float = nan  # on the training rows
    reason: str = ""  # why it was dropped


@dataclass(frozen=True)
class SearchState:
    original: str
    best: str  # so far, on the training rows
    most_rounds: int
    training_rows: int
    held_out_rows: int
    rounds: tuple[Round, ...] = ()
    metric: str = "Score"
    as_percent: bool = True
    lower_is_better: bool = False
    is_testing: bool = False  # the search is over, and the held-out rows are being asked
    # These are set at the end.
    verdict: str = ""
    cost: str = ""  # of the two prompts, for 1,000 rows
    chosen: str = ""  # the prompt to use
    cells: tuple[str, ...] = ()  # that map it over the frame; only a magic knows the names that they need
