"""When a thinking block is really a note to the user.

Current models send a longer note before a tool call as a thinking block. Unless summaries are asked for, the CLI asks
for `display: "updates"`, which leaves reasoning empty, so a block with text is a note. With summaries, nothing tells
the two apart. Older and local models write their notes as text.
"""

from __future__ import annotations

import re
from pathlib import Path

from .cli_settings import loaded_layers
from .contract import Setup

_WRITES_NOTES = re.compile(r"claude-[a-z]+-([5-9]|\d\d)\b")


def writes_notes(model: str | None) -> bool:
    return bool(_WRITES_NOTES.search(model or ""))


def shows_reasoning(setup: Setup) -> bool:
    options = setup.options
    display = options.get("extra_args", {}).get("thinking-display") or (options.get("thinking") or {}).get("display")
    if display:
        return bool(display != "omitted")
    layers = loaded_layers(options, setup.environ, Path(options["cwd"]))
    return any(layer.values.get("showThinkingSummaries") for layer in layers)
