"""An attached input that is a file, bytes or a picture, or a few of them."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

from ..._core.errors import BadInput
from ..._core.limits import INPUT_CHARS, INPUT_FILES, WHOLE_CHARS, cut, file_size, plural
from ..._core.transcript import Image, Pdf
from ..sent.content import Content, has_content
from ..sent.text import Unsendable
from .whole import RandomRows, Whole


class Described(NamedTuple):
    text: str
    media: list[Image]
    extent: str  # how much of the input that is, for the user


def contents_of(name: str, value: Any) -> list[Content]:
    """Empty for any other input. A long list of files is one, since it is usually for code to go through."""
    held: Any = value.value if isinstance(value, Whole) else value
    if has_content(held):
        return [Content(name, held)]
    is_list = isinstance(held, list | tuple) and (len(held) <= INPUT_FILES or isinstance(value, Whole))
    if not (is_list and all(map(has_content, held))):
        return []
    places = value.positions if isinstance(value, RandomRows) else range(len(held))
    return [Content(f"{name}[{place}]", item) for place, item in zip(places, held, strict=True)]


def describe_contents(name: str, contents: list[Content], long_edge: int, *, whole: bool) -> Described:
    parts = [_describe(content, long_edge, whole=whole) for content in contents]
    if sum(len(part.text) for part in parts) > WHOLE_CHARS:
        raise BadInput(f"All of {name!r} is over {WHOLE_CHARS:,} characters. Attach a part of it.")
    media = [item for part in parts for item in part.media]
    if len(parts) == 1:
        return parts[0]
    text = "\n".join(f"{content.name}: {part.text}" for content, part in zip(contents, parts, strict=True))
    losses = [part.extent for part in parts if part.extent.startswith(("only", "part"))]
    return Described(text, media, ", ".join([f"{plural(len(parts), 'item')} of {name}", *losses]))


def _describe(content: Content, long_edge: int, *, whole: bool) -> Described:
    name, is_path = content.name, isinstance(content.value, Path)
    path = f"{content.value!r}\n" if is_path else ""
    try:
        loaded = content.load(long_edge)
    except Unsendable as error:
        # A path may be one to write to, or one for the agent's tools to open; bytes may be for its code.
        if whole or content.kind == "image":
            raise
        why, only = error.cause, "the path" if is_path else "the size"
        size = "" if is_path else f"{file_size(len(content.value))}\n"
        return Described(f"{path}{size}(not attached: {why})", [], f"only {only} of {name} ({why})")
    if isinstance(loaded, str):
        text = loaded if whole else cut(loaded, INPUT_CHARS)
        return Described(f"{path}(its text)\n{text}", [], f"{'all' if text == loaded else 'part'} of {name}")
    if isinstance(first := loaded[0], Pdf):
        note = f"(PDF, {file_size(first.size)})"
        return Described(path + note, [Pdf(first.mime, first.base64, name)], f"{name} {note}")
    count = "an image" if len(loaded) == 1 else plural(len(loaded), "image")
    return Described(f"{path}(attached as {count})", loaded, f"{name} as {count}")
