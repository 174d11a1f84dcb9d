"""`Agent`: a subagent. Its words and calls are the children of its row."""

from __future__ import annotations

import re
import textwrap

from .tool import Tool

_FRAMED = re.compile(r"(?s)(?:.*?The report follows:\n)?(.*?)(?:\nagentId: .*)?")


class Subagent(Tool):
    def prose(self, result: str) -> str:
        """The CLI frames and indents the report, for the model's sake."""
        framed = _FRAMED.fullmatch(result)
        return textwrap.dedent(framed[1]) if framed else result


SUBAGENT = Subagent(
    "Agent", asks="if the CLI does", on_replay="nothing to check", may_change="nothing", starts_open=True
)
