"""What happens to an agent cell before the magic sees it: protection from IPython's rewriting, and completion."""

from __future__ import annotations

import re
from typing import Any

from IPython.core import completer
from IPython.core.getipython import get_ipython

from ..._core.tools.catalog import TOOLS
from ..._hosts.current import current_host
from ..._values.optional_types import is_a
from ..._values.variables.outline import user_variables
from .flags import FLAGS, FLAGS_OF, REVIEW_FLAGS, flag_named

_CELL = re.compile(r"\s*%%(agent(?:_compare|_improve)?)(?:[^\S\r\n]+([^\r\n]*))?(?:\r\n?|\n|\Z)(.*)", re.DOTALL)
_LINE = re.compile(r"(\s*(?:[\w.]+\s*=\s*)?)%agent[^\S\r\n]+(.*\?)\s*")
_TYPING = re.compile(
    r"\s*(?:\w+\s*=\s*)?%%?agent(?:_compare|_improve|_prune|_review)?(?:\s.*?)??\s(?:(-[\w-]+)[\s=]+)?((?:[\w:-]*,)*(?:\w+:)?)([\w-]*)"
)
_REVIEWING = re.compile(r"\s*(?:\w+\s*=\s*)?%agent_review\s+(?:-\S+\s+\S+\s+)*(?:(\w+)\s)?")


def protect(lines: list[str]) -> list[str]:
    """IPython would strip `>>>` from a prompt, refuse an empty cell, and open help for a line that ends in `?`."""
    source = "".join(lines)
    if cell := _CELL.fullmatch(source):
        return [f"get_ipython().run_cell_magic({cell[1]!r}, {cell[2] or ''!r}, {cell[3] or chr(10)!r})\n"]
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


def add_completion(shell: Any) -> None:
    matchers, matcher = _place_for_completion(shell)
    matchers.append(matcher)


def remove_completion(shell: Any) -> None:
    matchers, matcher = _place_for_completion(shell)
    matchers.remove(matcher)


def _place_for_completion(shell: Any) -> tuple[list[Any], Any]:
    if hasattr(completer, "context_matcher"):
        return shell.Completer.custom_matchers, completer.context_matcher(identifier="agent_notebook")(_match_context)
    # Before IPython 8.6, only a matcher in this list can keep Python's own names out.
    return shell.Completer.magic_arg_matchers, _match_line


def _match_context(context: completer.CompletionContext) -> Any:
    typing = _TYPING.fullmatch(context.text_until_cursor)
    if typing is None:
        return {"completions": []}
    words, kind = _words_for(typing)
    completions = [completer.SimpleCompletion(word, type=kind) for word in words]
    return {"completions": completions, "matched_fragment": typing[3], "suppress": True}


def _match_line(_line: str) -> list[str]:
    shell: Any = get_ipython()
    typing = _TYPING.fullmatch(shell.Completer.text_until_cursor)
    return sorted(_words_for(typing)[0]) if typing else []


def _columns_of(frame: Any) -> list[str]:
    """Not of a lazy frame, whose columns may take long to find."""
    if not any(is_a(frame, *kind) for kind in (("pandas", "DataFrame"), ("polars", "DataFrame"), ("pyarrow", "Table"))):
        return []
    return list(map(str, frame.column_names if is_a(frame, "pyarrow", "Table") else frame.columns))


def _words_for(typing: re.Match[str]) -> tuple[list[str], str]:
    """The words that could finish the last one, and what kind they are."""
    reviewing = _REVIEWING.match(typing[0])
    table = FLAGS_OF.get(typing[0].split()[0], FLAGS)
    table = REVIEW_FLAGS if reviewing else table
    flag, fragment = flag_named(typing[1] or "", table), typing[3]
    if typing[0].lstrip().startswith("%agent_prune") and typing[1] != "--using":
        words, kind = ["--using", "--yes"], "param"
    elif flag and flag.key == "inputs" and typing[2].endswith(":"):
        words, kind = ["all", "200"], "keyword"
    elif fragment.startswith("-"):
        words, kind = list(table), "param"
    elif reviewing and reviewing[1] and (not flag or flag.key == "show"):
        words, kind = _columns_of((current_host().namespace or {}).get(reviewing[1])), "property"
    elif flag and (flag.choices or flag.suggestions or flag.value == "A,B"):
        words, kind = list(flag.choices or flag.suggestions or TOOLS), "keyword"
    else:
        host = current_host()
        words, kind = list(user_variables(host.without_own_names(host.namespace or {}))), "instance"
    return [word for word in words if word.lower().startswith(fragment.lower())], kind
