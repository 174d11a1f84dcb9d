"""The search for a better prompt: its verdict, the score by round, the best prompt, and the cells that use it."""

from __future__ import annotations

import math

from ..._core.limits import plural
from ..._core.search_state import Round, SearchState
from .compare_marks import NONE, colour, scroller
from .parts import copy_button_html, fold_html
from .prompt_diff import prompt_diff_html
from .safe import escape

_GREY = "#8a8f98"


def verdict_html(search: SearchState) -> str:
    cost = f"<p>{escape(search.cost)}</p>" if search.cost else ""
    verdict = f"<p class=anb-verdict><b>{escape(search.verdict)}</b></p>" if search.verdict else ""
    return f"<div>{verdict}{cost}</div>"


def rounds_title(search: SearchState) -> str:
    title = f"{search.metric} by round, on {plural(search.training_rows, 'training row')}"
    return title + "; lower is better" * search.lower_is_better


def round_rows(search: SearchState) -> list[list[str]]:
    """For each round: its number, its score, and what became of its prompt."""
    return [[str(it.number), _score_text(it.score, search), _outcome(it, search)] for it in search.rounds]


def rounds_html(search: SearchState) -> str:
    """The bars are boxes with inline styles, since an untrusted notebook drops SVG."""
    scores = [it.score for it in search.rounds if math.isfinite(it.score)]
    low, high = min([0, *scores]), max([1 if search.as_percent else 0, *scores])
    rows = []
    for it, (number, score, outcome) in zip(search.rounds, round_rows(search), strict=True):
        if it.outcome == "dropped":
            rows.append(f"<tr><th scope=row>{number}</th><td colspan=3 class=anb-null>{escape(outcome)}</td></tr>")
            continue
        share = (it.score - low) / (high - low or 1) if math.isfinite(it.score) else 0
        fill = {"original": colour(0), "kept": colour(1)}.get(it.outcome, _GREY)
        bar = f'<div style="height:10px;border-radius:2px;width:{share:.1%};background:{fill}"></div>'
        track = f'<div style="width:180px;border-radius:2px;background:rgba(128,128,128,.14)">{bar}</div>'
        cells = f"<td>{track}</td><td class=anb-number>{score}</td><td>{escape(outcome)}</td>"
        rows.append(f"<tr><th scope=row>{number}</th>{cells}</tr>")
    table = scroller("Rounds", f"<table><tbody>{''.join(rows)}</tbody></table>", "anb-rounds") if rows else ""
    step = "" if search.verdict else f"<p class=anb-notice>{_next_step(search)}</p>"
    return f"<div>{title_html(rounds_title(search)) if rows else ''}{table}{step}</div>"


def prompt_title(search: SearchState) -> str:
    """Empty while no prompt has beaten the original."""
    if search.best == search.original:
        return ""
    if not search.verdict:
        return "The best prompt so far, against the original"
    if search.chosen != search.best:
        return "The new prompt, which is not used, against the original"
    return "The new prompt, against the original"


def prompt_html(search: SearchState) -> str:
    title = prompt_title(search)
    return f"<div>{title_html(title) + prompt_diff_html(search.original, search.best) if title else ''}</div>"


def which_prompt(search: SearchState) -> str:
    return "the original prompt" if search.chosen == search.original else "the new prompt"


def cells_title(search: SearchState) -> str:
    cells = "cell that runs" if len(search.cells) == 1 else "cells that run"
    return f"The {cells} {which_prompt(search)} on every row"


def offer_html(search: SearchState) -> str:
    """A page that can insert cells puts its button in here, and the stylesheet then hides those that copy."""
    if not search.cells:
        is_new = search.chosen not in ("", search.original)
        copy = copy_button_html("Copy the new prompt", search.chosen)
        return f"<div><div class=anb-offer>{copy}</div></div>" if is_new else "<div></div>"
    labels = ["Copy --map cell"] if len(search.cells) == 1 else ["Copy first cell", "Copy --map cell"]
    buttons = "".join(map(copy_button_html, labels, search.cells))
    cells = "".join(f"<pre>{escape(cell)}</pre>" for cell in search.cells)
    return f"<div><div class=anb-offer>{buttons}</div>{fold_html(cells_title(search), cells, kind='anb-aside')}</div>"


def held_out_title(search: SearchState) -> str:
    return f"The test, on {plural(search.held_out_rows, 'held-out row')}"


def title_html(title: str) -> str:
    return f"<div class=anb-title><b>{escape(title)}</b></div>"


def _next_step(search: SearchState) -> str:
    if search.is_testing:
        return "The search has ended."
    step = "Scoring the original prompt"
    if search.rounds:
        step = f"Round {min(search.rounds[-1].number + 1, search.most_rounds)} of at most {search.most_rounds}"
    return f"{step} · {plural(search.held_out_rows, 'row')} held out for the test"


def _outcome(tried: Round, search: SearchState) -> str:
    if tried.outcome == "dropped":
        return f"Dropped. {tried.reason}"
    return {"kept": "Best" if tried.prompt == search.best else "Better"}.get(tried.outcome, tried.outcome.capitalize())


def _score_text(score: float, search: SearchState) -> str:
    if math.isnan(score):
        return NONE
    return f"{score:.1%}" if search.as_percent else f"{score:,.0f}" if abs(score) >= 999.5 else f"{score:.3g}"
