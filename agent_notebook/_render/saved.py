"""Static HTML, which needs no kernel and no widget."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from .._transcript import Data, Json, Notice, Transcript
from .map_view import MapView
from .page import SLOT, Page
from .parts import KEEPS_KEYS, ROOT, notice_html
from .plain import notices_text, run_text
from .run_view import RunView
from .safe import encodable
from .tables import DataView


@cache
def stylesheet() -> str:
    """Made small, since every output carries it."""
    css = "".join(
        path.read_text(encoding="utf-8")
        for path in sorted(Path(__file__).parent.glob("style*.css"), key=lambda path: path.stem)
    )
    return re.sub(r"\s*([{};,>])\s*|(:) ", r"\1\2", re.sub(r"(?s)(/\*.*?\*/|\s)+", " ", css)).strip()


def with_style(html: str) -> str:
    # The style goes last and inside an element, where every host keeps it.
    return f"<div {KEEPS_KEYS}>{html}<style>{stylesheet()}</style></div>"


def run_bundle(transcript: Transcript) -> Json:
    page, progress = Page(), transcript.progress
    (MapView(transcript, progress, page, lambda change: None) if progress else RunView(transcript, page)).refresh()
    return {"text/html": with_style(page.html()), "text/plain": run_text(transcript)}


def notices_bundle(notices: list[Notice]) -> Json:
    page = ROOT.format("Agent").replace(SLOT, ">" + "".join(map(notice_html, notices)))
    return {"text/html": with_style(encodable(page)), "text/plain": notices_text(notices)}


def table_html(rows: Sequence[Json], columns: dict[str, str]) -> str:
    page = Page()
    page.put("t", "", ROOT.format("Table"))
    DataView(page, "td", "t").show(Data(columns, valid=True, value=rows), running=False)
    return with_style(page.html())
