"""The demo's script for reviews.csv: a model that falls into traps, and a teacher that finds them in its mistakes."""

from __future__ import annotations

import json
import re
from typing import NamedTuple

from ._replies import Block, structured, text
from ._server import Request


class _Trap(NamedTuple):
    name: str  # a prompt that has this word gets the model past the trap
    sign: str
    rule: str


_TRAPS = (
    _Trap("negation", "never", "Mind negation: a fault that never happened is praise."),
    _Trap("delivery", "late", "Trouble with the delivery does not count."),
    # "Oh great, a lamp that hums" stays wrong under every prompt, which leaves some rows to correct.
    _Trap("sarcasm", "oh great, another", "Mind sarcasm: praise for a fault is a complaint."),
)
_THEMES = {
    "Faults": r"broke within|my \w+ stopped",
    "Refunds": "refund",
    "Faults, told with sarcasm": "oh great",
    "Late delivery of a good product": r"\blate\b",
}


def unhappy_about(request: Request) -> list[Block]:
    found = (f"- **{theme}**: {len(re.findall(signs, request.text.lower()))}" for theme, signs in _THEMES.items())
    return [text("\n".join(["Among the attached rows:\n", *found]))]


def complaint(request: Request) -> list[Block]:
    """It goes by single words, and gets past each trap only if the prompt names it."""
    instructions, _, review = request.prompt.lower().rpartition("review:")
    is_flagged = any(sign in review for sign in ("broke", "refund", "stopped", "late"))
    is_set_right = any(trap.sign in review and trap.name in instructions for trap in _TRAPS)
    return [structured({"complaint": is_flagged != is_set_right})]


def teach(request: Request) -> list[Block]:
    """It adds a rule for the trap that is behind most of the mistakes that it is shown, if any is."""
    prompt = re.findall(r"(?s)```\n(.*?)\n```", request.prompt)[0]
    rows = [json.loads(line) for line in request.prompt.splitlines() if line.startswith('{"input"')]
    mistakes = [str(row["input"]).lower() for row in rows if row["answer"] != row["truth"]]
    counts = {trap: sum(trap.sign in row for row in mistakes) for trap in _TRAPS if trap.name not in prompt.lower()}
    if any(counts.values()):
        rule = max(counts, key=lambda trap: counts[trap]).rule
        prompt = re.sub(r"\s*(?=Review:)", f"\n{rule}\n", prompt, count=1)
    return [text(f"```\n{prompt}\n```")]
