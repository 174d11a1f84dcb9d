"""The reason inside one of the CLI's error texts, whose advice is for its own terminal."""

from __future__ import annotations

import re
import textwrap

from .._core.limits import one_line

NOT_JSON = "could not be parsed as JSON"
MALFORMED = "empty or malformed response"
SUBAGENT_FAILED = "Agent terminated early due to an API error: "
_AROUND_THE_REASON = re.compile(
    rf"(?s)^({SUBAGENT_FAILED})?(API Error: )?(Request rejected \(\d+\) · )?"
    r"(Failed to provide valid structured output.*? error: )?(Output does not match required schema: )?"
    r"|\.? (This is a server-side issue|The API is at capacity|Check the gateway|Check your|\(error type ).*"
)
_REASON_CHARS = 300


def reason_in(text: str) -> str:
    if MALFORMED in text:
        return "the reply is not one of the Messages API"
    reason = _AROUND_THE_REASON.sub("", text[: 10 * _REASON_CHARS])
    whole_words = textwrap.shorten(reason, _REASON_CHARS, placeholder="…", break_on_hyphens=False)
    return (one_line(reason, _REASON_CHARS) if whole_words == "…" else whole_words).rstrip(".")
