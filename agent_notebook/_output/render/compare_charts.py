"""A comparison's tables: the leaderboard, the scores by field and by class, and the confusion matrices."""

from __future__ import annotations

import math
from collections.abc import Callable

from ..._core.limits import one_line
from ..._core.standings import Confusion, Standing, Standings
from .compare_marks import BASELINE, NONE, baseline_score, colour, ends, figure, name_html, scale, score_text, scroller
from .parts import dollars, seconds
from .safe import escape

_INTERVAL = "95% interval"
_ANSWER_CHARS = 40
_NUMBER = " class=anb-number"

Rows = list[list[str]]  # as text, with the headings first


def leaderboard_rows(standings: Standings) -> Rows:
    """A column that would be empty is left out."""
    columns: dict[str, Callable[[Standing], str]] = {
        standings.metric: lambda it: score_text(it.score, standings),
        _INTERVAL: lambda it: _range(it, standings),
        "Against best": lambda it: _gap(it, standings),
        "Cost": lambda it: NONE if math.isnan(it.cost_usd) else dollars(it.cost_usd),
        "Mean time": lambda it: NONE if math.isnan(it.seconds) else seconds(it.seconds),
        "Consistent": lambda it: NONE if math.isnan(it.consistency) else f"{it.consistency:.0%}",
        "Invalid": lambda it: f"{it.invalid:,}" if it.invalid else NONE,
        "Failed": lambda it: f"{it.failed:,}" if it.failed else NONE,
    }
    kept = {name: cell for name, cell in columns.items() if any(cell(it) != NONE for it in standings.variants)}
    rows = [["Prompt", "Model", *kept]]
    for it in _with_baseline(standings):
        if it:
            rows.append([it.prompt, it.model, *(cell(it) for cell in kept.values())])
        elif standings.baseline:
            answer = f"always {one_line(standings.baseline.answer, _ANSWER_CHARS)}"
            rows.append([answer, "baseline", score_text(standings.baseline.score, standings), *[""] * (len(kept) - 1)])
    return rows


def leaderboard_html(standings: Standings) -> str:
    names, *rows = leaderboard_rows(standings)
    kinds = ["" if place < 2 or name == _INTERVAL else _NUMBER for place, name in enumerate(names)]
    body = ""
    for variant, row in zip(_with_baseline(standings), rows, strict=True):
        cells = {name: _unbroken(text) for name, text in zip(names, row, strict=True)}
        cells |= {"Prompt": _name_html(variant, row[0]), "Model": name_html(row[1])}
        if variant and standings.metric in cells:
            cells[standings.metric] = f"<b>{cells[standings.metric]}</b>"
        if _INTERVAL in cells:
            cells[_INTERVAL] = f"{_interval_html(variant, standings)} <small>{cells[_INTERVAL]}</small>"
        body += "<tr>" if variant else "<tr class=anb-baseline>"
        body += "".join(f"<td{kind}>{cell}</td>" for kind, cell in zip(kinds, cells.values(), strict=True)) + "</tr>"
    head = "".join(f"<th scope=col{kind}>{escape(name)}</th>" for kind, name in zip(kinds, names, strict=True))
    return scroller("Leaderboard", _table(head, body), "anb-board")


def breakdowns(standings: Standings) -> dict[str, Rows]:
    """By title. After its headings, each has a row for each variant, and then any for the baseline."""
    by_field = [(it.label, it.by_field) for it in standings.variants]
    if standings.baseline and standings.baseline.by_field:
        by_field.append(("baseline", standings.baseline.by_field))
    recalls = [(it.label, it.recall) for it in standings.variants]
    tables: dict[str, tuple[list[tuple[str, dict[str, float]]], Callable[[float], str]]] = {
        f"{standings.metric} by field": (by_field, lambda score: score_text(score, standings)),
        "Recall by class": (recalls, lambda share: NONE if math.isnan(share) else f"{share:.0%}"),
    }
    found = {}
    for title, (rows, text) in tables.items():
        if names := list(rows[0][1]):
            found[title] = [[title, *(one_line(name, _ANSWER_CHARS) for name in names)]]
            found[title] += [[label, *(text(scores.get(name, math.nan)) for name in names)] for label, scores in rows]
    return found


