"""How far a review has come. This is all that a saved notebook holds of it, so it quotes no row and no note.

Its styles are inline, since a notebook that is not trusted keeps no others.
"""

from __future__ import annotations

from typing import NamedTuple

from ..._core.errors import BadInput
from ..._core.transcript import Notice
from ..._measure.review.labelling import Labelling
from ..._output.render.page import SLOT
from ..._output.render.parts import ROOT, notice_html
from ..._output.render.safe import encodable, escape
from ..._output.render.saved import saved_html
from .figures import figures_of


class ReviewSummary(NamedTuple):
    html: str  # as it is saved
    text: str
    figures: str  # the part of it that the live view shows below the row


def summary_of(labelling: Labelling) -> ReviewSummary:
    done: list[int] = []
    try:
        done = labelling.done()
        figures, lines = figures_of(labelling)
        remarks = labelling.remarks()
    except BadInput as error:  # the file has been replaced by one that cannot be read
        figures, lines, remarks = "", [], [str(error)]
    figures += "".join(notice_html(Notice(remark, warning=True)) for remark in remarks)
    where = f"Labels are kept in {labelling.path.name}."
    body = head_html(labelling, done) + figures + notice_html(Notice(where))
    html = saved_html(encodable(ROOT.format("Review").replace(SLOT, f' style="max-width:52rem">{body}')))
    head = f"Review of {', '.join(labelling.fields)}, {_kind(labelling)}: {_progress(labelling, done)}."
    return ReviewSummary(html, encodable("\n".join([head, *lines, *remarks, where])), figures)


def head_html(labelling: Labelling, done: list[int]) -> str:
    share = len(done) / len(labelling.rows)
    return (
        '<div class=anb-review-head><div style="display:flex;flex-wrap:wrap;align-items:baseline;gap:0 10px">'
        f"<b>Review of {escape(', '.join(labelling.fields))}</b> "
        f'<small style="flex:1;font-size:12px">{_kind(labelling)}</small> '
        f"<span class=anb-meta>{_progress(labelling, done)}</span></div>"
        f'<div class=anb-bar aria-hidden=true><div style="width:{share:.2%};background:#2b7de9"></div></div></div>'
    )


def _kind(labelling: Labelling) -> str:
    if not labelling.is_random:
        return "picked rows, not for estimates"
    has_answers = any(field.answers is not None for field in labelling.fields.values())
    return "random sample" + ", answers hidden" * has_answers


def _progress(labelling: Labelling, done: list[int]) -> str:
    skipped = sum(bool(labelling.mark_at(position).skipped) for position in done)
    return f"{len(done) - skipped:,} of {len(labelling.rows):,} labelled" + f", {skipped:,} skipped" * bool(skipped)
