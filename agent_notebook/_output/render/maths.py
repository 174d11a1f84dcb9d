"""Finds TeX between any of its four delimiters or in an environment, tells it from money, and draws it.

Every search for a closing delimiter stops at the next opening one, so unclosed delimiters cost no more than text.
"""

from __future__ import annotations

import re

from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

from .budget import Budget
from .mathml import to_mathml
from .safe import escape

# TeX that links, styles, loads, or defines macros for the rest of the page. It is shown instead of typeset.
_UNSAFE_TEX = re.compile(
    r"\\(href|url|style|class|cssId|data|require|autoload|setOptions|includegraphics|unicode|mmlToken|bbox|enclose"
    r"|font[a-z]*|[gex]?def|let|(re)?new[a-z]+|Declare[A-Za-z]+)(?![a-zA-Z])|url\s*\("
)
_BEGIN = re.compile(
    r"\\begin\{(?P<name>(?:align|alignat|equation|eqnarray|gather|multline)\*?"
    r"|aligned|gathered|split|cases|array|[pbBvV]?matrix)\}"
)
_FORMULA = re.compile(
    r"(?<!\$)\$\$(?P<dollars>(?:[^$\\`]|\\.)(?:[^$\\`]|\\.|\$(?!\$))*)\$\$(?!\$)"
    r"|\$(?P<dollar>(?:[^$\\`]|\\.)+)\$"
    r"|\\\((?P<round>(?:[^\\`]|\\[^()])+)\\\)"
    r"|\\\[(?P<square>(?:[^\\`]|\\[^][])+)\\\]"
    rf"|(?P<environment>{_BEGIN.pattern}"
    r"(?:[^\\`]|\\(?!(?:begin|end)\{(?P=name)\}).)*\\end\{(?P=name)\})",
    re.DOTALL,
)
_DISPLAY_DELIMITER = re.compile(r"(?<![$\\])\$\$(?!\$)|(?<!\\)\\[][]")
_TEX_SIGN = re.compile(r"[\\^_=]")
_WORD = re.compile(r"(?<![\w\\])[^\W\d_]{3}|\s(?:or|to|vs|in|at|of|is)\s|[\u3000-\u9fff\uac00-\ud7af\uff00-\uffef]")
_CITATION = re.compile(r"\d[\d,\u2013 -]*")
_LETTER_OR_DIGIT = re.compile(r"[A-Za-z0-9]")
_AMOUNT = re.compile(r"-?\.?\d")
_DISPLAYED = ("dollars", "square", "environment")
_MATHML = re.compile(r"(?s)<span class=anb-mathml.*?</math></span>|</?annotation>")
_FORMULA_PRICE, _CHARACTER_PRICE = 140, 8


def formula_at(text: str, start: int, end: int) -> re.Match[str] | None:
    match = _FORMULA.match(text, start, end)
    if match is None:
        return None
    tex = match[match.lastgroup or 0]
    if match.lastgroup == "dollar":
        is_maths = _is_maths(tex, before=text[start - 1 : start], after=text[match.end() : match.end() + 3])
    elif match.lastgroup == "square":  # Markdown escapes plain brackets in the same way
        is_maths = not _CITATION.fullmatch(tex) and (tex[0].isspace() or not _is_prose(tex))
    elif match.lastgroup == "dollars":  # also a price range, as in "$$ or $$"
        is_maths = tex[0].isalnum() or not _is_prose(tex)
    else:
        is_maths = True
    return match if is_maths and tex.strip() else None


def _is_prose(tex: str) -> bool:
    return not _TEX_SIGN.search(tex) and bool(_WORD.search(tex))


def _is_maths(tex: str, *, before: str, after: str) -> bool:
    """Whether two single dollar signs belong together, or each to a price, a unit or a shell variable."""
    has_command = bool(re.search(r"\\[A-Za-z]|\^", tex))
    if _AMOUNT.match(tex) and _AMOUNT.match(after) and not has_command:  # $.50 to ~$.75
        return False
    after = after[:1]
    if tex[0].isspace() or tex[-1].isspace():
        is_padded = tex[0] == tex[-1] == " " and not _LETTER_OR_DIGIT.search(before + after)
        return is_padded and (has_command or bool(re.fullmatch(" [A-Za-z] ", tex)))
    if tex[0] in ")/,;:" or tex[-1] in "(/" or "**" in tex:  # ($M) and ($K); $/kg
        return has_command and tex[-1] != "("
    if _LETTER_OR_DIGIT.match(before) and tex[0] not in "\\^_":  # US$5, but CO$_2$
        return False
    if after.isascii() and after.isdigit():  # $5-$10, but $\pm$3
        return tex[0] == "\\"
    if _LETTER_OR_DIGIT.match(after):  # $HOME:$PATH, but $n$th
        return has_command or tex[0] == "_" or (len(tex) == 1 and tex.isalpha())
    if _AMOUNT.match(tex) or re.match(r"[kKMB][,.)]? \w\w", tex):  # $5 or 5$
        return not _is_prose(tex)
    return True


def is_unsafe(tex: str) -> bool:
    return bool(_UNSAFE_TEX.search(tex))


