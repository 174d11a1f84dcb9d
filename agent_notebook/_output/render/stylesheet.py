"""The stylesheet: whole for the live view, and cut down to what one saved output uses."""

from __future__ import annotations

import re
from functools import cache, lru_cache
from pathlib import Path

_RULE = re.compile(r"@[^{]*\{(?:[^{}]*\{[^{}]*\})*\}|[^{}]+\{[^{}]*\}")
_IN_MARKUP = re.compile(r'<([a-z]\w*)|class=(?:"([^"]*)"|([\w-]+))')
_NOT_NEEDED = re.compile(r"\[[^]]*\]|:(not|nth-child)\([^()]*\)")
_CHOICE = re.compile(r":(?:is|has)\(([^()]*)\)")
_NAME = re.compile(r"(?<![:\w-])[a-z][\w-]*")
_VARIABLE = re.compile(r"(--[a-z]+):[^;]*;")


@cache
def stylesheet() -> str:
    paths = sorted(Path(__file__).parent.glob("style*.css"), key=lambda path: path.stem)
    css = "".join(path.read_text(encoding="utf-8") for path in paths)
    css = re.sub(r"\s*([{};,>])\s*|(:) ", r"\1\2", re.sub(r"(?s)(/\*.*?\*/|\s)+", " ", css)).strip()
    return css.replace(";}", "}")


def names_in(html: str) -> frozenset[str]:
    """Its tags and classes."""
    return frozenset(name for found in set(_IN_MARKUP.findall(html)) for name in " ".join(found).split())


@lru_cache(maxsize=64)
def rules_for(names: frozenset[str] | None) -> str:
    """The rules that could apply to markup with these tags and classes; with None, to any. Nothing saved moves."""
    css = _kept(stylesheet(), names)
    for _ in range(2):  # one variable may be made from another
        css = _VARIABLE.sub(lambda found, css=css: found[0] if f"var({found[1]})" in css else "", css)  # type: ignore[misc]
    return css


def _kept(css: str, names: frozenset[str] | None) -> str:
    kept = []
    for rule in _RULE.findall(css):
        selector, _, body = rule.partition("{")
        if selector == "@media print":
            kept += [f"{selector}{{{inner}}}"] if (inner := _kept(body[:-1], names)) else []
        elif not selector.startswith("@") and (names is None or _may_match(selector, names)):
            kept.append(rule)
    return "".join(kept)


def _may_match(selectors: str, names: frozenset[str]) -> bool:
    selectors = _NOT_NEEDED.sub("", selectors)
    while choice := _CHOICE.search(selectors):
        verdict = "" if _may_match(choice[1], names) else ".absent"
        selectors = selectors[: choice.start()] + verdict + selectors[choice.end() :]
    return any(
        all(name in names or name.startswith(("jp-", "vscode-")) for name in _NAME.findall(selector))
        for selector in selectors.split(",")
    )
