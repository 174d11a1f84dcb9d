"""How far a call's code got. Its top-level statements run one by one, so those before a failure have taken effect."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable
from typing import NamedTuple

from .._core.transcript import Call


class CodeThatRan(NamedTuple):
    finished: str
    broken_off: str  # the statement that failed or was stopped; all of the code, where that is not known


def code_that_ran(call: Call, to_python: Callable[[str], str]) -> CodeThatRan:
    code = re.sub(r"\A\s*\n", "", re.sub(r"\r\n?", "\n", call.code or "")).rstrip()
    if call.status == "done":
        return CodeThatRan(code, "")
    try:
        nodes = ast.parse(python := to_python(code)).body
    except (SyntaxError, ValueError, RecursionError):
        return CodeThatRan("", "")
    lines = code.split("\n")
    places = [found for output in call.outputs if output.stderr and (found := re.match(r"Line (\d+)", output.text))]
    if not places or python.rstrip().count("\n") != len(lines) - 1:  # a cell magic becomes one line
        return CodeThatRan("", code)
    failed_at, start = int(places[-1][1]), 0
    for node, following in zip(nodes, [*nodes[1:], None], strict=False):
        end = node.end_lineno or 0
        if end >= failed_at:
            return CodeThatRan("\n".join(lines[:start]), "\n".join(lines[start:end]))
        if following and following.lineno > end:  # statements that share a line go together
            start = end
    return CodeThatRan("", code)
