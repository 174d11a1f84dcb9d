"""A comparison's leaderboard and charts. They are boxes with inline styles, since an untrusted notebook drops SVG."""

from __future__ import annotations

import math

from ..._core.standings import Confusion, Standing, Standings
from .parts import dollars, seconds
from .safe import attribute, escape

_COLOURS = (
    "#2b7de9",
    "#d98200",
    "#1f9d55",
    "#a855f7",
    "#e5484d",
    "#0e9fb5",
    "#d6409f",
    "#8b8d2f",
    "#8d6e63",
    "#7a869a",
)
_LINE = "1px solid rgba(128,128,128,.4)"
_TRACK_PX, _PLOT_WIDTH_PX, _PLOT_HEIGHT_PX = 170, 290, 150
_NONE = "–"


def leaderboard_rows(standings: Standings) -> list[list[str]]:
    """As text, with the headings first. A column that would be empty is left out."""
    variants = standings.variants
    columns = {
        "Score": [_score(it.score, standings) for it in variants],
        "95% interval": [_range(it, standings) for it in variants],
        "Against best": [_gap(it, standings) for it in variants],
        "Consistent": [_NONE if math.isnan(it.consistency) else f"{it.consistency:.0%}" for it in variants],
        "Invalid": [f"{it.invalid:,}" if it.invalid else _NONE for it in variants],
        "Failed": [f"{it.failed:,}" if it.failed else _NONE for it in variants],
        "Cost": [_NONE if math.isnan(it.cost_usd) else dollars(it.cost_usd) for it in variants],
        "Mean time": [_NONE if math.isnan(it.seconds) else seconds(it.seconds) for it in variants],
    }
    kept = {"Prompt": [it.prompt for it in variants], "Model": [it.model for it in variants]}
    kept |= {name: cells for name, cells in columns.items() if set(cells) != {_NONE}}
    return [list(kept), *map(list, zip(*kept.values(), strict=True))]


def leaderboard_html(standings: Standings) -> str:
    names, *rows = leaderboard_rows(standings)
    drawn = names.index("95% interval") if "95% interval" in names else None
    head = "".join(f"<th scope=col{_alignment(place, drawn)}>{name}</th>" for place, name in enumerate(names))
    body = ""
    for variant, row in zip(standings.variants, rows, strict=True):
        cells = list(map(escape, row))
        cells[0] = f"{_dot(variant.number)} {cells[0]}"
        if drawn:
            cells[drawn - 1] = f"<b>{cells[drawn - 1]}</b>"
            cells[drawn] = f"{_interval_html(variant, standings)} <small>{cells[drawn]}</small>"
        body += f"<tr>{''.join(f'<td{_alignment(place, drawn)}>{cell}</td>' for place, cell in enumerate(cells))}</tr>"
    return (
        '<div class="anb-scroll anb-board" tabindex=0 role=group aria-label="Leaderboard">'
        f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>"
    )


def cost_plot_html(standings: Standings) -> str:
    variants = [it for it in standings.variants if not math.isnan(it.score + it.usd_per_row)]
    dearest = max((it.usd_per_row for it in variants), default=0)
    if len(variants) < 2 or not dearest:
        return ""
    (low, high), right = _scale(standings), _round_up(dearest * 1100)
    marks = ""
    for it in reversed(variants):
        left = it.usd_per_row * 1000 / right * _PLOT_WIDTH_PX
        middle, bottom, top = ((high - y) / (high - low) * _PLOT_HEIGHT_PX for y in (it.score, *_ends(it)))
        title = f"{it.label}: {_score(it.score, standings)}, {dollars(it.usd_per_row * 1000)} for 1,000 rows"
        marks += _box(left - 1, top, 2, bottom - top, f"background:{_colour(it.number)};opacity:.45")
        marks += _box(left - 5, middle - 5, 10, 10, f"background:{_colour(it.number)};border-radius:5px", title)
    for y, value in ((0, high), (_PLOT_HEIGHT_PX, low)):
        marks += _tick(-46, y - 8, "right", _score(value, standings, digits=0))
    for share in (0, 0.5, 1):
        marks += _tick(share * _PLOT_WIDTH_PX - 20, _PLOT_HEIGHT_PX + 3, "center", _price(share * right))
    size = f"width:{_PLOT_WIDTH_PX}px;height:{_PLOT_HEIGHT_PX}px;margin:12px 22px 24px 44px"
    frame = f"position:relative;{size};border-left:{_LINE};border-bottom:{_LINE}"
    plot = f'<div role=img aria-label="The scores and costs of the leaderboard" style="{frame}">{marks}</div>'
    return _figure("Score against cost <small>for 1,000 rows</small>", plot, "float:left")


