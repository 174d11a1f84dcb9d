"""Markdown to HTML. Raw HTML other than a line break stays text, and images become links, so the page fetches nothing.

The parser's first rule, for blocks and for inline text, pays for each step from a `Budget`. Once that is spent it takes
the rest as plain text, so no shape is slow and no text is dropped.
"""

from __future__ import annotations

import re
from collections.abc import MutableMapping, Sequence
from dataclasses import dataclass
from typing import Any

from markdown_it import MarkdownIt, rules_block, rules_inline
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from . import maths
from .budget import Budget
from .code import code_html
from .markdown_table import table_html, table_rule
from .safe import attribute, escape

_LINK = 'target="_blank" rel="noopener noreferrer"'
_DEEPEST = 20  # a quote is one level and a list two; deeper markers are text
_MARKUP = re.compile(r"[\n$&*<\[\\_`~]|https?://")
_MARKUP_START = re.compile(r"[\n$&*<\[\]\\_`~]|!\[|https?://")
_INLINE_PRICES = {"[": 30, "!": 30, "<": 12, "$": 10, "\\": 10, "&": 8, "`": 8, "*": 10, "_": 10, "~": 10, "h": 30}
_RUN = re.compile(r"\*+|_+|~+")
_BREAK = re.compile(r"(?i)<br ?/?>")
_LABEL_LINE = re.compile(r"\n *\*\*[^*\n]{1,80}(?:[:：]\*\*|\*\*[:：])")
_URL_CHARACTER = r"[^\s<>()\[\]`\"\\*“”‘’—…\u3000-\u303f\uff00-\uffef]"
_URL = re.compile(rf"https?://(?=\w)(?:{_URL_CHARACTER}|\({_URL_CHARACTER}*\)|\[\w*\](?==)|\\_|\*(?=\w)(?<!\*\*))+")
_FORMULA_WORK = 40_000  # about 170 short formulas, however short the text around them
_TASK = re.compile(r"\[([ xX])\](?:\s+|$)")
_CJK = re.compile(
    "[\u1100-\u11ff\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\ufe30-\ufe4f\uff00-\uffef\U00020000-\U0003ffff]"
)
Tokens = Sequence[Token]
Env = MutableMapping[str, Any]


@dataclass(frozen=True)
class MarkdownBlock:
    """One top-level block, and the lines of the source that it takes."""

    kind: str
    start: int
    end: int
    tokens: Tokens
    html: str


@dataclass(frozen=True)
class ParsedMarkdown:
    blocks: list[MarkdownBlock]
    work: int  # in the units of a budget
    unclosed: list[int]  # lines that open a formula which more text may close


