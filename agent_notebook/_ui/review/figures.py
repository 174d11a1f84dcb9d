"""A review's estimates so far, as HTML and as text."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from ..._core.limits import one_line, plural
from ..._core.transcript import Notice
from ..._measure.review.labelling import Labelling
from ..._output.render.parts import notice_html
from ..._output.render.safe import escape
from .controls import value_words

if TYPE_CHECKING:
    from ..._measure.review.estimates import Line, LiveFigures

_MOST_LINES = 8
_CELL = "padding:3px 12px 3px 0;vertical-align:middle;white-space:nowrap"


def prepare_figures(labelling: Labelling) -> None:
    """Reads every answer ahead of the first label, so that this does not slow the rows after it."""
    if labelling.is_random:
        from ..._measure.review.estimates import live_figures

        for name in labelling.fields:
            live_figures(labelling, name)


def figures_of(labelling: Labelling) -> tuple[str, list[str]]:
    """Only a sample has them."""
    if not (labelling.is_random and labelling.done()):
        return "", []
    from ..._measure.review.estimates import live_figures

    html, text = "", []
    for name in labelling.fields:
        if figures := live_figures(labelling, name):
            lines, facts = _worth_showing(figures.lines), _facts(figures)
            more = len(figures.lines) - _MOST_LINES
            notes = [*[f"estimate() has {plural(more, 'rarer value')} too."] * (more > 0), *figures.notes]
            table = _table_html(name, lines, figures.is_mean) + notice_html(Notice(facts)) if lines else ""
            notices = "".join(notice_html(Notice(note, warning=not lines)) for note in notes)
            html += f'<div class=anb-estimate style="margin:6px 0">{table}{notices}</div>'
            for line in lines:
                value, estimate, interval, alone = _cells(line, figures.is_mean)
                beside = f"; the model alone: {alone}" if math.isfinite(line.model_only) else ""
                text.append(f"{name}, {value}: {estimate} (95% interval: {interval}){beside}")
            text += [*[facts] * bool(lines), *notes]
    return html, text


def _worth_showing(lines: list[Line]) -> list[Line]:
    """The share of no only repeats that of yes."""
    if len(lines) == 2 and all(isinstance(line.value, bool) for line in lines):
        return [line for line in lines if line.value]
    largest = sorted(range(len(lines)), key=lambda place: -lines[place].estimate)[:_MOST_LINES]
    return [lines[place] for place in sorted(largest)]


def _facts(figures: LiveFigures) -> str:
    facts = f"From {plural(figures.labelled, 'label')}"
    if figures.accuracy is not None:
        agreed = f"{figures.accuracy:.0%}".replace("100%", "over 99%" if figures.accuracy < 1 else "100%")
        facts += f", on which {agreed} of the model's answers were right"
    return facts + (f". About {figures.to_halve:,} more would halve the interval." if figures.to_halve else ".")


def _cells(line: Line, is_mean: bool) -> tuple[str, str, str, str]:
    width = line.high - line.low
    decimals = max(0, 1 - math.floor(math.log10(width))) if 0 < width < math.inf else 2
    form: Callable[[float], str] = f"{{:,.{decimals}f}}".format if is_mean else "{:.1%}".format

    def shown(number: float) -> str:
        return form(number) if math.isfinite(number) else "–"

    interval = f"{shown(line.low)} to {shown(line.high)}" if math.isfinite(width) else "not yet known"
    return one_line(value_words(line.value), 40), shown(line.estimate), interval, shown(line.model_only)


def _table_html(name: str, lines: list[Line], is_mean: bool) -> str:
    has_model = any(math.isfinite(line.model_only) for line in lines)
    heads = "".join(
        f'<th style="{_CELL};text-align:{side}">{words}</th>'
        for words, side in [(escape(name), "left"), ("Estimate", "right"), ("95% interval", "left")]
    )
    heads += "<td></td>" + f'<th style="{_CELL};text-align:right">Model alone</th>' * has_model
    rows = ""
    for line in lines:
        value, estimate, interval, alone = _cells(line, is_mean)
        rows += (
            f'<tr><td style="{_CELL};text-align:left">{escape(value)}</td>'
            f'<td style="{_CELL};text-align:right"><b>{estimate}</b></td>'
            f'<td style="{_CELL};text-align:left">{interval}</td>'
            f'<td style="{_CELL};width:50%">{"" if is_mean else _bar_html(line)}</td>'
            + f'<td style="{_CELL};text-align:right">{alone}</td>' * has_model
            + "</tr>"
        )
    return f'<table style="width:100%;margin-bottom:4px"><thead><tr>{heads}</tr></thead><tbody>{rows}</tbody></table>'


def _bar_html(line: Line) -> str:
    """On a fixed scale from 0 to 100%, so that it is seen to narrow."""
    if not math.isfinite(line.high - line.low):
        return ""
    grow = "height:10px;transition:width .3s;width"
    return (
        '<div aria-hidden=true style="display:flex;border-radius:3px;background:rgba(128,128,128,.14)">'
        f'<div style="{grow}:{line.low:.1%}"></div>'
        f'<div style="{grow}:{max(line.estimate - line.low, 0):.1%};background:rgba(43,125,233,.4)"></div>'
        '<div style="width:3px;flex:none;background:#2b7de9"></div>'
        f'<div style="{grow}:{max(line.high - line.estimate, 0):.1%};background:rgba(43,125,233,.4)"></div></div>'
    )
