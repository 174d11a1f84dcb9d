"""The cells of an exported notebook, and the outputs that go along."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from ..._core.transcript import Json, Output
from ..._output.render.safe import clean_html, encodable
from .prose import code_span, inert

_MARK_TAG = "not-carried-over"
_WIDGET = "application/vnd.jupyter.widget-view+json"
_OUR_HTML = '<div class="anb '
_OF_THIS_RUN = ("trusted", "agent_notebook", "execution", "ExecuteTime")
_MOST_NAMED = 12


@dataclass(frozen=True)
class CodeCell:
    source: str
    outputs: list[Json] = field(default_factory=list)
    metadata: Json = field(default_factory=dict)


@dataclass(frozen=True)
class DataCell:
    """An assignment that we wrote. It can be long, and so is never parsed."""

    name: str | None
    source: str
    outputs: list[Json] = field(default_factory=list)


@dataclass(frozen=True)
class Prose:
    source: str  # already inert


@dataclass(frozen=True)
class Mark:
    """Says what is not carried over. `text` is Markdown, and may quote anybody."""

    text: str


@dataclass(frozen=True)
class Unbound:
    """From here on, these names would hold objects of this package."""

    names: set[str]


Piece = CodeCell | DataCell | Prose | Mark | Unbound | Json  # a dict is one of the user's Markdown or raw cells


def named(names: Iterable[str]) -> str:
    spans = list(map(code_span, dict.fromkeys(names)))
    more = f" and {len(spans) - _MOST_NAMED:,} more" if len(spans) > _MOST_NAMED else ""
    return ", ".join(spans[:_MOST_NAMED]) + more


def as_cell(piece: CodeCell | DataCell | Prose | Mark | Json) -> Json:
    if isinstance(piece, DataCell):
        return as_cell(CodeCell(piece.source, piece.outputs))
    if isinstance(piece, CodeCell):
        metadata = piece.metadata
        if any(output["output_type"] == "error" for output in piece.outputs):  # or it would end a Run All
            metadata = metadata | {"tags": list(dict.fromkeys([*metadata.get("tags", ()), "raises-exception"]))}
        return _cell("code", piece.source, metadata) | {"execution_count": None, "outputs": piece.outputs}
    if isinstance(piece, Prose):
        return _cell("markdown", piece.source, {})
    if isinstance(piece, Mark):
        return _cell("markdown", inert(f"⚠ **Not carried over.** {piece.text}"), {"tags": [_MARK_TAG]})
    attached = {"attachments": piece["attachments"]} if piece.get("attachments") else {}
    return _cell(piece["cell_type"], piece["source"], piece.get("metadata", {})) | attached


def _cell(kind: str, source: str, metadata: Json) -> Json:
    lasting = {key: value for key, value in metadata.items() if key not in _OF_THIS_RUN}
    return {"cell_type": kind, "metadata": lasting, "source": source}


def saved_outputs(cell: Json) -> list[Json]:
    """A widget needs this kernel, and what this package drew is told by the cells that take its place."""
    kept = []
    for output in cell.get("outputs", ()):
        data = output.get("data", {})
        if _WIDGET not in data and _OUR_HTML not in str(data.get("text/html")):
            kept.append(output | {"execution_count": None} if "execution_count" in output else output)
    return kept


def call_outputs(outputs: list[Output]) -> list[Json]:
    return [_as_output(output) for output in outputs if output.shown != ""]


def value_outputs(value: Any) -> list[Json]:
    """What a cell that ends with this value shows."""
    data = {"text/plain": encodable(repr(value))}
    if type(value).__module__.partition(".")[0] in ("pandas", "polars") and hasattr(value, "_repr_html_"):
        data |= {"text/html": encodable(html)} if (html := value._repr_html_()) else {}
    return [{"output_type": "display_data", "data": data, "metadata": {}}]


def _as_output(output: Output) -> Json:
    text = encodable(output.words)
    if output.display and output.display.bundle:
        texts = output.display.bundle, output.display.metadata
        bundle, metadata = (json.loads(it, parse_constant=lambda _nan: None) for it in texts)
        if _WIDGET not in bundle:
            return {"output_type": "display_data", "data": bundle, "metadata": metadata}
    data = {"text/html": clean_html(output.html)} if output.html and not output.display else {}
    if output.image and output.image.mime in ("image/png", "image/jpeg", "image/gif", "image/webp"):
        data = {output.image.mime: output.image.base64}
    if data:
        return {"output_type": "display_data", "data": {"text/plain": text, **data}, "metadata": {}}
    name = "stderr" if output.stderr else "stdout"
    return {"output_type": "stream", "name": name, "text": text.removesuffix("\n") + "\n"}
