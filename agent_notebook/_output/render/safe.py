"""Text from models and tools, made safe for a page or a terminal: it never runs, and never fetches anything."""

from __future__ import annotations

import html
import re

import nh3

from ..._core.transcript import Image
from .styler import with_cell_styles

_ANSI = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\))")
# Control characters, and those that reorder text: code must read the way it runs.
_HIDDEN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_IMAGE_URL = re.compile(r"data:image/(png|jpeg|gif|webp);base64,[A-Za-z0-9+/=\s]*")
_STYLES = {"color", "background", "background-color", "font-weight", "font-style", "text-align", "text-decoration"}
# Words, numbers, colours and the gradients of `Styler.bar`. No other function and no escape, so no URL.
_DECLARATION = re.compile(r"(?i)(?:\b(?:rgba?|hsla?|linear-gradient)\(|[\w\s#%.,:!/)-])*")


def encodable(text: str) -> str:
    """A delta can end in half of an emoji, which UTF-8 cannot carry."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def visible(text: str) -> str:
    return _HIDDEN.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def without_colours(text: str) -> str:
    return _ANSI.sub("", text)


def escape(text: str) -> str:
    return html.escape(visible(text), quote=False)


def attribute(text: str) -> str:
    return html.escape(visible(text))


def image_html(image: Image, alt: str, kind: str = "anb-figure", style: str = "max-width:100%") -> str:
    url = f"data:{image.mime};base64,{image.base64}"
    if not _IMAGE_URL.fullmatch(url):
        return f"<p>[{escape(image.mime)} image]</p>"
    return f'<img class="{kind}" alt="{attribute(alt)}" src="{url}" style="{style}">'


def clean_html(markup: str) -> str:
    """HTML that an object in the kernel produced, such as a frame's."""
    return nh3.clean(
        # A screen reader takes a frame's corner for a header.
        with_cell_styles(encodable(markup)).replace("<th></th>", "<td></td>"),
        attributes={**nh3.ALLOWED_ATTRIBUTES, "*": {"style"}},
        attribute_filter=_fetching_nothing,
        filter_style_properties=_STYLES,
        url_schemes={"http", "https", "mailto", "data"},
    )


def _fetching_nothing(_element: str, name: str, value: str) -> str | None:
    if name == "style":
        return ";".join(part for part in value.split(";") if part.strip() and _DECLARATION.fullmatch(part)) or None
    if name == "src":
        return value if _IMAGE_URL.fullmatch(value) else None
    return None if name == "href" and not value.startswith(("http", "mailto:")) else value
