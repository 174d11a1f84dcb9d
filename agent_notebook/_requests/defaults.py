"""What a call falls back on. The magics and `Agent` both go through this, so they cannot differ."""

from __future__ import annotations

import os
from dataclasses import dataclass, field

from .._core.transcript import Json
from .settings import CACHE_MODES, one_of

CONFIRM_USD = 5.0


@dataclass(frozen=True)
class Defaults:
    """For `_agent` they come from `%config`. Any other agent has these."""

    options: Json = field(default_factory=dict)
    confirm_usd: float | None = CONFIRM_USD
    backend: str = "pandas"  # the kind of frame that a map over a list returns


def default_cache() -> str:
    return one_of(os.environ.get("AGENT_NOTEBOOK_CACHE") or "auto", CACHE_MODES, "AGENT_NOTEBOOK_CACHE")
