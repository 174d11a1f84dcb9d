"""What the held-out rows say of a new prompt."""

from __future__ import annotations

import math

from ..._core.limits import plural
from ..._core.search_state import SearchState
from ..._core.standings import Standings
from ..._output.render.parts import dollars
from ..statistics import ALPHA
from ..verdict import gap_text, rows_to_tell, score_text

ORIGINAL, IMPROVED = "original", "improved"


def is_ahead(standings: Standings) -> bool:
    return standings.variants[0].prompt == IMPROVED and abs(standings.variants[1].diff) > 0


def verdict_of(state: SearchState, standings: Standings | None) -> str:
    """`standings` is None if the held-out rows were not all asked."""
    tried = plural(max(len(state.rounds) - 1, 0), "round")
    if standings is None or not standings.variants[0].n:
        best = "the original" if state.best == state.original else "not yet tested on held-out rows"
        return f"Ended early, after {tried}. The best prompt so far is {best}."
    by_name = {it.prompt: it for it in standings.variants}
    old, rows = by_name[ORIGINAL], plural(standings.variants[0].n, "held-out row")
    if IMPROVED not in by_name:
        why = f"no better prompt was found in {tried}" if state.rounds[1:] else "the training rows show no mistake"
        return f"No gain: {why}. The original is kept, and scores {score_text(old.score, standings)} on {rows}."
    scores = f"{score_text(by_name[IMPROVED].score, standings)} against {score_text(old.score, standings)}"
    second = standings.variants[1]
    if not is_ahead(standings):
        return f"No gain: on {rows}, the new prompt scores {scores}. The original is kept."
    gap = gap_text(abs(second.diff), standings)
    if second.p < ALPHA:
        return f"The new prompt is better by {gap} on {rows}: {scores} ({second.p_text})."
    needed = rows_to_tell(second, standings, abs(second.diff))
    return (
        f"No gain is shown: the new prompt scores {scores}, but {rows} cannot tell them apart; about {needed:,} could."
    )


def cost_of(standings: Standings) -> str:
    costs = {it.prompt: it.usd_per_row * 1000 for it in standings.variants}
    if IMPROVED not in costs or any(map(math.isnan, costs.values())):
        return ""
    return (
        f"For 1,000 rows the new prompt costs {dollars(costs[IMPROVED])}, and the original {dollars(costs[ORIGINAL])}."
    )
