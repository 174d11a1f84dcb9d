"""Reading a packed request as the requests that its rows would make alone, and putting their answers together."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from typing import Any

from .._core.transcript import Json
from ._prefix import blocks_of
from ._replies import Block, structured

_PACK = re.compile(r"<task>\n(.*)\n</task>\n[^\n]* then (the row|its [^\n]*) as JSON\.\n(1 .*)", re.DOTALL)
_ROW = re.compile(r"(?m)^(\d+) (.*)$")


def bodies_of_rows(body: Json, prompt: str) -> list[Json]:
    """Empty unless it is a pack."""
    if not (found := _PACK.match(prompt)):
        return []
    task, names, media = found[1], re.findall(r"\{.*?\}", found[2]), _media_by_number(body)
    bodies = []
    for number, values in _ROW.findall(found[3]):
        content = [*media[number], {"type": "text", "text": _filled(task, names, values)}]
        bodies.append(body | {"messages": [{"role": "user", "content": content}]})
    return bodies


def numbered(body: Json, answers: list[Block | None]) -> Block:
    """A pack's reply, from each row's own. A row with None is left out."""
    schema = next(tool for tool in body["tools"] if tool["name"] == "StructuredOutput")["input_schema"]
    number_key, *fields = schema["properties"]["answers"]["items"]["properties"]
    items = []
    for number, block in enumerate(answers, 1):
        if block:
            answer = json.loads(block.body) if block.kind == "tool_use" else {"answer": block.body}
            is_nested = fields == ["answer"] and [*answer] != fields
            items.append({number_key: number, **({"answer": answer} if is_nested else answer)})
    return structured({"answers": items})


def _filled(task: str, names: list[str], values: str) -> str:
    if not names:
        return f"{task}\n\nThe row, as JSON:\n{values}"
    given = json.loads(values)
    texts = dict(zip(names, map(_text, given if len(names) > 1 else [given]), strict=True))
    return re.sub("|".join(map(re.escape, names)), lambda name: texts[name[0]], task)


def _text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False) if value is None or isinstance(value, list | dict) else str(value)


def _media_by_number(body: Json) -> dict[str, list[Json]]:
    media, number = defaultdict(list), ""
    for block in blocks_of(body["messages"][0]["content"]):
        if block["type"] != "text":
            media[number].append(block)
        elif rows := _ROW.findall(block["text"]):
            number = rows[-1][0]
    return media