def confusion_html(confusion: Confusion, variant: Standing, *, with_other: bool) -> str:
    answers = [*confusion.labels, "other"] if with_other else confusion.labels
    head = "".join(f"<th scope=col class=anb-number>{escape(label)}</th>" for label in answers)
    body = ""
    for true, (label, counts) in enumerate(zip(confusion.labels, confusion.counts, strict=True)):
        body += f"<tr><th scope=row>{escape(label)}</th>"
        for given, count in enumerate(counts[: len(answers)]):
            tint = "31,157,85" if given == true else "229,72,77"
            strength = 0.08 + 0.36 * count / sum(counts) if count else 0
            body += f'<td class=anb-number style="background:rgba({tint},{strength:.2f})">{count:,}</td>'
        body += "</tr>"
    corner = "<th scope=col><small>truth ↓ answer →</small></th>"
    table = f"<table class=anb-confusion><thead><tr>{corner}{head}</tr></thead><tbody>{body}</tbody></table>"
    return _figure(f"{_dot(variant.number)} {escape(confusion.variant)}", table)


def title_html(number: int, label: str) -> str:
    return f"<div class=anb-title>{_dot(number)} {escape(label)}</div>"


def _figure(title: str, body: str, layout: str = "display:inline-block;vertical-align:top") -> str:
    style = f"{layout};margin:0 22px 12px 0"
    return f'<div style="{style}"><div class=anb-title>{title}</div>{body}</div>'


def _interval_html(variant: Standing, standings: Standings) -> str:
    low, high = _scale(standings)
    middle, left, right = ((x - low) / (high - low) * _TRACK_PX for x in (variant.score, *_ends(variant)))
    fill = f"background:{_colour(variant.number)};border-radius:5px"
    marks = _box(0, 5, _TRACK_PX, 1, "background:rgba(128,128,128,.3)")
    marks += _box(left, 3, right - left, 5, f"{fill};opacity:.45") + _box(middle - 5, 0.5, 10, 10, fill)
    style = f"display:inline-block;position:relative;width:{_TRACK_PX}px;height:10px;margin-right:8px"
    return f'<span aria-hidden=true style="{style}">{marks}</span>'


def _scale(standings: Standings) -> tuple[float, float]:
    """Round ends, with every interval between them."""
    ends = [end for it in standings.variants if not math.isnan(it.score) for end in _ends(it)]
    step = 0.1 if standings.as_percent else _round_up((max(ends) - min(ends)) / 10 or 1)
    low, high = math.floor(min(ends) / step) * step, math.ceil(round(max(ends) / step, 6)) * step
    return (low, high) if high > low else (low - step, high + step)


def _ends(variant: Standing) -> tuple[float, float]:
    return (variant.score, variant.score) if math.isnan(variant.low) else (variant.low, variant.high)


def _round_up(value: float) -> float:
    unit = 10.0 ** math.floor(math.log10(value))
    return next(step * unit for step in (1, 2, 3, 4, 6, 8, 10) if step * unit >= value)


def _price(amount: float) -> str:
    return f"${amount:,.0f}" if amount.is_integer() else f"${amount:.2f}" if amount >= 0.1 else f"${amount:.2g}"


def _box(left: float, top: float, width: float, height: float, look: str, title: str = "") -> str:
    place = f"left:{left:.0f}px;top:{top:.0f}px;width:{width:.0f}px;height:{height:.0f}px"
    named = f' title="{attribute(title)}"' if title else ""
    return f'<span style="position:absolute;{place};{look}"{named}></span>'


def _tick(left: float, top: float, align: str, text: str) -> str:
    place = f"position:absolute;left:{left:.0f}px;top:{top:.0f}px;width:40px;white-space:nowrap;text-align:{align}"
    return f'<small style="{place}">{text}</small>'


def _dot(number: int) -> str:
    look = f"display:inline-block;width:8px;height:8px;margin-right:2px;border-radius:4px;background:{_colour(number)}"
    return f'<span style="{look}"></span>'


def _colour(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]


def _alignment(place: int, drawn: int | None) -> str:
    return "" if place < 2 or place == drawn else " class=anb-number"


def _score(value: float, standings: Standings, digits: int = 1) -> str:
    if math.isnan(value):
        return _NONE
    return f"{value:.{digits}%}" if standings.as_percent else f"{value:,.4g}"


def _range(variant: Standing, standings: Standings) -> str:
    if math.isnan(variant.low):
        return _NONE
    return f"{_score(variant.low, standings, 0)} to {_score(variant.high, standings, 0)}"


def _gap(variant: Standing, standings: Standings) -> str:
    if math.isnan(variant.p):
        return _NONE
    gap = f"{variant.diff * 100:.1f}" if standings.as_percent else f"{variant.diff:,.3g}"
    return f"{gap.replace('-', '−')}, {variant.p_text}"
