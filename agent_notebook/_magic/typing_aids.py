"""What happens to an agent cell before the magic sees it: protection from IPython's rewriting, and completion."""

from __future__ import annotations

import re
from typing import Any

from IPython.core import completer
from IPython.core.getipython import get_ipython

from .._hosts.current import current_host
from .._tools.catalog import TOOLS
from .._variables.outline import user_variables
from .flags import FLAGS, SPELLINGS

_CELL = re.compile(r"\s*%%agent(?:[^\S\r\n]+([^\r\n]*))?(?:\r\n?|\n|\Z)(.*)", re.DOTALL)
_LINE = re.compile(r"(\s*(?:[\w.]+\s*=\s*)?)%agent[^\S\r\n]+(.*\?)\s*")
_TYPING = re.compile(r"\s*(?:\w+\s*=\s*)?%%?agent(?:\s.*?)??\s(?:(-[\w-]+)[\s=]+)?((?:[\w-]*,)*)([\w-]*)")


def protect(lines: list[str]) -> list[str]:
    """IPython would strip `>>>` from a prompt, refuse an empty cell, and open help for a line that ends in `?`."""
    source = "".join(lines)
    if cell := _CELL.fullmatch(source):
        return [f"get_ipython().run_cell_magic('agent', {cell[1] or ''!r}, {cell[2] or chr(10)!r})\n"]
    if source.lstrip().startswith("%%"):
        return lines
    protected: list[str] = []
    for line in lines:
        before = "".join(protected)
        asked = _LINE.fullmatch(line)
        if asked and before.count('"""') % 2 == before.count("'''") % 2 == 0:
            line = f"{asked[1]}get_ipython().run_line_magic('agent', {asked[2]!r})\n"
        protected.append(line)
    return protected


def _complete(context: completer.CompletionContext) -> Any:
    typing = _TYPING.fullmatch(context.text_until_cursor)
    if typing is None:
        return {"completions": []}
    flag, fragment = SPELLINGS.get(typing[1] or ""), typing[3]
    if fragment.startswith("-"):
        words, kind = list(FLAGS), "param"
    elif flag and (flag.choices or flag.value == "A,B"):
        words, kind = list(flag.choices or TOOLS), "keyword"
    else:
        host = current_host()
        words, kind = list(user_variables(host.without_own_names(host.namespace or {}))), "instance"
    matching = [word for word in words if word.lower().startswith(fragment.lower())]
    completions = [completer.SimpleCompletion(word, type=kind) for word in matching]
    return {"completions": completions, "matched_fragment": fragment, "suppress": True}


def _complete_flag(fragment: str) -> list[str]:
    """Before IPython 8.6 a matcher is given only the last word, so only flags are offered."""
    shell: Any = get_ipython()
    if fragment.startswith("-") and _TYPING.fullmatch(shell.Completer.text_until_cursor):
        return [flag for flag in FLAGS if flag.startswith(fragment.lower())]
    return []


complete: Any = _complete_flag
if hasattr(completer, "context_matcher"):
    complete = completer.context_matcher(identifier="agent_notebook")(_complete)
