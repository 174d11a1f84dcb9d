"""What a comparison found, as a sentence that says no more than the data does."""

from __future__ import annotations

from .._core.limits import plural
from .._core.standings import Standing
from .statistics import ALPHA, Groups, Scores, rows_needed


def scored_verdict(
    ranked: list[Standing], scores: list[Scores], groups: Groups, *, as_percent: bool, is_running: bool
) -> str:
    leader, rows = ranked[0], plural(ranked[0].n, "row")
    if len(ranked) == 1:
        score = f"{leader.score:.0%}" if as_percent else f"{leader.score:.3g}"
        return f"{leader.label} scores {score} on {rows}{' so far' if is_running else ''}."
    second = ranked[1]
    if tied := [variant.label for variant in ranked[1:] if variant.diff == 0]:
        return f"{_listed([leader.label, *tied])} are level on {rows}{' so far' if is_running else ''}."
    if is_running:  # a test that is read again and again finds a winner by chance
        return f"{leader.label} is ahead so far, on {rows}."
    close = [place for place, variant in enumerate(ranked) if place and variant.p >= ALPHA]
    rival = ranked[close[0]] if close else second
    lead = f"{leader.label} leads{f' {rival.label}' if len(ranked) > 2 else ''} by {_gap(-rival.diff, as_percent)}"
    if not close:
        if len(ranked) > 2:
            lead = f"{leader.label} leads the other {len(ranked) - 1} by {_gap(-second.diff, as_percent)} or more"
        return f"{lead}; {rows} are enough to tell ({max(ranked[1:], key=lambda it: it.p).p_text})."
    needed = rows_needed(scores[0], scores[close[0]], groups, len(ranked) - 1)
    return f"{lead}, but {rows} cannot tell them apart; about {needed:,} could."


def unscored_verdict(variants: int, repeats: int, agreeing: int, rows: int) -> str:
    if variants == 1 and repeats == 1:
        return "Nothing was scored, and there is one variant."
    who = "The variants" if repeats == 1 else "The repeats" if variants == 1 else "All variants and repeats"
    if rows == 1:
        return f"{who} {'agree' if agreeing else 'differ'}. Nothing was scored."
    return f"{who} agree on {agreeing:,} of {plural(rows, 'row')} ({agreeing / rows:.0%}). Nothing was scored."


def _gap(gap: float, as_percent: bool) -> str:
    if not as_percent:
        return f"{gap:.3g}"
    points = f"{gap * 100:.2g}" if gap < 0.1 else f"{gap * 100:.0f}"
    return f"{points} point{'' if points == '1' else 's'}"


def _listed(names: list[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}"
