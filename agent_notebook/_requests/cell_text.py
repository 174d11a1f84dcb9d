"""A notebook's cells as the model reads them, and the part of that which a replay compares."""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass

from .._core.limits import cut, one_line, plural
from .._core.transcript import Image, Json
from .._hosts.cells import AGENT_CELL
from .._hosts.displays import described
from .._output.render.safe import encodable, without_colours
from .._values.set_order import with_sets_sorted

SOURCE_CHARS, OUTPUT_CHARS = 12_000, 6_000  # for each cell
_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_OUR_TAGS = re.compile(r"(?i)<(?=\s*/?\s*(cell|output|stderr|notebook_context|notebook_changes|system-reminder)\b)")
_CELL = re.compile(r'(?s)<cell place="\d+ (above|below)" type="([^"]*)">\n(.*?)</cell>')
# What differs between two runs of the same cell: warnings, addresses, execution counts and the kernel's file names.
_UNSTEADY = re.compile(r"(?s)<stderr>.*?</stderr>\n|(?<= at )0x[0-9a-fA-F]{6,}\b|(?<=In\[)\d+|ipykernel_\d+")
_UNKNOWN = "<output>Not known: this cell ran before agent-notebook was loaded.</output>\n"
_FIGURE = re.compile(r"\[figure (\w{8})(, not sent)?\]")


@dataclass(frozen=True)
class CellText:
    name: str  # for the user, on a card
    text: str
    images: list[Image]

    def without_images(self) -> CellText:
        return CellText(self.name, _FIGURE.sub(r"[figure \1, not sent]", self.text), [])


@dataclass(frozen=True)
class SteadyCell:
    """A cell that was sent, without what differs between two runs of it."""

    side: str
    kind: str
    body: str

    @property
    def has_run_above(self) -> bool:
        return (self.side, self.kind) == ("above", "code")

    def agrees_with(self, other: SteadyCell) -> bool:
        """Where either one's output is not known, the source decides."""
        if (self.side, self.kind) != (other.side, other.kind):
            return False
        if _UNKNOWN in self.body + other.body:
            return self.body.partition("<output>")[0] == other.body.partition("<output>")[0]
        return self.body == other.body


def cell_text(cell: Json, place: str) -> CellText:
    """`place` is such as "2 above"."""
    source, kind = str(cell.get("source", "")), cell.get("cell_type", "code")
    if kind == "code" and cell.get("execution_count") is None and not cell.get("outputs"):
        kind = "code, not run"
    images: list[Image] = []
    shown: list[str] = []
    warnings: list[str] = []
    # An agent cell's output is in the conversation already, and has times and costs that no replay would repeat.
    for output in () if AGENT_CELL.match(source) else cell.get("outputs", ()):
        is_stderr = output.get("name") == "stderr"
        (warnings if is_stderr else shown).append(_output_text(output, images))
    shown += [_figure(data, images) for data in cell.get("attachments", {}).values()]
    body = _plain(source, SOURCE_CHARS) + _tagged("output", shown, OUTPUT_CHARS) + _tagged("stderr", warnings, 1_000)
    if cell.get("metadata", {}).get("agent_notebook") == {"outputs_unknown": True}:
        body += _UNKNOWN
    name = _name(place, source, kind, has_output=any(shown) or any(warnings))
    return CellText(name, f'<cell place="{place}" type="{kind}">\n{body}</cell>', images)


def steady_cells(text: str) -> list[SteadyCell]:
    steady = _FIGURE.sub(r"\1", _UNSTEADY.sub("", text))
    return [SteadyCell(side, kind, with_sets_sorted(body)) for side, kind, body in _CELL.findall(steady)]


def _name(place: str, source: str, kind: str, *, has_output: bool) -> str:
    """It says how much it does not show, since any of that may be a secret."""
    first, *rest = source.strip().splitlines() or [""]
    facts = ["Markdown"] if kind == "markdown" else []
    if rest:
        facts.append(plural(len(rest), "more line"))
    if has_output:
        facts.append("with its output")
    return f"{place}: {one_line(first, 60)}" + (f"  [{', '.join(facts)}]" if facts else "")


def _output_text(output: Json, images: list[Image]) -> str:
    if output.get("output_type") == "stream":
        return "".join(output.get("text", ""))
    if output.get("output_type") == "error":
        return "\n".join(output.get("traceback") or [f"{output.get('ename')}: {output.get('evalue')}"]) + "\n"
    data = output.get("data", {})
    if "agent_notebook" in output.get("metadata", {}) or 'class="anb ' in str(data.get("text/html")):
        return ""
    if figure := _figure(data, images):
        return figure
    label, content = described(data)
    return f"{content}\n" if label in ("text", "HTML") and content else f"[{label}]\n{content}".rstrip() + "\n"


def _figure(data: Json, images: list[Image]) -> str:
    mime = next((mime for mime in _IMAGE_TYPES if isinstance(data.get(mime), str)), None)
    if mime is None:
        return ""
    images.append(image := Image(mime, "".join(data[mime].split())))
    return f"[figure {hashlib.sha256(image.base64.encode()).hexdigest()[:8]}]\n"


def _tagged(tag: str, texts: list[str], limit: int) -> str:
    return f"<{tag}>\n{_plain(text, limit)}</{tag}>\n" if (text := "".join(texts)).strip() else ""


def _plain(text: str, limit: int) -> str:
    return _OUR_TAGS.sub("&lt;", cut(encodable(without_colours(text)), limit)).rstrip() + "\n"