def formula_html(tex: str, budget: Budget, *, display: bool, tag: str = "span") -> str:
    """MathML and its TeX, of which a page shows one.

    A sanitiser that drops <math> would leave "x2" of x squared. It drops the stylesheet too, so the MathML is hidden
    unless that is there. MathJax passes over an <annotation>, so it typesets the TeX only once that tag is dropped.
    """
    tex = tex.strip()
    as_written = f"<{tag}><code>{escape(tex)}</code></{tag}>"
    if is_unsafe(tex):
        return as_written
    price = _FORMULA_PRICE + _CHARACTER_PRICE * len(tex)
    mathml = to_mathml(tex, display) if price <= budget.left and budget.pay(price) else None
    if mathml is None:
        return as_written
    opening, closing = (r"\[", r"\]") if display else (r"\(", r"\)")
    source = f'<span class="tex2jax_process mathjax_process">{opening}{escape(tex)}{closing}</span>'
    return (
        f'<{tag} class=anb-math><span class=anb-mathml style="display:none">{mathml}</span>'
        f"<span class=anb-tex><annotation>{source}</annotation></span></{tag}>"
    )


def with_only_tex(html: str) -> str:
    """For HTML that will be shown without our stylesheet."""
    return _MATHML.sub("", html)


def inline_rule(state: StateInline, silent: bool) -> bool:
    if state.src[state.pos] not in "$\\":
        return False
    match = formula_at(state.src, state.pos, state.posMax)
    if match is None:
        return False
    if not silent:
        state.env["budget"].pay(36)
        html = formula_html(match[match.lastgroup or 0], state.env["formulas"], display=match.lastgroup in _DISPLAYED)
        state.push("html_inline", "", 0).content = html
    state.pos = match.end()
    return True


def line_text(state: StateBlock, line: int) -> str:
    return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]].rstrip()


def block_rule(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A display formula on lines of its own, which must not be read as lists or headings."""
    first = line_text(state, start)
    if not ("$$" in first or "\\[" in first or _BEGIN.match(first)) or state.is_code_block(start):
        return False
    state.env["budget"].pay(20 + len(first) // 4)
    whole = formula_at(first, 0, len(first))
    if whole and whole.end() == len(first) and whole.lastgroup in _DISPLAYED:
        found: tuple[str, str, str, int] | None = "", whole[whole.lastgroup or 0], "", start
    elif begin := _BEGIN.match(first):
        found = _spread_environment(state, begin, start, end)
    else:
        found = _spread_formula(state, start, end)
    if found is None or silent:
        return found is not None
    before, tex, after, last = found
    state.line = last + 1
    html = formula_html(tex, state.env["formulas"], display=True, tag="div")
    if not before and not after:
        token = state.push("html_block", "", 0)
        token.content, token.map = html, [start, state.line]
        return True
    state.push("formula_open", "div", 1).map = [start, state.line]
    state.push("inline", "", 0).content = before
    state.push("html_block", "", 0).content = html
    state.push("inline", "", 0).content = after
    state.push("formula_close", "div", -1)
    return True


def _spread_environment(
    state: StateBlock, begin: re.Match[str], start: int, end: int
) -> tuple[str, str, str, int] | None:
    """As `_spread_formula`, for a line that starts with an environment and no delimiter."""
    closer = f"\\end{{{begin['name']}}}"
    lines: list[str] = []
    for line in range(start, end):
        text = line_text(state, line)
        is_outside = bool(text) and state.sCount[line] < min(state.blkIndent, state.sCount[start])
        if is_outside or "`" in text or (lines and begin[0] in text) or not state.env["budget"].pay(4):
            return None
        tex, closed, after = text.partition(closer)
        lines.append(tex + closed)
        if closed:
            return "", "\n".join(lines), after, line
    state.env["unclosed"].append(start)
    return None


def _spread_formula(state: StateBlock, start: int, end: int) -> tuple[str, str, str, int] | None:
    """The text before a formula that this line leaves open, its TeX, the text after it, and its last line."""
    first = line_text(state, start)
    delimiters = list(_DISPLAY_DELIMITER.finditer(first))
    if len(delimiters) % 2 == 0 or delimiters[-1][0] == "\\]":
        return None
    opener = delimiters[-1]
    before, lines = first[: opener.start()], [first[opener.end() :]]
    if before.count("`") % 2 or (lines[0] and not _TEX_SIGN.search(lines[0]) and (before or _is_prose(lines[0]))):
        return None
    stands_alone = first == opener[0]
    for line in range(start + 1, end):
        text = line_text(state, line)
        is_outside = bool(text) and state.sCount[line] < min(state.blkIndent, state.sCount[start])
        if is_outside or "`" in text.partition("$$")[0].partition("\\]")[0] or not (text or stands_alone):
            return None
        state.env["budget"].pay(4)
        if closer := _DISPLAY_DELIMITER.search(text):
            tex, after = "\n".join([*lines, text[: closer.start()]]), text[closer.end() :]
            if closer[0] != opener[0].replace("[", "]") or not tex.strip():
                return None
            if (before or after or "" in lines[1:]) and _is_prose(tex):
                return None
            if after and ("" in lines[1:] or _DISPLAY_DELIMITER.search(after)):
                return None  # that delimiter opens another formula
            return before, tex, after, line
        lines.append(text)
    state.env["unclosed"].append(start)
    return None
