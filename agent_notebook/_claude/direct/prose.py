"""A structured answer that a model wrote in its text, as small local ones do, in place of calling the tool."""

from __future__ import annotations

import json
import re
from typing import Any

from ..._core.transcript import Json
from ..contract import STRUCTURED_TOOL

_OPENING = re.compile(r'\{\s*"|\[\s*["{\[\]\d-]')


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")


DECODER = json.JSONDecoder(parse_constant=_refuse)


def answer_in(text: str, schema: Json) -> str | None:
    """As JSON text, still to be validated. None if the text has no answer, a broken one, or two that differ."""
    answers, end = set(), 0
    while opening := _OPENING.search(text, end):
        try:
            value, end = DECODER.raw_decode(text, opening.start())
        except (ValueError, RecursionError):
            return None
        raw, fields = text[opening.start() : end], schema.get("properties", {})
        if isinstance(value, list):
            # Within a sentence, [1] may be a footnote.
            if len(fields) == 1 and text.strip().removeprefix("```json").strip("`\n ") == raw:
                answers.add(f"{{{json.dumps(next(iter(fields)))}: {raw}}}")
        elif value.get("name") == STRUCTURED_TOOL:
            answers.add(json.dumps(_arguments_of(value)))
        elif not fields.keys().isdisjoint(value):
            answers.add(raw)
    return answers.pop() if len(answers) == 1 else None


def _arguments_of(call: Json) -> Any:
    return call.get("arguments", call.get("parameters", call.get("input")))
