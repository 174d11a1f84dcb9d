"""Each variant's score against its cost, as named points."""

from __future__ import annotations

import math
from itertools import chain, count
from typing import NamedTuple

from ..._core.standings import Standing, Standings
from .compare_marks import BASELINE, baseline_score, colour, ends, figure, round_up, scale, score_text, scroller
from .parts import dollars
from .safe import attribute, escape, visible

_AXIS = "1px solid rgba(128,128,128,.4)"
_WIDTH, _LEAST_HEIGHT, _LABEL_HEIGHT = 290, 150, 14
_LABEL_CHARS = 24
_GAP = 9  # from the middle of a point to its label
# Where a label may go, across and down from its point, nearest first.
_OFFSETS = sorted(
    ((across, down) for across in range(_GAP, 90, 10) for down in range(-84, 85, 7)), key=lambda it: math.hypot(*it)
)


class _Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float

    def overlaps(self, other: _Box) -> bool:
        return (
            self.left < other.left + other.width
            and other.left < self.left + self.width
            and self.top < other.top + other.height
            and other.top < self.top + self.height
        )

    def html(self, look: str, text: str = "", attributes: str = "") -> str:
        place = ";".join(f"{name}:{round(value)}px" for name, value in self._asdict().items())
        tag = "small" if text else "span"
        return f'<{tag} style="position:absolute;{place};{look}"{attributes}>{escape(text)}</{tag}>'


def cost_plot_html(standings: Standings) -> str:
    variants = [it for it in standings.variants if math.isfinite(it.score + it.usd_per_row)]
    dearest = max((it.usd_per_row for it in variants), default=0)
    if len(variants) < 2 or not dearest:
        return ""
    (low, high), right = scale(standings), round_up(dearest * 1100)
    height = max(_LEAST_HEIGHT, 20 * len(variants))

    def y_of(score: float) -> int:
        return round((high - score) / (high - low) * height)

    places = [(round(it.usd_per_row * 1000 / right * _WIDTH), y_of(it.score)) for it in variants]
    marks, taken = [], []
    for it, (x, y) in zip(variants, places, strict=True):
        bottom, top = map(y_of, ends(it))
        title = f"{it.label}: {score_text(it.score, standings)}, {dollars(it.usd_per_row * 1000)} for 1,000 rows"
        interval, point = _Box(x - 1, top, 2, bottom - top), _Box(x - 5, y - 5, 10, 10)
        fill = f"background:{colour(it.number)}"
        marks.append(point.html(f"{fill};border-radius:5px", attributes=f' title="{attribute(title)}"'))
        marks.append(interval.html(f"{fill};opacity:.45"))
        taken += [interval, point]
    if not math.isnan(baseline := baseline_score(standings)):
        taken.append(_Box(_WIDTH + 4, y_of(baseline) - 7, 52, _LABEL_HEIGHT))
        marks.append(_text(taken[-1], "baseline", "left"))
        marks.append(_Box(0, y_of(baseline), _WIDTH, 0).html(f"border-top:{BASELINE}"))
    marks.reverse()  # so that the leader is drawn on top
    for it, (x, y) in zip(variants, places, strict=True):
        name = _shortened(it.label)
        taken.append(box := _free_place(x, y, _text_width(name), height, taken))
        marks.insert(0, _pointer(x, y, box, it))
        look = f"overflow:hidden;text-overflow:ellipsis;border-bottom:1px solid {colour(it.number)}"
        named = f' class=anb-point-name title="{attribute(it.label)}"'
        marks.append(_text(box._replace(height=_LABEL_HEIGHT - 1), name, "center", look, named))
    for y, value in ((0, high), (height, low)):
        tick = f"{value:.0%}" if standings.as_percent else f"{value:,g}"
        marks.append(_text(_Box(-54, y - 7, 48, _LABEL_HEIGHT), tick, "right"))
    for share in (0, 0.5, 1):
        marks.append(_text(_Box(share * _WIDTH - 22, height + 6, 44, _LABEL_HEIGHT), _price(share * right), "center"))
    beside = max(22, *(box.left + box.width - _WIDTH for box in taken))
    below = max(24, *(box.top + box.height - height for box in taken))
    size = f"width:{_WIDTH}px;height:{height}px;margin:12px 0 0 54px"
    frame = f"position:relative;{size};border-left:{_AXIS};border-bottom:{_AXIS}"
    plot = f'<div role=img aria-label="The scores and costs of the leaderboard" style="{frame}">{"".join(marks)}</div>'
    room = f'<div style="width:{_WIDTH + 56 + beside:.0f}px;padding-bottom:{below:.0f}px">{plot}</div>'
    hint = "for 1,000 rows; lower is better" if standings.lower_is_better else "for 1,000 rows"
    return figure(f"{escape(standings.metric)} against cost <small>{hint}</small>", scroller("Cost plot", room))


def _free_place(x: int, y: int, width: int, height: int, taken: list[_Box]) -> _Box:
    """The nearest to the point that covers nothing. In a crowd, it is the first that is free beside the plot."""
    near = (
        _Box(left, y + down - 7, width, _LABEL_HEIGHT)
        for across, down in _OFFSETS
        for left in (x + across, x - across - width)
        if left > 1 and left + width < _WIDTH + 150 and 0 <= y + down <= height - 2
    )
    beside = (_Box(_WIDTH + 24, top, width, _LABEL_HEIGHT) for top in count(-7, 7))
    return next(box for box in chain(near, beside) if not any(map(box.overlaps, taken)))


def _pointer(x: int, y: int, label: _Box, variant: Standing) -> str:
    """A line with one corner, from a point to the line under a label that had to move away from it."""
    end, foot = label.left if label.left > x else label.left + label.width, label.top + _LABEL_HEIGHT - 1
    if abs(end - x) == _GAP and label.top == y - 7:
        return ""
    line = f"1px solid {colour(variant.number)}"
    sides = f"border-{'top' if foot > y else 'bottom'}:{line};border-{'right' if end > x else 'left'}:{line}"
    return _Box(min(x, end), min(y, foot), abs(end - x), abs(foot - y)).html(f"{sides};opacity:.6")


def _text(box: _Box, text: str, align: str, look: str = "", attributes: str = "") -> str:
    return box.html(f"font-size:11px;line-height:13px;white-space:nowrap;text-align:{align};{look}", text, attributes)


def _shortened(label: str) -> str:
    """Both ends stay, since the start names the prompt and the end names the model."""
    name, half = " ".join(visible(label).split()), _LABEL_CHARS // 2
    return name if len(name) <= _LABEL_CHARS else f"{name[: half - 1]}…{name[-half:]}"


def _text_width(text: str) -> int:
    """A generous guess in pixels, since the font is the page's."""
    return 4 + sum(
        12 if letter > "\u1fff" or letter in "mwMW@%" else 9 if letter.isupper() else 5 if letter in " fijlrt" else 7
        for letter in text
    )


def _price(amount: float) -> str:
    return f"${amount:,.0f}" if amount.is_integer() else f"${amount:.2f}" if amount >= 0.1 else f"${amount:.2g}"
