"""What the person reads of a row: its text, its images, and the names of its documents."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..._core.errors import BadInput
from ..._core.limits import file_size, one_line
from ..._output.render.grid import shown_text
from ..._output.render.safe import attribute, escape, image_html
from ..._rows.source import Source
from ..._values.sent.content import Content, has_content

_IMAGE_EDGE = 900
_MOST_CHARS = 100_000
_MOST_IMAGES = 12
_FACT_CHARS = 32
_GIST_CHARS = 120


def row_html(source: Source, position: int, columns: Sequence[str]) -> str:
    """Short values stand in a line above the text, unless they are all there is."""
    values = {name: source.values(name, position, 1)[0] for name in columns}
    main = {name: value for name, value in values.items() if not _is_short(value)}
    main = main or {name: values[name] for name in list(values)[-1:]}
    facts = [("row", source.label(position)), *((name, it) for name, it in values.items() if name not in main)]
    line = "".join(f"<span>{escape(name)} <b>{_text_html(value)}</b></span> " for name, value in facts)
    body = "".join(
        f"<small>{escape(name)}</small>" * (len(main) > 1) + _value_html(name, value) for name, value in main.items()
    )
    reading = f'<div class=anb-reading tabindex=0 role=group aria-label="The row">{body}</div>'
    return f"<div class=anb-facts>{line}</div>{reading}"


def beside_html(source: Source, position: int, columns: Sequence[str]) -> str:
    """What else the model said, such as its reason."""
    values = {name: source.values(name, position, 1)[0] for name in columns}
    return "".join(
        f"<p class=anb-beside><b>{escape(name)}</b> {escape(one_line(_words(value), 1000))}</p>"
        for name, value in values.items()
        if value is not None
    )


def gist(source: Source, position: int, columns: Sequence[str]) -> str:
    values = [source.values(name, position, 1)[0] for name in columns]
    main = [value for value in values if not _is_short(value)] or values
    return one_line(" · ".join(_words(value) for value in main if value is not None), _GIST_CHARS)


def _is_short(value: Any) -> bool:
    if has_content(value) or isinstance(value, list | dict):
        return False
    return not isinstance(value, str) or (len(value) <= _FACT_CHARS and " " not in value and value.isascii())


def _words(value: Any) -> str:
    if isinstance(value, Path):
        return value.name
    if isinstance(value, bytes | bytearray):
        return file_size(len(value))
    if isinstance(value, list) and any(map(has_content, value)):
        return ", ".join(map(_words, value))
    return "an image" if has_content(value) else shown_text(value)


def _text_html(value: Any) -> str:
    if value is None or not (text := shown_text(value)).strip():
        return "<span class=anb-null>empty</span>"
    more = len(text) - _MOST_CHARS
    return escape(text[:_MOST_CHARS]) + f"<span class=anb-null> … and {more:,} more characters</span>" * (more > 0)


def _value_html(name: str, value: Any) -> str:
    if isinstance(value, list) and any(map(has_content, value)):
        more = len(value) - _MOST_IMAGES
        rest = f"<p class=anb-null>and {more:,} more</p>" * (more > 0)
        return "".join(_value_html(name, item) for item in value[:_MOST_IMAGES]) + rest
    if not has_content(value):
        return f"<div class=anb-prose dir=auto>{_text_html(value)}</div>"
    content = Content(name, value)
    title = f' title="{attribute(str(value))}"' if isinstance(value, Path) else ""
    caption = f"<div class=anb-file{title}>{escape(_words(value))}</div>"
    if content.kind == "PDF":
        return f"<div class=anb-document><span class=anb-chip>PDF</span>{caption}</div>"
    try:
        loaded = content.load(_IMAGE_EDGE)
    except BadInput as error:
        return f"{caption}<p class=anb-warning>{escape(str(error))}</p>"
    if isinstance(loaded, str):
        return f"{caption}<div class=anb-prose dir=auto>{_text_html(loaded)}</div>"
    images = "".join(image_html(page, name, "anb-picture", "") for page in loaded[:_MOST_IMAGES])
    return images + caption * isinstance(value, Path)
