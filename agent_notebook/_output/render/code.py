"""Highlighted code and diffs."""

from __future__ import annotations

import difflib
import re
import time
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import groupby
from operator import itemgetter

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename, get_all_lexers, get_lexer_by_name
from pygments.token import Token, _TokenType

from .budget import Budget
from .safe import escape, visible

_LONGEST_HIGHLIGHTED = 20_000  # past this, colours cost more time and bytes than they are worth
_MOST_MARKED_LINES, _LONGEST_MARKED_LINE = 600, 300
# Each lexer takes long to load, and one match of a rarely used one can take minutes.
_LANGUAGES = frozenset(
    re.findall(
        r"\S+",
        "bash batch c console cpp csharp css diff docker go graphql haskell html ini java javascript json julia kotlin "
        "lua make markdown matlab mysql perl php postgresql powershell pycon pytb python r ruby rust sas scala sql "
        "stan stata swift tex toml tsql typescript xml yaml",
    )
)
# A very long word, gap or line: lexers' patterns backtrack over these within one match, which nothing can interrupt.
_PITFALL = re.compile(r"(?m)(?<!\w)\w{200}|(?<!\s)\s{120}|^.{1000}")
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


def code_html(code: str, language: str = "", budget: Budget | None = None) -> str:
    name = _lexer_names().get(language.lower())
    if name is None or len(code) > _LONGEST_HIGHLIGHTED:
        return f"<pre>{escape(code)}</pre>"
    spans = []
    for kind, tokens in groupby(_coloured(visible(code), _lexer(name), budget or Budget.for_text(code)), itemgetter(0)):
        text = escape("".join(value for _, value in tokens))
        spans.append(f"<span class={kind}>{text}</span>" if kind else text)
    return f"<pre class=highlight>{''.join(spans)}</pre>"


def _coloured(code: str, lexer: Lexer, budget: Budget) -> Iterator[tuple[str, str]]:
    """All of the code, as classes and texts. What lies past the budget, or from a lexer's pitfall on, has no class."""
    pitfall = _PITFALL.search(code)
    # Some lexers only see a comment that has its line end.
    tokens = lexer.get_tokens_unprocessed(code[: pitfall.start() if pitfall else None] + "\n")
    at, clock = 0, time.thread_time()
    for count, (_, token, text) in enumerate(tokens if budget.pay(20) else (), 1):
        if not code.startswith(text, at):
            text = text.removesuffix("\n")
            if not code.startswith(text, at):
                break
        yield _class_of(token), text
        at += len(text)
        if count % 8 == 0:
            # Only the clock sees a pattern that backtracks. The cap keeps a garbage collection from counting as one.
            before, clock = clock, time.thread_time()
            if not budget.pay(max(24, min(int((clock - before) * 500_000), 3000))):
                break
    yield "", code[at:]


def diff_html(lines: list[str]) -> str:
    """Each line begins with "+", "-", " ", or "@" for a heading."""
    texts = [escape(line.removeprefix("@")) for line in lines]
    for pair in re.finditer(r"(?<!-)-\+(?!\+)", "".join(line[:1] for line in lines[:_MOST_MARKED_LINES])):
        at = pair.start()
        if max(len(lines[at]), len(lines[at + 1])) <= _LONGEST_MARKED_LINE:
            old, new = _with_changed_words(lines[at][1:], lines[at + 1][1:])
            texts[at : at + 2] = f"-{old}", f"+{new}"
    kinds = [{"+": "gi", "-": "gd", "@": "anb-place"}.get(line[:1], "anb-same") for line in lines]
    spans = (f"<span class={kind}>{text}\n</span>" for kind, text in zip(kinds, texts, strict=True))
    return f'<pre class="highlight anb-diff">{"".join(spans)}</pre>'


def _with_changed_words(old: str, new: str) -> tuple[str, str]:
    """Both lines as HTML, with the words that differ in bold."""
    before, after = re.findall(r"\w+|\W", old), re.findall(r"\w+|\W", new)

    def part(words: list[str], kind: str) -> str:
        text = escape("".join(words))
        return f"<b>{text}</b>" if text and kind != "equal" else text

    steps = difflib.SequenceMatcher(None, before, after).get_opcodes()
    return (
        "".join(part(before[start:end], kind) for kind, start, end, _, _ in steps),
        "".join(part(after[start:end], kind) for kind, _, _, start, end in steps),
    )


@lru_cache(maxsize=64)
def language_of(suffix: str) -> str:
    lexer = find_lexer_class_for_filename(f"file{suffix}") if suffix else None
    return lexer.aliases[0] if lexer and lexer.aliases else ""


@cache
def _lexer_names() -> dict[str, str]:
    lexers = (aliases for _, aliases, _, _ in get_all_lexers(plugins=False))
    known = {alias: aliases[0] for aliases in lexers if _LANGUAGES.intersection(aliases) for alias in aliases}
    return known | {"ipython": "python", "ipython3": "python", "jsonc": "json", "yml": "yaml"}


@cache
def _lexer(name: str) -> Lexer:
    return get_lexer_by_name(name)


@lru_cache(maxsize=512)
def _class_of(token: _TokenType) -> str:
    return _CLASSES.get(token) or (_class_of(token.parent) if token.parent else "")
