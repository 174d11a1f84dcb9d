"""Static HTML, which needs no kernel and no widget.

An output is saved twice over. The full form has folds, pictures and styles. JupyterLab's HTML export sanitises by
default, and would print most of its tags as text, so a bare form stands beside it. Exactly one shows: inline styles
choose the full form, and where a sanitiser has taken those away, a class of the export's own stylesheet hides it.
"""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from typing import NamedTuple

from ..._core.progress import JobTranscript
from ..._core.transcript import Data, Json, Notice, Transcript
from .bare_html import bare_html
from .grid import SCRIPT_MARKUP, THUMBNAIL_MARKUP, grid_script
from .map_view import MapView
from .page import SLOT, Page
from .parts import KEEPS_KEYS, ROOT, notice_html
from .plain import notices_text, run_text
from .run_view import RunView
from .safe import encodable
from .stylesheet import names_in, rules_for
from .tables import DataView

BARE_FORM = '<div class="mathjax_ignore tex2jax_ignore" style="display:none">{}</div>'
_HIDDEN_IN_EXPORT = "jp-LastModified-hidden"
_TAKE_FOCUS = {"a", "button", "summary", "table", "pre"}
# VS Code runs a copy of the script elsewhere on the page, so there it takes up every saved table that is new.
_START_GRIDS = (
    "(document.currentScript?.closest('.anb-saved') ?? document)"
    ".querySelectorAll('.anb-saved .anb-grid').forEach((grid) => grid.explorer || exploreGrid(grid))"
)


class SavedFrame(NamedTuple):
    """What goes before and after a page's HTML when it is saved."""

    head: str
    tail: str


def frame_for(html: str | None) -> SavedFrame:
    """With None, one that fits any page, and has no bare form."""
    names = None if html is None else names_in(html)
    has_grid = names is None or "anb-grid" in names
    has_thumbnails = names is None or "anb-thumb" in names
    added = SCRIPT_MARKUP | THUMBNAIL_MARKUP if has_thumbnails else SCRIPT_MARKUP
    css = rules_for(names | added if names and has_grid else names)
    # The rules hold only inside this output. Otherwise one output's part of the stylesheet would outrank another's.
    scope = f"anb{zlib.crc32(css.encode()):x}"
    keys = f" {KEEPS_KEYS}" if names is None or names & _TAKE_FOCUS else ""
    script = (
        f"<script>(() => {{{grid_script(thumbnails=has_thumbnails)}{_START_GRIDS}}})()</script>" if has_grid else ""
    )
    return SavedFrame(
        f'<div class="anb-saved {scope} {_HIDDEN_IN_EXPORT}" style="display:block"{keys}>',
        f"<style>.{scope}{{{css}}}</style>{script}</div>{'' if html is None else BARE_FORM.format(bare_html(html))}",
    )


def saved_html(html: str) -> str:
    head, tail = frame_for(html)
    return head + html + tail


def run_bundle(transcript: Transcript) -> Json:
    page = Page()
    if isinstance(transcript, JobTranscript):
        MapView(transcript, transcript.progress, page, lambda change: None).refresh()
    else:
        RunView(transcript, page).refresh()
    return {"text/html": saved_html(page.html()), "text/plain": run_text(transcript)}


def notices_bundle(notices: list[Notice]) -> Json:
    page = ROOT.format("Agent").replace(SLOT, ">" + "".join(map(notice_html, notices)))
    return {"text/html": saved_html(encodable(page)), "text/plain": notices_text(notices)}


def table_html(rows: Sequence[Json], columns: dict[str, str]) -> str:
    page = Page()
    page.put("t", "", ROOT.format("Table"))
    DataView(page, "td", "t").show(Data(columns, valid=True, value=rows), running=False)
    return saved_html(page.html())