def breakdowns_html(standings: Standings) -> str:
    figures = ""
    for title, (names, *rows) in breakdowns(standings).items():
        head = "<td></td>" + "".join(f"<th scope=col{_NUMBER}>{escape(name)}</th>" for name in names[1:])
        body = ""
        for variant, (label, *scores) in zip([*standings.variants, None], rows, strict=False):
            body += f"<tr{'' if variant else ' class=anb-baseline'}><th scope=row>{_name_html(variant, label)}</th>"
            body += "".join(f"<td{_NUMBER}>{score}</td>" for score in scores) + "</tr>"
        figures += figure(escape(title), scroller(title, _table(head, body), "anb-board anb-breakdown"))
    return figures


def confusion_html(confusion: Confusion, variant: Standing, *, with_other: bool) -> str:
    answers = [*confusion.labels, "other"] if with_other else confusion.labels
    head = "".join(f"<th scope=col{_NUMBER}>{escape(label)}</th>" for label in answers)
    body = ""
    for true, (label, counts) in enumerate(zip(confusion.labels, confusion.counts, strict=True)):
        body += f"<tr><th scope=row>{escape(label)}</th>"
        for given, count in enumerate(counts[: len(answers)]):
            tint = "31,157,85" if given == true else "229,72,77"
            strength = 0.08 + 0.36 * count / sum(counts) if count else 0
            body += f'<td{_NUMBER} style="background:rgba({tint},{strength:.2f})">{count:,}</td>'
        body += "</tr>"
    table = _table(f"<th scope=col><small>truth ↓ answer →</small></th>{head}", body)
    return figure(_name_html(variant, confusion.variant), scroller("Confusion matrix", table, "anb-confusion"))


def _with_baseline(standings: Standings) -> list[Standing | None]:
    """None stands for the baseline, below the variants that beat it."""
    entries: list[Standing | None] = list(standings.variants)
    baseline, sign = baseline_score(standings), -1 if standings.lower_is_better else 1
    if not math.isnan(baseline + standings.variants[0].score):
        entries.insert(sum(sign * (it.score - baseline) > 1e-9 for it in standings.variants), None)
    return entries


def _table(head: str, body: str) -> str:
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def _name_html(variant: Standing | None, name: str) -> str:
    return name_html(name, variant.number if variant else None)


def _unbroken(text: str) -> str:
    """On a narrow page, it wraps only after a comma."""
    return ", ".join(f'<span style="white-space:nowrap">{escape(part)}</span>' for part in text.split(", "))


def _interval_html(variant: Standing | None, standings: Standings) -> str:
    low, high = scale(standings)

    def mark(start: float, end: float, look: str) -> str:
        left, width = (start - low) / (high - low), (end - start) / (high - low)
        return f'<span style="position:absolute;left:{left:.1%};width:{width:.1%};{look}"></span>'

    marks = mark(low, high, "top:5px;height:1px;background:rgba(128,128,128,.3)")
    if not math.isnan(baseline := baseline_score(standings)):
        marks += mark(baseline, baseline, f"top:-9px;height:24px;border-left:{BASELINE}")
    if variant and math.isfinite(variant.score):
        fill = f"background:{colour(variant.number)};border-radius:5px"
        marks += mark(*ends(variant), f"top:3px;height:5px;{fill};opacity:.45")
        marks += mark(variant.score, variant.score, f"top:0;height:10px;padding:0 5px;margin-left:-5px;{fill}")
    style = "display:inline-block;position:relative;width:110px;height:10px;margin-right:8px"
    return f'<span class=anb-track aria-hidden=true style="{style}">{marks}</span>'


def _range(variant: Standing, standings: Standings) -> str:
    if math.isnan(variant.low):
        return NONE
    return f"{score_text(variant.low, standings, 0)} to {score_text(variant.high, standings, 0)}"


def _gap(variant: Standing, standings: Standings) -> str:
    if math.isnan(variant.p):
        return NONE
    size = abs(variant.diff)
    gap = f"{size * 100:.1f}" if standings.as_percent else score_text(size, standings)
    return f"{'+' if variant.diff > 0 else '−' if variant.diff < 0 else ''}{gap}, {variant.p_text}"
