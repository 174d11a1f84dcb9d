"""TeX to the MathML that browsers draw unaided (MathML Core).

latex2mathml passes on whatever the TeX asks for, such as links, colours and raw tags. So its tree is written out here,
with only known elements and attributes, and with all text escaped.
"""

from __future__ import annotations

import html
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING

from .safe import attribute, escape

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_TOKENS = {"mi", "mn", "mo", "mtext"}
_ROWS = {"mrow", "mstyle", "msqrt", "mpadded", "mphantom", "menclose", "mtd"}
_CHILD_COUNTS = {"mfrac": 2, "mroot": 2, "msub": 2, "msup": 2, "munder": 2, "mover": 2, "msubsup": 3, "munderover": 3}
_ELEMENTS = {*_TOKENS, *_ROWS, *_CHILD_COUNTS, "mspace", "mtable", "mtr"}
_SHORT_LENGTH = r"0|[0-4]?(\.\d+)?(em|ex)"
_ATTRIBUTES = {
    **dict.fromkeys(["accent", "displaystyle", "fence", "largeop", "movablelimits", "stretchy"], "true|false"),
    **dict.fromkeys(["width", "minsize", "maxsize", "linethickness", "lspace", "rspace"], _SHORT_LENGTH),
    "columnalign": "left|right",
    "form": "prefix|infix|postfix",
    "mathvariant": "normal",
    "scriptlevel": "[012]",
}
# What latex2mathml does not know, or browsers draw badly. It would also number each `align` from 1.
_REWRITES: dict[str, str | Callable[[re.Match[str]], str]] = {
    r"\\begin\{align(?:at|ed)(?:at)?\*?\}\{\d\}": r"\\begin{align*}",
    r"\\(begin|end)\{(?:align(?:ed)?(?:at)?|split)\*?\}": r"\\\1{align*}",
    r"\\begin\{eqnarray\*?\}": r"\\begin{array}{rcl}",
    r"\\begin\{(?:gather|gathered|multline)\*?\}": r"\\begin{array}{c}",
    r"\\end\{(?:eqnarray|gather|gathered|multline)\*?\}": r"\\end{array}",
    r"\\(begin|end)\{dcases\}": r"\\\1{cases}",
    r"\\(?:begin|end)\{equation\*?\}|\\label\{[^{}]*\}|\\(?:nonumber|notag)\b": " ",
    r"(\\\\)\[[\d.]+[a-z]{2}\]": r"\1",
    r"\\mathrm\{([A-Za-z]{2,})\}": r"{\\text{\1}}",
    r"\\begin\{vmatrix\}": r"\\left|\\begin{matrix}",
    r"\\end\{vmatrix\}": r"\\end{matrix}\\right|",
    r"\\not\s*=": r"\\neq ",
    r"\\not\s*\\in\b": r"\\notin",
    r"\\arg(?![A-Za-z])": r"\\operatorname{arg}",
    r"(?<![\d,}])(\d+(?:\{,\}\d{3})+)": lambda number: rf"{{\text{{{number[0].replace('{,}', ',')}}}}}",
    r"\\tag\b": r"\\qquad\\tag",
}
_ENTITY = re.compile(r"&#x[0-9A-Fa-f]{1,6};")
_FUNCTION = re.compile(r"[A-Za-z]{2,}")
_WITH_LIMITS = {"lim", "max", "min", "sup", "inf"}
_LETTERLIKE = {"FRAKTUR": "BLACK-LETTER"}
_SIGNS = {"-": "−", "*": "∗", "~": "∼"}
_OPERATORS = {*"±∓~:;⟹⟸⟺⟶⟵⟼⩽⩾"}  # latex2mathml takes these for letters, which get no space around them


@lru_cache(maxsize=1024)  # the end of a streaming answer is drawn again and again
def to_mathml(tex: str, display: bool) -> str | None:
    """None where the TeX is broken, or uses a command that is not known."""
    from latex2mathml.converter import convert_to_element

    source, mode = tex, "block" if display else "inline"
    for pattern, replacement in _REWRITES.items():
        source = re.sub(pattern, replacement, source)
    braces = re.sub(r"(?s)\\.", "", source)
    if braces.count("{") != braces.count("}"):
        return None
    with suppress(Exception):  # its errors share no base class, and bad TeX also raises IndexError and the like
        [row] = convert_to_element(source, display=mode)
        return f'<math{" display=block" * display} alttext="{attribute(tex)}">{"".join(map(_written, row))}</math>'
    return None


def _written(element: Element) -> str:
    tag = element.tag
    is_struck_out = element.get("notation", "box") != "box"
    if tag not in _ELEMENTS or is_struck_out or len(element) != _CHILD_COUNTS.get(tag, len(element)):
        raise ValueError(f"A browser cannot draw this <{tag}>.")
    given = element.attrib
    kept = {name: given[name] for name in given if re.fullmatch(_ATTRIBUTES.get(name, "(?!)"), given[name])}
    if tag == "mspace" and given.get("linebreak"):
        kept["width"] = "2em"  # browsers do not break a formula, and the two lines must not read as a product
    if tag == "mtable" and element.find("mtr/mtd[@columnalign='right']") is not None and "displaystyle" in kept:
        kept["class"] = "anb-aligned"
    if tag == "msub" and element[0].tag == "mo" and element[0].text in _WITH_LIMITS:
        tag = "munder"
        element[0].set("movablelimits", "true")  # beside it in a line of text, and under it in a display
    text = _text_of(element)
    if tag in ("mi", "mo") and _FUNCTION.fullmatch(text):  # "sin x" and not "sinx"
        tag, kept = "mo", {**kept, "lspace": "0.1em", "rspace": "0.17em"}
    elif tag == "mi" and text in _OPERATORS:
        tag, text = "mo", _SIGNS.get(text, text)
    attributes = "".join(f' {name}="{value}"' for name, value in kept.items())
    return f"<{tag}{attributes}>{escape(text)}{''.join(map(_written, element))}</{tag}>"


def _text_of(element: Element) -> str:
    text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), element.text or "")
    if element.tag == "mtext":
        text = re.sub(r"\\([%$&#_{}\xa0])", r"\1", text)
    if re.search(r"\\\S", text):
        raise ValueError(f"{text} was not understood.")
    variant = element.get("mathvariant", "normal")
    text = _SIGNS.get(text, text) if element.tag == "mo" else text
    return text if variant == "normal" else "".join(_styled(character, variant) for character in text)


def _styled(character: str, variant: str) -> str:
    """Browsers ignore `mathvariant`, and want Unicode's own bold, script and double-struck letters."""
    style = variant.upper().replace("BOLD-", "BOLD ").replace("SANS-SERIF-", "SANS-SERIF ")
    letter = re.sub(r"LATIN |GREEK |LETTER ", "", unicodedata.name(character, ""))
    for name in (f"MATHEMATICAL {style} {letter}", f"{_LETTERLIKE.get(style, style)} {letter}"):
        with suppress(KeyError):
            return unicodedata.lookup(name)
    return character
