"""What a change does to a text, as lines that begin with "+", "-", " ", or "@" for a heading."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator


def diff_lines(old: str, new: str, *, whole: bool) -> list[str]:
    """Unless it is `whole`, only the lines near a change."""
    before, after = old.split("\n"), new.split("\n")  # a change of line ends must show
    lines = list(difflib.unified_diff(before, after, n=len(before) if whole else 3, lineterm=""))[3:]
    return ["@⋯" if line.startswith("@@") else line for line in lines] or [f" {line}" for line in after]


def replacement_lines(text: str, old: str, new: str) -> Iterator[str]:
    """Each line of `text` that replacing every `old` changes. The file may be large, so it is not compared whole."""
    number, counted = 1, 0
    for start, end in _lines_with(text, old):
        skipped = text.count("\n", counted, start)
        number += skipped
        if not counted or skipped > 1:
            yield f"@line {number:,}"
        before = text[start:end]
        yield from diff_lines(before, before.replace(old, new), whole=True)
        number, counted = number + before.count("\n"), end


def _lines_with(text: str, old: str) -> list[tuple[int, int]]:
    spans: list[tuple[int, int]] = []
    for match in re.finditer(re.escape(old), text):
        if spans and match.end() <= spans[-1][1]:
            continue
        shares_a_line = spans and match.start() <= spans[-1][1]
        start = spans.pop()[0] if shares_a_line else text.rfind("\n", 0, match.start()) + 1
        end = text.find("\n", match.end())
        spans.append((start, len(text) if end < 0 else end))
    return spans
