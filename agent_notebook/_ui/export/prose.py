"""Words from a model or a user as Markdown that does nothing: no live HTML, no image to fetch, no price taken for TeX.

Front ends disagree on where code and formulas end, so nothing that could be a tag, an image or a script's address is
left in the source, even inside backticks. A block that has one is given as our renderer's HTML, in which it is text.
"""

from __future__ import annotations

import re

from ..._core.limits import one_line
from ..._output.render import markdown
from ..._output.render.maths import formula_at, is_unsafe, with_only_tex
from ..._output.render.safe import encodable, visible

_MAY_ACT = re.compile(r"<[A-Za-z/!?]|<\S*[@:]|!\[|\]\((?!https?://)|\]:|\\[(\[]|(?:```|~~~)\s*(?i:mermaid)")
_FENCE = re.compile(r"```|~~~")
_SPAN_OR_DOLLAR = re.compile(r"(?s)(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)|\\\\|\\?\$")
_DOLLAR = r"<span>\$</span>"  # a backslash alone is gone by the time that MathJax looks


def inert(text: str) -> str:
    text = visible(encodable(text))
    lines = text.split("\n")
    blocks = markdown.parse(text).blocks
    return "\n\n".join(_block("\n".join(lines[block.start : block.end]).rstrip(), block) for block in blocks)


def quoted(prompt: str) -> str:
    """Its line ends are kept."""
    broken = re.sub(r"(?<=\S)[ \t]*\r?\n(?=[ \t]*\S)", "  \n", prompt.strip())
    return "\n".join(f"> {line}" for line in inert(broken).split("\n"))


def code_span(text: str) -> str:
    line = one_line(text, 100)
    ticks = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    return f"{ticks} {line} {ticks}" if "`" in line else f"`{line}`"


def fenced(code: str) -> str:
    ticks = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{ticks}python\n{code.rstrip()}\n{ticks}"


def _block(source: str, block: markdown.MarkdownBlock) -> str:
    is_code = block.kind in ("fence", "code_block")
    has_dollars_in_inner_fence = not is_code and "$" in source and _FENCE.search(source)
    if _MAY_ACT.search(source) or is_unsafe(source) or has_dollars_in_inner_fence:
        # On one line, since a blank line would end the HTML.
        html = re.sub(r"[\n$`]", lambda found: f"&#{ord(found[0])};", with_only_tex(block.html))
        return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'
    return source if is_code or source.count("$") < 2 else _with_prices_kept(source)


def _with_prices_kept(source: str) -> str:
    parts, at = [], 0
    while found := _SPAN_OR_DOLLAR.search(source, at):
        formula = formula_at(source, found.start(), len(source)) if found[0] == "$" else None
        whole = formula or found
        parts += [source[at : found.start()], _DOLLAR if not formula and found[0].endswith("$") else whole[0]]
        at = whole.end()
    return "".join([*parts, source[at:]])
