"""A call's arguments, in words for a person."""

from __future__ import annotations

import ast
import json
import re
from contextlib import suppress
from typing import Any

from ..limits import one_line
from ..transcript import Json

GIST_CHARS = 120
_IMPORT = re.compile(r"(?m)^[ \t]*(?:from [\w.]+ )?import (?:\([^()]*\)|[^\n;]*);?")
_LABELS = {
    "file_path": "File",
    "notebook_path": "Notebook",
    "path": "In",
    "glob": "Files",
    "url": "Address",
    "offset": "From line",
    "replace_all": "Every match",
    "dangerouslyDisableSandbox": "Outside the sandbox",
    "timeout": "Time limit (ms)",
    "subagent_type": "Subagent",
    "head_limit": "Most results",
    "-i": "Ignore case",
    "-n": "Line numbers",
    "-o": "Only the match",
    "-A": "Lines after",
    "-B": "Lines before",
    "-C": "Lines around",
}


def facts_of(arguments: Json, *, is_built_in: bool) -> list[tuple[str, str]]:
    """A built-in tool's switches that are off go unsaid. Another tool's may matter, as `dry_run` would."""
    if not is_built_in:
        return [(_in_words(name), _value_text(value)) for name, value in arguments.items()]
    given = {name: value for name, value in arguments.items() if value is not False}
    return [(_LABELS.get(name) or _in_words(name), _value_text(value)) for name, value in given.items()]


def first_line(code: str) -> str:
    """The first line that says something. Joining lines would show code that is not there."""
    start = code[:2000]
    lines = [line for line in (_IMPORT.sub("", start).strip() or start).splitlines() if line.strip()]
    return one_line(lines[0] + " …" * (len(lines) > 1), GIST_CHARS) if lines else ""


def imported_names(code: str) -> set[str]:
    """Each statement is parsed alone, since the code around it may have magics."""
    names = set()
    for statement in _IMPORT.findall(code):
        with suppress(SyntaxError, ValueError):
            aliases = (node for node in ast.walk(ast.parse(statement.strip())) if isinstance(node, ast.alias))
            names |= {alias.asname or alias.name.partition(".")[0] for alias in aliases}
    return names


def _in_words(name: str) -> str:
    words = name.replace("_", " ").strip() or name
    return words[:1].upper() + words[1:]


def _value_text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
