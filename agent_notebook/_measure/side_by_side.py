"""The rows on which variants differ, with each variant's answer in a column of its own."""

from __future__ import annotations

from datetime import date
from typing import Any

import numpy as np

from .._core.limits import TABLE_ROWS
from .._core.standings import Disagreements
from .._output.render.grid import value_text
from .._rows.shown_inputs import shown_inputs
from .._rows.thumbnails import Thumbnails
from .._values.tables.normal_form import unused_name
from .design import Design
from .matching import UNKNOWN
from .ranking import cell_scores, compared_rows, differing_rows
from .sheet import ANSWERED, INVALID, Sheet

_INVALID = "(invalid)"


def answer_columns(
    design: Design, sheet: Sheet, rows: list[int], taken: set[str], *, with_reasons: bool = False
) -> dict[str, list[Any]]:
    """By a name that is not `taken`. Where a function or a judge scores, each answer has its score beside it."""
    columns: dict[str, list[Any]] = {}
    scores = cell_scores(design, sheet)[:, :, rows]
    for number, variant in enumerate(design.variants):
        name = unused_name(variant.label, taken | columns.keys())
        columns[name] = [_answers(design, sheet, number, row) for row in rows]
        if design.score_name and not design.truth:
            means = np.ma.masked_invalid(scores[number]).mean(0)
            columns[unused_name(f"{name} score", taken | columns.keys())] = means.tolist()
        if with_reasons:
            reasons = [_reasons(sheet, number, row) for row in rows]
            columns[unused_name(f"{name} reason", taken | columns.keys())] = reasons
    return columns


def _reasons(sheet: Sheet, variant: int, row: int) -> str | None:
    return " / ".join(dict.fromkeys(filter(None, sheet.reason[variant, :, row]))) or None


def _answers(design: Design, sheet: Sheet, variant: int, row: int) -> Any:
    """Repeats that differ are all given."""
    distinct: dict[int, Any] = {}
    for repeat in range(design.repeats):
        at = variant, repeat, row
        if sheet.state[at] in (ANSWERED, INVALID):
            answer = design.compared_part(sheet.answer[at]) if sheet.state[at] == ANSWERED else _INVALID
            distinct.setdefault(sheet.code[at], answer)
    if len(distinct) > 1:
        return " / ".join(map(value_text, distinct.values()))
    return next(iter(distinct.values()), None)


def shown_disagreements(design: Design, sheet: Sheet, thumbnails: Thumbnails) -> Disagreements:
    is_judged = any(sheet.reason.flat)
    if not design.has_frame:
        return _judged_answers(design, sheet) if is_judged else Disagreements()
    wanted = differing_rows(design, sheet)
    if is_judged:  # variants that agree on a poor answer have a reason worth reading too
        wanted = wanted | ((sheet.score < 1).any((0, 1)) & compared_rows(design, sheet))
    differing = np.flatnonzero(wanted).tolist()
    if not (rows := differing[:TABLE_ROWS]):
        return Disagreements()
    source = design.source.at(rows)
    inputs = thumbnails.add_soon(shown_inputs(source, design.shown_columns, design.text_columns), source)
    taken = {column.name for column in inputs.columns}
    added = {unused_name("truth", taken): [_truth(design, row) for row in rows]} if design.truth else {}
    answers = answer_columns(design, sheet, rows, taken | added.keys(), with_reasons=is_judged)
    first, each = len(inputs.columns) + len(added), len(answers) // len(design.variants)
    variant_at = {first + place: place // each for place in range(len(answers))}
    added |= answers
    columns = [(column.name, column.dtype) for column in inputs.columns] + [(name, "") for name in added]
    values = [[*inputs.rows[i], *(_shown(held[i], design) for held in added.values())] for i in range(len(rows))]
    missed = (cell_scores(design, sheet)[:, :, rows] == 0).any(1).T & (design.truth is not None)
    wrong = [set((np.flatnonzero(variants) + first).tolist()) for variants in missed]
    shown = list(zip(values, wrong, strict=True))
    title = "Disagreements and lost marks, with the judge's reasons" if is_judged else "Disagreements"
    return Disagreements(columns, shown, len(differing), inputs.notes, inputs.lacks_thumbnails, variant_at, title)


def _truth(design: Design, row: int) -> Any:
    """As the schema read it, so that a 1 shows as True. The keys of text and lists lose case, so those stay."""
    assert design.truth
    shown = {}
    for (name, given), key in zip(design.truth.values.items(), design.truth.keys[row], strict=True):
        if isinstance(key, date):
            shown[name] = key.isoformat()
        elif key is not UNKNOWN:
            is_whole = isinstance(key, int | float | None) or design.fields[name].name == "enum"
            shown[name] = key if is_whole else given[row]
    return shown if len(design.compared) > 1 else shown.get(design.compared[0])


def _shown(answer: Any, design: Design) -> Any:
    """Several fields get a line each, which is easier to hold against its neighbours than JSON is."""
    if len(design.compared) > 1 and isinstance(answer, dict):
        return "\n".join(f"{name}: {value_text(value)}" for name, value in answer.items())
    return answer


def _judged_answers(design: Design, sheet: Sheet) -> Disagreements:
    """With no frame, the answers are already on the page, and this has a row for each."""
    judged = zip(design.slots(), sheet.score.ravel().tolist(), sheet.reason.flat, strict=True)
    rows = [([label, score, reason], set[int]()) for (_, label), score, reason in judged if reason]
    return Disagreements([("variant", ""), ("score", ""), ("reason", "")], rows, len(rows), title="The judge's reasons")
