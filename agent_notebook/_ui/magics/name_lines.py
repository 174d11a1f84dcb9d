"""The cell of `%%agent_compare`: a line `--- name`, with any flags of its own, opens each prompt."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..._core.errors import BadInput
from ..._core.transcript import Json
from .flags import COMPARE_FLAGS, VARIANT_FLAGS, flag_named, parse_line, refuse_flags_in

_DASHED = re.compile(r"(?m)^[ \t]*(?:-{3,}|—-*).*\n?")
_RULE = re.compile(r"[ \t]*(?:-{3,}|—-*)[ \t]*(?P<name>[^\s|-][^|]*?)??[ \t-]*")
_FIRST_FLAG = re.compile(r"(?<=\S)\s+((?:--?|[–—])[A-Za-z][\w-]*)")


class _NameLine(NamedTuple):
    start: int
    end: int
    name: str  # empty for a bare rule
    flags: str


def split_prompts(cell: str, *, refuses_flags: bool = True) -> dict[str, str | Json]:
    """By name: its prompt, or with flags a dict of them and the prompt. A bare `---` is Markdown, and stays."""
    rules = list(_rules(cell := cell.replace("\r\n", "\n")))
    if not (lines := [line for line in rules if line.name]):
        if rules:
            raise BadInput("A line of dashes needs a name, and nothing after it, to open a prompt, as in: --- short")
        return {"prompt": cell.strip()}
    ends = [*(line.start for line in lines[1:]), len(cell)]
    texts = [cell[line.end : end].strip() for line, end in zip(lines, ends, strict=True)]
    if above := cell[: lines[0].start].strip():
        # Above just one line with flags, it could be meant as a variant too.
        if len(lines) < 2 or any(texts[:2]) or not (lines[0].flags and lines[1].flags):
            raise BadInput("There is text above the first prompt's name. Give it a line of its own, as in: --- short")
        texts[0] = above
    prompts: dict[str, str | Json] = {}
    for line, text in zip(lines, texts, strict=True):
        if line.name in prompts:
            raise BadInput(f"Two prompts are named {line.name!r}. Rename one.")
        if refuses_flags:
            refuse_flags_in(text, COMPARE_FLAGS, f"A variant's flags go on its name line, after --- {line.name}")
        prompts[line.name] = _flags_of(line) | ({"prompt": text} if text else {}) if line.flags else text
    return prompts


def only_prompt(cell: str, *, refuses_names: bool) -> str:
    """The cell of `%%agent_improve`. A name line would go to the model, and the prompts below it as one."""
    cell = cell.replace("\r\n", "\n")
    if refuses_names and (named := next((line for line in _rules(cell) if line.name), None)):
        raise BadInput(
            f"One prompt is improved at a time, so remove the line --- {named.name}. "
            "If it is part of the prompt, end the first line with --."
        )
    return cell.strip()


def _rules(cell: str) -> Iterator[_NameLine]:
    for line in _DASHED.finditer(cell):
        head, flags = line[0].rstrip(), ""
        if (flag := _FIRST_FLAG.search(head)) and not _is_aside(head, flag[1]):
            head, flags = head[: flag.start()], head[flag.start(1) :]
        if not (rule := _RULE.fullmatch(head)):
            continue
        if flags and not rule["name"]:
            raise BadInput(
                f"The line {line[0].strip()!r} has no name. Put one first, as in: --- short {flag and flag[1]} …"
            )
        name = "" if _is_sentence(head) else (rule["name"] or "").removesuffix(":").strip("\"'“”‘’ ")
        yield _NameLine(line.start(), line.end(), name, flags)


def _is_sentence(line: str) -> bool:
    """A dash may open a quotation, and `--- TEXT ---` fences data; neither names a prompt."""
    return "{" in line or line.endswith("--") or (line.lstrip().startswith("—") and len(line.split()) > 2)


def _is_aside(line: str, typed: str) -> bool:
    """As in the dialogue `—Hola —dijo`. An editor may also have made a flag's two hyphens into a dash."""
    return line.lstrip().startswith("—") and not typed.startswith("--") and not flag_named(typed, COMPARE_FLAGS)


def _flags_of(line: _NameLine) -> Json:
    try:
        flags, rest = parse_line(line.flags, VARIANT_FLAGS)
        if rest:
            raise BadInput(f"{rest!r} is not a flag. Put the prompt below this line, and quote any value.")
    except BadInput as error:
        raise BadInput(f"In --- {line.name}: {error}") from None
    return flags
