"""Highlighted code and diffs."""

from __future__ import annotations

import difflib
from functools import lru_cache
from itertools import groupby

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename, get_lexer_by_name
from pygments.token import Token, _TokenType
from pygments.util import ClassNotFound

from .safe import escape, visible

_LONGEST_HIGHLIGHTED = 20_000  # past this, colours cost more time and bytes than they are worth
# Pygments' own class names, which JupyterLab colours even where it drops our stylesheet.
_CLASSES = {
    Token.Comment: "c",
    Token.Keyword: "k",
    Token.Operator.Word: "k",
    Token.Operator: "o",
    Token.String: "s",
    Token.Number: "m",
    Token.Name.Function: "nf",
    Token.Name.Class: "nf",
    Token.Name.Tag: "nf",
    Token.Name.Builtin: "nb",
    Token.Generic.Inserted: "gi",
    Token.Generic.Deleted: "gd",
}


def code_html(code: str, language: str = "") -> str:
    lexer = _lexer(language.lower()) if len(code) <= _LONGEST_HIGHLIGHTED else None
    if lexer is None:
        return f"<pre>{escape(code)}</pre>"
    spans = []
    for name, tokens in groupby(lexer.get_tokens(visible(code)), lambda token: _class_of(token[0])):
        text = escape("".join(value for _, value in tokens))
        spans.append(f"<span class={name}>{text}</span>" if name else text)
    return f"<pre class=highlight>{''.join(spans)}</pre>"


def diff_html(old: str, new: str, *, whole: bool) -> str:
    before, after = old.split("\n"), new.split("\n")  # a change of line ends must show
    lines = list(difflib.unified_diff(before, after, n=len(before) if whole else 3, lineterm=""))[2:]
    spans = []
    for line in lines[1:] or [f" {line}" for line in after]:
        name = {"+": "gi", "-": "gd"}.get(line[:1], "anb-same")
        spans.append(f"<span class={name}>{'⋯' if line.startswith('@@') else escape(line)}\n</span>")
    return f'<pre class="highlight anb-diff">{"".join(spans)}</pre>'


@lru_cache(maxsize=64)
def language_of(suffix: str) -> str:
    lexer = find_lexer_class_for_filename(f"file{suffix}") if suffix else None
    return lexer.aliases[0] if lexer and lexer.aliases else ""


@lru_cache(maxsize=64)
def _lexer(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language, stripnl=False, ensurenl=False) if language else None
    except ClassNotFound:
        return None


@lru_cache(maxsize=512)
def _class_of(token: _TokenType) -> str:
    return _CLASSES.get(token) or (_class_of(token.parent) if token.parent else "")
