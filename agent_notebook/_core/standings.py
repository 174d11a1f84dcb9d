"""How a comparison stands, as plain values for a view to draw. NaN means that a figure does not exist."""

from __future__ import annotations

from dataclasses import dataclass, field
from math import nan
from typing import Any


@dataclass(frozen=True)
class Standing:
    """One variant. The figures from `diff` on are against the leader."""

    number: int  # its place among the variants as they were given
    label: str
    prompt: str
    model: str
    n: int
    failed: int
    invalid: int
    cost_usd: float
    judge_cost_usd: float
    usd_per_row: float
    seconds: float
    consistency: float
    score: float = nan
    low: float = nan
    high: float = nan
    diff: float = nan
    diff_low: float = nan
    diff_high: float = nan
    p: float = nan
    by_field: dict[str, float] = field(default_factory=dict)  # its score for each, where several have a truth
    recall: dict[str, float] = field(default_factory=dict)  # by class

    @property
    def p_text(self) -> str:
        return "p < 0.001" if self.p < 0.001 else f"p = {self.p:.2g}"


@dataclass(frozen=True)
class Baseline:
    """What it would score to give the commonest answer for every row."""

    answer: str
    score: float
    by_field: dict[str, float]


@dataclass(frozen=True)
class Confusion:
    """`counts` has a list for each true label: the answers with each label, and last those with any other."""

    variant: str
    labels: list[str]
    counts: list[list[int]]


@dataclass(frozen=True)
class Disagreements:
    columns: list[tuple[str, str]] = field(default_factory=list)  # names and types
    rows: list[tuple[list[Any], set[int]]] = field(default_factory=list)  # the first: values, and which are wrong
    count: int = 0
    notes: list[str] = field(default_factory=list)
    lacks_thumbnails: bool = False
    variant_at: dict[int, int] = field(default_factory=dict)  # by a column's place, the number of its variant
    title: str = "Disagreements"


@dataclass(frozen=True)
class Standings:
    variants: list[Standing]  # best first
    verdict: str
    notes: list[str]
    score_name: str  # empty where nothing is scored
    as_percent: bool
    confusions: list[Confusion]
    disagreements: Disagreements
    baseline: Baseline | None = None
    lower_is_better: bool = False  # the score is an error
    pairs: int = 0  # of variants, for which the p-values are corrected
    metric: str = "Score"  # heads the score's column, such as "F1"