def parse(source: str) -> ParsedMarkdown:
    budget, colours = Budget.for_text(source), Budget.for_text(source)
    formulas = Budget(_FORMULA_WORK + 4 * len(source))
    env: Env = {"budget": budget, "colours": colours, "formulas": formulas, "unclosed": []}
    tokens = _parser.parse(source, env)
    # Blocks and their text have a budget each, so that dense blocks do not leave all the text unformatted.
    env["budget"] = inline_budget = Budget(budget.limit + max(budget.left, 0) // 2)
    starts = [i for i, token in enumerate(tokens) if token.level == 0 and token.nesting >= 0]
    blocks = []
    for first, after in zip(starts, [*starts[1:], len(tokens)], strict=False):
        start, end = tokens[first].map or (0, 0)
        own = tokens[first:after]
        blocks.append(MarkdownBlock(own[0].type.removesuffix("_open"), start, end, own, _block_html(own, env)))
    drawing = len(source) // 4 + 12 * len(tokens)
    work = drawing + budget.spent + inline_budget.spent + colours.spent + formulas.spent
    return ParsedMarkdown(blocks, work, env["unclosed"])


def _block_html(tokens: Tokens, env: Env) -> str:
    for i, token in enumerate(tokens):
        if token.type != "inline":
            continue
        text, tick = token.content, ""
        if i >= 2 and tokens[i - 2].type == "list_item_open" and (task := _TASK.match(text)):
            tokens[i - 2].attrSet("class", "anb-task")
            text, tick = text[task.end() :], f"<span class=anb-tick>{'☐' if task[1] == ' ' else '☑'}</span> "
        token.children = [Token("html_inline", "", 0, content=tick + _inline_html(text, env))]
    rendered: str = _parser.renderer.render(tokens, _parser.options, env)
    return rendered.rstrip("\n")


def _inline_html(text: str, env: Env) -> str:
    shared: Budget = env["budget"]
    if not _MARKUP.search(text) or not shared.pay(10):
        return escape(text)
    own = Budget(min(shared.left, 1000 + 6 * len(text)))  # one costly paragraph leaves enough for the others
    own_env = {**env, "budget": own}
    tokens = _parser.inline.parse(text, _parser, own_env, [])
    rendered: str = _parser.renderer.render([Token("inline", "", 0, children=tokens)], _parser.options, own_env)
    shared.pay(own.spent)
    return rendered


def _pay_for_block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Also asked, silently, about each line that a block looks at to find its end."""
    if not state.env["budget"].pay(6 if silent else 30):
        if not silent:
            _take_as_written(state, start, end)
        return True
    if not silent and state.level >= _DEEPEST:
        return rules_block.paragraph(state, start, end, silent)
    return False


def _take_as_written(state: StateBlock, start: int, end: int) -> None:
    token = state.push("as_written", "", 0)
    token.content, token.map = state.getLines(start, end, state.blkIndent, False), [start, end]
    state.line = end


def _definition(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A link's definition stays in view, since a footnote or a line such as `[Note]: unchecked` looks just like one."""
    first = maths.line_text(state, start)
    if not first.startswith("[") or "]:" not in first:
        return False
    state.env["budget"].pay(30 + len(first))
    line_max, state.lineMax = state.lineMax, min(start + 2, end)  # or it reads the whole paragraph for each line
    found = not first.startswith("[^") and rules_block.reference(state, start, state.lineMax, silent)
    state.lineMax = line_max
    if found and not silent:
        _take_as_written(state, start, state.line)
    return found


def _text(state: StateInline, silent: bool) -> bool:
    """Takes text up to the next sign of markup, or all of it once the budget is spent."""
    end = state.posMax
    if state.env["budget"].pay(_INLINE_PRICES.get(state.src[state.pos], 4) + len(state.pending) // 2000):
        run = _RUN.match(state.src, state.pos, end)
        if run and len(run[0]) > 6:  # a blank to fill in, or a rule
            end = run.end()
        elif markup := _MARKUP_START.search(state.src, state.pos, end):
            end = markup.start()
    if end == state.pos:
        return False
    if not silent:
        state.pending += state.src[state.pos : end]
    state.pos = end
    return True


def _emphasis(state: StateInline, silent: bool) -> bool:
    """CommonMark wants a space outside `**结论：**`, which Chinese, Japanese and Korean do not write."""  # noqa: RUF002
    start, known = state.pos, len(state.delimiters)
    if not (rules_inline.emphasis.tokenize(state, silent) or rules_inline.strikethrough.tokenize(state, silent)):
        return False
    state.env["budget"].pay(4 * (state.pos - start))
    before, after = state.src[start - 1 : start] or " ", state.src[state.pos : state.pos + 1] or " "
    if state.src[start] != "_":
        ends_label = before == ":" and after.isalnum() and state.pos - start == 2  # **Total:**12
        for delimiter in state.delimiters[known:]:
            if _CJK.search(before + after):
                delimiter.open, delimiter.close = not after.isspace(), not before.isspace()
            elif ends_label:
                delimiter.close = True
    return True


def _line_break(state: StateInline, silent: bool) -> bool:
    match = _BREAK.match(state.src, state.pos, state.posMax)
    if match is None:
        return False
    if not silent:
        state.push("hardbreak", "br", 0)
    state.pos = match.end()
    return True


def _label_line(state: StateInline, silent: bool) -> bool:
    """A line that starts with `**Label:**` is not meant to run on from the one before."""
    if not _LABEL_LINE.match(state.src, state.pos, state.posMax):
        return False
    if not silent:
        state.push("hardbreak", "br", 0)
    state.pos += 1
    return True


def _bare_url(state: StateInline, silent: bool) -> bool:
    match = None if silent or state.linkLevel else _URL.match(state.src, state.pos, state.posMax)
    if match is None:
        return False
    written = match[0].rstrip(".,:;!?'_~\\")
    url = written.replace("\\_", "_")
    state.push("html_inline", "", 0).content = f"{_anchor(url, state.env)}{escape(url)}</a>"
    state.pos += len(written)
    return True


def _fence(_renderer: Any, tokens: Tokens, i: int, _options: Any, env: Env) -> str:
    language = tokens[i].info.strip().partition(" ")[0]
    return code_html(tokens[i].content.removesuffix("\n"), language, env["colours"])


def _table(_renderer: Any, tokens: Tokens, i: int, _options: Any, env: Env) -> str:
    return table_html(tokens[i], lambda cell: _inline_html(cell, env))


def _image(_renderer: Any, tokens: Tokens, i: int, _options: Any, env: Env) -> str:
    return f"{_anchor(str(tokens[i].attrs['src']), env)}{escape(tokens[i].content or 'image')}</a>"


def _link(_renderer: Any, tokens: Tokens, i: int, _options: Any, env: Env) -> str:
    return _anchor(str(tokens[i].attrs["href"]), env)


def _anchor(url: str, env: Env) -> str:
    """Each use of a reference repeats its address, so addresses are paid for. The definition still shows it."""
    budget: Budget = env["budget"]
    price = len(url) + 2 * url.count("&") + 3 * url.count("'")
    if price > max(budget.left, 100):
        return "<a>"
    budget.pay(price)
    return f'<a href="{attribute(url)}" {_LINK}>'


def _is_plain_link(url: str) -> bool:
    return bool(re.match(r"(?i)https?:|mailto:|[^:]*$", url.strip()))


def _make_parser() -> MarkdownIt:
    parser = MarkdownIt("js-default", {"maxNesting": _DEEPEST + 5})
    parser.validateLink = _is_plain_link  # type: ignore[method-assign]
    parser.core.ruler.enableOnly(["normalize", "block"])
    blocks, inline = parser.block.ruler, parser.inline.ruler
    blocks.before("table", "budget", _pay_for_block, {"alt": ["paragraph", "blockquote"]})
    blocks.at("table", table_rule, {"alt": ["paragraph", "reference"]})
    blocks.at("reference", _definition)
    blocks.before("lheading", "maths", maths.block_rule, {"alt": ["paragraph", "reference", "blockquote"]})
    inline.at("text", _text)
    inline.at("emphasis", _emphasis)
    inline.at("html_inline", _line_break)
    inline.before("escape", "maths", maths.inline_rule)
    inline.at("linkify", _bare_url)
    inline.before("newline", "label_line", _label_line)
    inline.disable("strikethrough")
    for name, rule in {
        "fence": _fence,
        "code_block": _fence,
        "table": _table,
        "image": _image,
        "link_open": _link,
        "text_special": lambda _, tokens, i, *__: escape(tokens[i].content),
        "as_written": lambda _, tokens, i, *__: f"<p class=anb-written>{escape(tokens[i].content)}</p>",
    }.items():
        parser.add_render_rule(name, rule)
    return parser


_parser = _make_parser()
