"""Which of agent code's displays need a renderer of the front end's, and what the model is told of them."""

from __future__ import annotations

import html
import json
import re
import uuid
from dataclasses import replace
from typing import Any

import nh3

from .._core.limits import DISPLAY_CHARS, RESULT_CHARS, SHOWN_HTML_CHARS, cut, one_line
from .._core.transcript import Display, Json
from .._output.live.displays import remembered

DEFAULT_REPR = re.compile(r"<[\w.]+ (object|at) ?[\w ]*>")
_WIDGET = "application/vnd.jupyter.widget-view+json"
_BESIDE_A_FRAME = re.compile(r"application/vnd\.(dataresource|google\.colaboratory\.intrinsic)\+json")
_FRAME = re.compile(r'<table[^>]*(class="dataframe|id="T_)')
_ACTIVE = re.compile(r"(?i)<(script|iframe|svg|img|video|audio)\b")
_SOURCES = {"text/markdown": "Markdown", "text/latex": "LaTeX", "image/svg+xml": "SVG image"}
_SOURCE_CHARS = 4_000


def display_of(content: Json, display_id: str | None, updates: Display | None, *, room: int) -> Display | None:
    """Nothing for what a row shows itself. `room` is how many characters the bundle may take."""
    data = content["data"]
    if updates and not updates.bundle:
        updates = None
    if not (updates or _needs_renderer(data)):
        return None
    from jupyter_client.jsonutil import json_default

    # A copy, since the code may go on to change what it has displayed.
    bundle = json.dumps(data, default=json_default)
    metadata = updates.metadata if updates else json.dumps(content.get("metadata") or {}, default=json_default)
    label, words = described(data)
    if len(bundle) + len(metadata) > room:
        return Display(f"Not displayed, since one call may show {DISPLAY_CHARS // 10**6} MB: {label}", words)
    display = Display(f"Displayed: {label}", words, bundle, uuid.uuid4().hex, display_id, metadata=metadata)
    if updates:
        display = replace(display, key=updates.key, version=updates.version + 1, is_update=updates.is_update)
    return remembered(display)


def words_in(markup: str) -> str:
    # The mark of a line's end goes inside a row's last cell, or the parser moves it out of the table.
    marked = re.sub(r"(?i)</t[dh]>\s*</tr>|</(p|div|li)>", "\ue000\\g<0>", markup)
    plain = html.unescape(nh3.clean(marked, tags=set()))
    return cut("\n".join(" ".join(line.split()) for line in plain.split("\ue000") if line.strip()), RESULT_CHARS)


def is_frame(data: Json) -> bool:
    """Or a Styler."""
    markup, plain = data.get("text/html"), str(data.get("text/plain"))
    return isinstance(markup, str) and bool(_FRAME.search(markup)) and "IPython.core.display.HTML" not in plain


def _needs_renderer(data: Json) -> bool:
    kinds = {kind for kind in data if kind != "text/plain" and not _BESIDE_A_FRAME.fullmatch(kind)}
    if any(kind.startswith("application/vnd.") for kind in kinds):
        return True
    if kinds & {"image/png", "image/jpeg"}:
        return False
    if isinstance(markup := data.get("text/html"), str):
        if is_frame(data):
            return False  # a frame's cells hold data, so its HTML is always cleaned
        return len(markup) <= SHOWN_HTML_CHARS or bool(_ACTIVE.search(markup))
    return bool(kinds)


def described(data: Json) -> tuple[str, str]:
    """A few words for what it is, and what it holds as far as text can tell."""
    plain = str(data.get("text/plain", ""))
    if DEFAULT_REPR.fullmatch(plain):
        plain = ""
    if _WIDGET in data:
        return "widget", cut(plain, _SOURCE_CHARS)
    for kind, value in data.items():
        if kind.startswith("application/vnd.plotly.") and isinstance(value, dict):
            traces = [_picked(trace, "type", "name") for trace in value.get("data", [])]
            layout = value.get("layout", {})
            axes = {axis: _title(layout.get(axis)) for axis in ("xaxis", "yaxis") if _title(layout.get(axis))}
            return _titled("Plotly figure", layout), _as_json({**axes, "traces": traces})
        if kind.startswith("application/vnd.vega") and isinstance(value, dict):
            return _titled("Vega chart", value), _as_json(_picked(value, "mark", "encoding"))
    if isinstance(markup := data.get("text/html"), str):
        if re.match(r"alt\.\w+\(", plain):
            return "Altair chart", ""
        return "HTML", cut(str(data.get("text/markdown") or plain), RESULT_CHARS) or words_in(markup)
    for kind, label in _SOURCES.items():
        if kind in data:
            return label, cut(str(data[kind]), RESULT_CHARS if kind == "text/markdown" else _SOURCE_CHARS)
    if "application/json" in data:
        return "JSON", _as_json(data["application/json"])
    return one_line(", ".join(kind for kind in data if kind != "text/plain") or "text", 100), cut(plain, RESULT_CHARS)


def _picked(value: Any, *names: str) -> Json:
    return {name: value[name] for name in names if value.get(name)} if isinstance(value, dict) else {}


def _title(owner: Any) -> str:
    title = _picked(owner, "title").get("title", "")
    return one_line(str(title.get("text", "") if isinstance(title, dict) else title), 100)


def _titled(label: str, owner: Any) -> str:
    return f"{label} “{_title(owner)}”" if _title(owner) else label


def _as_json(value: Any) -> str:
    return cut(json.dumps(value, ensure_ascii=False, default=str), _SOURCE_CHARS)
