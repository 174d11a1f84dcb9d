"""What a comparison's charts share. They are boxes with inline styles, since an untrusted notebook drops SVG."""

from __future__ import annotations

import math

from ..._core.standings import Standing, Standings
from .safe import escape

NONE = "–"
BASELINE = "1px dashed #808080"
_UNBROKEN_CHARS = 12
_COLOURS = (
    *("#2b7de9", "#d98200", "#1f9d55", "#a855f7", "#e5484d", "#0e9fb5"),
    *("#d6409f", "#8b8d2f", "#8d6e63", "#7a869a", "#5b5bd6", "#c9ae00"),
)


def colour(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]


def name_html(name: str, number: int | None = None) -> str:
    """After the dot of the variant with that number. A long name wraps, so that it pushes no figure out of view."""
    kind = "anb-long-name" if len(name) > _UNBROKEN_CHARS else "anb-short-name"
    if number is None:
        return f"<div class={kind}>{escape(name)}</div>"
    dot = f"position:absolute;left:0;top:.45em;width:8px;height:8px;border-radius:4px;background:{colour(number)}"
    return (
        f'<div class={kind} style="position:relative;padding-left:14px"><span style="{dot}"></span>{escape(name)}</div>'
    )


def figure(title: str, body: str) -> str:
    style = "display:inline-block;vertical-align:top;max-width:100%;margin:0 22px 12px 0"
    return f'<div style="{style}"><div class=anb-title>{title}</div>{body}</div>'


def scroller(name: str, body: str, kind: str = "") -> str:
    return f'<div class="anb-scroll {kind}" tabindex=0 role=group aria-label="{name}">{body}</div>'


def score_text(value: float, standings: Standings, percent_digits: int = 1) -> str:
    if math.isnan(value):
        return NONE
    if standings.as_percent:
        return f"{value:.{percent_digits}%}"
    # The largest score has three digits, and the others line up with it.
    largest = max((abs(it.score) for it in standings.variants if math.isfinite(it.score)), default=0) or 1
    return f"{value:,.{max(0, 2 - math.floor(math.log10(largest)))}f}"


def scale(standings: Standings) -> tuple[float, float]:
    """Round ends, with every interval and the baseline between them."""
    values = [end for it in standings.variants for end in (it.score, *ends(it))]
    values = [value for value in (*values, baseline_score(standings)) if math.isfinite(value)]
    step = 0.1 if standings.as_percent else round_up((max(values) - min(values)) / 10 or 1)
    low, high = math.floor(round(min(values) / step, 6)) * step, math.ceil(round(max(values) / step, 6)) * step
    if high > low:
        return low, high
    return (low - step, high) if low > 0 else (low, high + step)


def baseline_score(standings: Standings) -> float:
    return standings.baseline.score if standings.baseline else math.nan


def ends(variant: Standing) -> tuple[float, float]:
    return (variant.low, variant.high) if math.isfinite(variant.low + variant.high) else (variant.score, variant.score)


def round_up(value: float) -> float:
    unit = 10.0 ** math.floor(math.log10(value))
    return next(step * unit for step in (1, 2, 3, 4, 6, 8, 10) if step * unit >= value)
