"""Markdown to HTML. Raw HTML stays text, and images become links, so the page fetches nothing."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.dollarmath import dollarmath_plugin

from .code import code_html
from .safe import attribute, escape

# TeX that links, styles, loads, or defines macros for the rest of the page. It is shown instead of typeset.
_UNSAFE_TEX = re.compile(
    r"\\(href|url|style|class|cssId|data|require|autoload|setOptions|includegraphics|unicode|mmlToken|bbox|enclose"
    r"|font[a-z]*|[gex]?def|let|(re)?new[a-z]+|Declare[A-Za-z]+)(?![a-zA-Z])|url\s*\("
)
_LINK = 'target="_blank" rel="noopener noreferrer"'
Tokens = Sequence[Token]


@dataclass(frozen=True)
class MarkdownBlock:
    """One top-level block, and the lines of the source that it takes."""

    kind: str
    start: int
    end: int
    tokens: Tokens

    def html(self) -> str:
        rendered: str = _parser.renderer.render(self.tokens, _parser.options, {})
        return rendered.rstrip("\n")


def parse(source: str) -> list[MarkdownBlock]:
    tokens = _parser.parse(source)
    starts = [i for i, token in enumerate(tokens) if token.level == 0 and token.nesting >= 0]
    blocks = []
    for first, after in zip(starts, [*starts[1:], len(tokens)], strict=False):
        start, end = tokens[first].map or (0, 0)
        blocks.append(MarkdownBlock(tokens[first].type.removesuffix("_open"), start, end, tokens[first:after]))
    return blocks


def _fence(_renderer: Any, tokens: Tokens, i: int, *_: Any) -> str:
    language = tokens[i].info.strip().partition(" ")[0]
    return code_html(tokens[i].content.removesuffix("\n"), language)


def _math(_renderer: Any, tokens: Tokens, i: int, *_: Any) -> str:
    tex, inline = tokens[i].content.strip(), tokens[i].type == "math_inline"
    tag = "div" if tokens[i].block else "span"
    if _UNSAFE_TEX.search(tex):
        return f"<{tag}><code>{escape(tex)}</code></{tag}>"
    opening, closing = (r"\(", r"\)") if inline else (r"\[", r"\]")
    return f'<{tag} class="anb-math tex2jax_process mathjax_process">{opening}{escape(tex)}{closing}</{tag}>'


def _image(_renderer: Any, tokens: Tokens, i: int, *_: Any) -> str:
    url, label = str(tokens[i].attrs["src"]), escape(tokens[i].content or "image")
    return f'<a href="{attribute(url)}" {_LINK}>{label}</a>'


def _link(_renderer: Any, tokens: Tokens, i: int, *_: Any) -> str:
    return f'<a href="{attribute(str(tokens[i].attrs["href"]))}" {_LINK}>'


def _is_plain_link(url: str) -> bool:
    return bool(re.match(r"(?i)https?:|mailto:|[^:]*$", url.strip()))


_parser = MarkdownIt("js-default")
_parser.use(dollarmath_plugin, allow_space=False, allow_digits=False, allow_labels=False, double_inline=True)
_parser.validateLink = _is_plain_link  # type: ignore[method-assign]
for _name, _rule in {
    "fence": _fence,
    "code_block": _fence,
    "math_inline": _math,
    "math_inline_double": _math,
    "math_block": _math,
    "image": _image,
    "link_open": _link,
    "table_open": lambda *_: "<div class=anb-scroll><table>",
    "table_close": lambda *_: "</table></div>",
}.items():
    _parser.add_render_rule(_name, _rule)
