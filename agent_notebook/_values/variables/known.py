"""The outlines that the model has, read from the very messages that it is given.

Nothing else is kept, so this is right after a rewind, an undo, a replay, or a prompt that the model never heard.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from ..._core.transcript import Json
from .listing import DELETED, HEADING, NEWS_HEADING

_UNSURE = ""  # equal to no outline, so the variable is sent again, or named if it is gone
_OPENINGS = tuple(f"<notebook_context>\n{heading}\n" for heading in (HEADING, NEWS_HEADING))
_CLEAR = "<command-name>/clear</command-name>"
_CHANGES = re.compile(r"\n<notebook_changes>\n([^<]*)</notebook_changes>")


def known_outlines(entries: Iterable[Json]) -> dict[str, str]:
    """Each name's latest outline, from the CLI's log of the turns that the model remembers."""
    known: dict[str, str] = {}
    for entry in entries:
        if entry.get("isSidechain"):
            continue
        if entry.get("subtype") == "compact_boundary":
            known = dict.fromkeys(known, _UNSURE)
        elif entry.get("type") == "user" and not (entry.get("isMeta") or entry.get("isCompactSummary")):
            blocks = _blocks(entry.get("message", {}).get("content"))
            # A block that stands alone is a prompt, whatever it looks like.
            if len(blocks) > 1 and blocks[0].get("type") == "text":
                _read_context(str(blocks[0].get("text")), known)
            for block in blocks:
                if block.get("type") == "tool_result":
                    _read_result(block, known)
                elif str(block.get("text")).startswith(_CLEAR):
                    known = dict.fromkeys(known, _UNSURE)
    return known


def _read_context(text: str, known: dict[str, str]) -> None:
    if not text.startswith(_OPENINGS):
        if f"\n\n{HEADING}\n" in text:  # an old record has its outlines after its inputs, which could imitate them
            known.update(dict.fromkeys(known, _UNSURE))
        return
    section = re.split(r"\n\n|\n</notebook_context>", text, maxsplit=1)[0]
    for line in section.split("\n")[2:]:
        name, separator, outline = line.partition(": ")
        if name == DELETED:
            for deleted in outline.split(", "):
                known.pop(deleted, None)
        elif separator:
            known[name] = outline


def _read_result(result: Json, known: dict[str, str]) -> None:
    """The model was told what its code changed, so a variable that has been put back since is news to it."""
    for block in _blocks(result.get("content")):
        for report in _CHANGES.findall(str(block.get("text", ""))):
            for name, summary in re.findall(r"(?m)^(\w+): (.*)", report):
                if summary == "deleted":
                    known.pop(name, None)
                elif name in known or not name.startswith("_"):  # those are never outlined
                    known[name] = _UNSURE


def _blocks(content: object) -> list[Json]:
    if isinstance(content, list):
        return [block for block in content if isinstance(block, dict)]
    return [{"type": "text", "text": content}]
