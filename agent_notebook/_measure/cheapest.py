"""The cheapest variant that is shown to be nearly as good as the leader. That no gap was found does not show it."""

from __future__ import annotations

import math
from numbers import Real

from .._core.errors import BadInput
from .._core.limits import plural
from .._core.standings import Standing, Standings
from .verdict import gap_text, rows_to_tell, shortfall


def cheapest_within(standings: Standings, leader: Standing, within: float) -> tuple[Standing, str]:
    """With what kept a cheaper one out, if it is the leader."""
    if isinstance(within, bool) or not isinstance(within, Real) or not 0 <= within < math.inf:
        raise BadInput(f"within cannot be {within!r}. Give a gap in the score, such as 0.02 for two points.")
    if standings.as_percent and within > 1:
        raise BadInput(f"The score is a share, from 0 to 1. For {within:g} points, give within={within / 100:g}.")
    others = standings.variants[1:]
    cheaper = sorted((it for it in others if it.usd_per_row < leader.usd_per_row), key=lambda it: it.usd_per_row)
    if shown := [it for it in cheaper if shortfall(it, standings) <= within]:
        return shown[0], ""
    margin, kept = gap_text(within, standings), f"This is the leader, {leader.label}"
    if close := [it for it in cheaper if abs(it.diff) < within]:
        needed, it = min(
            ((rows_to_tell(it, standings, within - abs(it.diff)), it) for it in close), key=lambda it: it[0]
        )
        rows = plural(leader.n, "row")
        return leader, f"{kept}: {rows} cannot show that {it.label} is within {margin} of it; about {needed:,} could."
    if cheaper:
        it = min(cheaper, key=lambda it: abs(it.diff))
        behind = gap_text(abs(it.diff), standings)
        return leader, f"{kept}: the nearest cheaper variant, {it.label}, is {behind} behind on {plural(it.n, 'row')}."
    if others and (unpriced := [it.label for it in standings.variants if math.isnan(it.usd_per_row)]):
        return leader, f"{kept}: the price of {', '.join(unpriced)} is not known."
    return leader, ""
