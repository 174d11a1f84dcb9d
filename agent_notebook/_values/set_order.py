"""Printed text with the members of its sets sorted. Their order differs from one process to the next."""

from __future__ import annotations

import re

# Quoted text and reprs such as <Size.SMALL: 1> are taken whole. An apostrophe in a word opens no quote.
_TOKEN = re.compile(
    r"""(?<!\w)b?(?:'(?:[^'\\\n]|\\.){0,2000}'|"(?:[^"\\\n]|\\.){0,2000}")|<\w[^<>{}\n]*>|,\s+|\w+|.""", re.DOTALL
)
_CLOSING = {"{": "}", "(": ")", "[": "]"}


def with_sets_sorted(text: str) -> str:
    """Dicts, lists, tuples and strings keep their order."""
    if "{" not in text:
        return text
    groups: list[list[str]] = [[""]]  # the tokens of each open bracket, the bracket first
    for token in _TOKEN.findall(text):
        if token in _CLOSING:
            groups.append([token])
        elif token == _CLOSING.get(groups[-1][0]):
            opening, *inside = groups.pop()
            is_set = opening == "{" and ":" not in inside
            groups[-1].append(opening + (_sorted(inside) if is_set else "".join(inside)) + token)
        else:
            groups[-1].append(token)
    return "".join(token for group in groups for token in group)


def _sorted(tokens: list[str]) -> str:
    members: list[list[str]] = [[]]
    for token in tokens:
        if token.startswith(",") and token != ",":
            members.append([])
        else:
            members[-1].append(token)
    return ", ".join(sorted(map("".join, members)))
