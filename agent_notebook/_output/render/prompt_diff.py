"""One prompt against another. A paragraph is often one line, so long lines are compared word by word."""

from __future__ import annotations

import difflib
import re

from ..._core.tools.diffs import diff_lines
from .safe import escape

_LONG_LINE = 80
_MOST_WORDS = 3000  # comparing takes quadratic time
_LEAST_ALIKE = 0.4  # below this, a text is easier to read whole
_KINDS = {"+": "gi", "-": "gd"}


def prompt_diff_html(old: str, new: str) -> str:
    lines, spans = diff_lines(old, new, whole=True), []
    for run in re.finditer(r"-+\++|.", "".join(line[0] for line in lines)):
        changed = lines[run.start() : run.end()]
        before, after = ("\n".join(line[1:] for line in changed if line[0] == sign) for sign in "-+")
        if max(map(len, changed)) > _LONG_LINE and before and after and (merged := _merged_html(before, after)):
            spans.append(f"<span class=anb-same>± {merged}\n</span>")
        else:
            spans += [
                f"<span class={_KINDS.get(line[0], 'anb-same')}>{line[0]} {escape(line[1:])}\n</span>"
                for line in changed
            ]
    named = 'tabindex=0 role=group aria-label="Prompt"'
    return f'<pre class="highlight anb-diff anb-prompts" {named}>{"".join(spans)}</pre>'


def _merged_html(old: str, new: str) -> str:
    """Empty where the two are too long, or too unlike."""
    before, after = (re.findall(r" ?(?:\w+|\S)|\s", text) for text in (old, new))
    if max(len(before), len(after)) > _MOST_WORDS:
        return ""
    matcher, parts = difflib.SequenceMatcher(None, before, after), []
    if matcher.ratio() < _LEAST_ALIKE:
        return ""
    for kind, start, end, new_start, new_end in matcher.get_opcodes():
        gone, come = escape("".join(before[start:end])), escape("".join(after[new_start:new_end]))
        parts.append(come if kind == "equal" else f"<del>{gone}</del>" * bool(gone) + f"<ins>{come}</ins>" * bool(come))
    return "".join(parts)
