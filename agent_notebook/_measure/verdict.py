"""What a comparison found, in sentences that say no more than the data does."""

from __future__ import annotations

from decimal import ROUND_CEILING, Context

from .._core.limits import plural
from .._core.standings import Standing, Standings
from .statistics import ALPHA, rows_needed

_MUCH_CHEAPER = 2  # times
_LEVEL = 0.1  # a larger gap is not level, although the rows are too few to show it


def partial_words(rows: int, all_rows: int) -> str:
    return f"This is a partial result, on {rows:,} random of {plural(all_rows, 'row')}. "


def scored_verdict(standings: Standings, baseline_p: float, part: str, *, is_running: bool) -> str:
    leader, baseline = standings.variants[0], standings.baseline
    lead, cheaper = _lead(standings, is_running=is_running), "" if is_running else _cheaper(standings)
    if baseline is None:
        return f"{part}{lead}{cheaper}"
    fixed = f"the baseline of always answering {baseline.answer} ({score_text(baseline.score, standings)})"
    if leader.score >= baseline.score if standings.lower_is_better else leader.score <= baseline.score:
        who = "No variant beats" if len(standings.variants) > 1 else f"{leader.label} does not beat"
        return f"{who} {fixed}{' so far' if is_running else ''}. {part}{lead}{cheaper}"
    doubt = f" These rows cannot tell {leader.label} from {fixed}." if baseline_p >= ALPHA and not is_running else ""
    return f"{part}{lead}{doubt}{cheaper}"


def shortfall(variant: Standing, standings: Standings) -> float:
    """The most by which it may be worse than the leader."""
    return variant.diff_high if standings.lower_is_better else -variant.diff_low


def rows_to_tell(variant: Standing, standings: Standings, gap: float) -> int:
    return rows_needed(variant.n, gap, (variant.diff_high - variant.diff_low) / 2, standings.pairs)


def gap_text(gap: float, standings: Standings) -> str:
    if not standings.as_percent:
        return f"{gap:.3g}"
    points = f"{gap * 100:.2g}" if gap < 0.095 else f"{gap * 100:.0f}"
    return f"{points} point{'' if points == '1' else 's'}"


def _lead(standings: Standings, *, is_running: bool) -> str:
    leader, *others = standings.variants
    rows, so_far = plural(leader.n, "row"), " so far" if is_running else ""
    if not others:
        verb = "is off by a mean of" if standings.lower_is_better else "scores"
        return f"{leader.label} {verb} {score_text(leader.score, standings)} on {rows}{so_far}."
    if tied := [variant.label for variant in others if variant.diff == 0]:
        return f"{_listed([leader.label, *tied])} are level on {rows}{so_far}."
    if is_running:  # a test that is read again and again finds a winner by chance
        return f"{leader.label} is ahead so far, on {rows}."
    close = [variant for variant in others if variant.p >= ALPHA]
    rival = (close or others)[0]
    gap = gap_text(abs(rival.diff), standings)
    lead = f"{leader.label} leads{f' {rival.label}' if len(others) > 1 else ''} by {gap}"
    if not close:
        lead = f"{leader.label} leads the other {len(others)} by {gap} or more" if len(others) > 1 else lead
        return f"{lead}; {rows} are enough to tell ({max(others, key=lambda it: it.p).p_text})."
    needed = rows_to_tell(rival, standings, abs(rival.diff))
    return f"{lead}, but {rows} cannot tell them apart; about {needed:,} could."


def _cheaper(standings: Standings) -> str:
    leader, *others = standings.variants
    near = _LEVEL if standings.as_percent else _LEVEL * abs(leader.score)
    level = [it for it in others if it.p >= ALPHA and abs(it.diff) <= near]
    cheap = [it for it in level if it.usd_per_row * _MUCH_CHEAPER <= leader.usd_per_row > 0]
    if not cheap:
        return ""
    it = min(cheap, key=lambda it: it.usd_per_row)
    cost = f"costs 1/{round(leader.usd_per_row / it.usd_per_row):,} as much" if it.usd_per_row else "costs nothing"
    most = float(Context(2, ROUND_CEILING).create_decimal(shortfall(it, standings)))  # a bound is not rounded down
    return f" {it.label} {cost}" + (f", and is at most {gap_text(most, standings)} behind." if most > 0 else ".")


def unscored_verdict(variants: int, repeats: int, agreeing: int, rows: int) -> str:
    if variants == 1 and repeats == 1:
        return "Nothing was scored, and there is one variant."
    who = "The variants" if repeats == 1 else "The repeats" if variants == 1 else "All variants and repeats"
    if rows == 1:
        return f"{who} {'agree' if agreeing else 'differ'}. Nothing was scored."
    return f"{who} agree on {agreeing:,} of {plural(rows, 'row')} ({agreeing / rows:.0%}). Nothing was scored."


def score_text(score: float, standings: Standings) -> str:
    return f"{score:.0%}" if standings.as_percent else f"{score:.3g}"


def _listed(names: list[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}"
