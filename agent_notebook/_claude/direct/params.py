"""The body of a row's request.

A structured answer is asked for as a tool call, the one form that takes every schema and that local servers heed. The
call is not forced while the model may think, since the service refuses the two together.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from ..._core.transcript import Context, Image, Json
from ..._output.render.safe import encodable
from ..._values.sent.content import content_block
from ..contract import STRUCTURED_TOOL, Setup
from .models import model_for
from .strict import can_be_strict

_MARK = {"cache_control": {"type": "ephemeral"}}
_HOUR_MARK = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}
_BYTES_PER_TOKEN = 3  # on the low side: a mark on too short a prefix costs nothing, and a missed one costs every row
_INSIST = f"<system-reminder>\nYou must answer by calling the {STRUCTURED_TOOL} tool.\n</system-reminder>"


class Params:
    """What the requests of one job have in common is worked out once."""

    def __init__(self, setup: Setup) -> None:
        self.model = model_for(setup.options, setup.environ)
        self._common = dict(self.model.params)
        system = encodable("\n\n".join(filter(None, [setup.options["system_prompt"], setup.append_system])))
        if system.strip():
            self._common["system"] = system
        self.is_strict = setup.schema is not None and can_be_strict(setup.schema)
        if setup.schema is not None:
            tool = {"name": STRUCTURED_TOOL, "description": "Always answer by calling this, once."}
            strict = {"strict": True} if self.is_strict else {}
            self._common["tools"] = [{**tool, "input_schema": setup.schema, **strict}]
            if self._common.get("thinking", {}).get("type", "disabled") == "disabled":
                self._common = _forced(self._common)
        self._common_bytes = len(system.encode()) + len(json.dumps(self._common.get("tools", "")))

    def for_row(
        self, pieces: Sequence[str | Image], shared_chars: int = 0, context: Context | None = None, after: str = ""
    ) -> Json:
        """`shared_chars` of the first piece, and the context, are the same in every row. `after` follows the prompt."""
        attached: list[str | Image] = [context.text, *context.images] if context else []
        shared, own = _split(pieces, shared_chars)
        params = dict(self._common)
        if not self._is_worth_caching([*attached, shared]):
            blocks = _blocks([*attached, *pieces, after])
        elif prefix := _blocks([*attached, shared]):
            blocks = [*prefix[:-1], prefix[-1] | _MARK, *_blocks([*own, after])]
        else:
            blocks = _blocks([*pieces, after])
            if "system" in params:
                params["system"] = [{"type": "text", "text": params["system"], **_MARK}]
            else:
                params["tools"] = [params["tools"][0] | _MARK]
        is_one_text = len(blocks) == 1 and blocks[0].keys() == {"type", "text"}
        params["messages"] = [{"role": "user", "content": blocks[0]["text"] if is_one_text else blocks}]
        return params

    def _is_worth_caching(self, shared: list[str | Image]) -> bool:
        if any(isinstance(piece, Image) for piece in shared):
            return True
        size = sum(len(piece.encode(errors="replace")) for piece in shared if isinstance(piece, str))
        return self._common_bytes + size >= self.model.least_cached * _BYTES_PER_TOKEN


def has_cached_prefix(params: Json) -> bool:
    parts = (params.get("tools"), params.get("system"), params["messages"][0]["content"])
    return any("cache_control" in block for part in parts if isinstance(part, list) for block in part)


def cached_for_an_hour(params: Json) -> Json:
    """For a batch, whose requests may be answered further apart than the usual five minutes."""

    def marked(part: Any) -> Any:
        if not isinstance(part, list):
            return part
        return [block | _HOUR_MARK if "cache_control" in block else block for block in part]

    messages = [message | {"content": marked(message["content"])} for message in params["messages"]]
    return (
        params | {name: marked(params[name]) for name in ("tools", "system") if name in params} | {"messages": messages}
    )


def is_strict(params: Json) -> bool:
    return any("strict" in tool for tool in params.get("tools", ()))


def without_strict(params: Json) -> Json:
    if not is_strict(params):
        return params
    return params | {"tools": [{key: tool[key] for key in tool if key != "strict"} for tool in params["tools"]]}


def insisting(params: Json) -> Json:
    """The same request, for a model that answered it in prose."""
    content = params["messages"][0]["content"]
    blocks = [*(_blocks([content]) if isinstance(content, str) else content), *_blocks([_INSIST])]
    again = params | {"messages": [{"role": "user", "content": blocks}]}
    if "claude" in params["model"]:  # the newest always think
        return again
    return _forced({name: value for name, value in again.items() if name != "thinking"})


def _forced(params: Json) -> Json:
    return params | {"tool_choice": {"type": "tool", "name": STRUCTURED_TOOL}}


def _split(pieces: Sequence[str | Image], at: int) -> tuple[str, Sequence[str | Image]]:
    """Not where that would leave a block of white space alone, which the service refuses."""
    first = pieces[0]
    if isinstance(first, str) and first[:at].strip() and not first[at:].isspace():
        return first[:at], [first[at:], *pieces[1:]]
    return "", pieces


def _blocks(pieces: Sequence[str | Image]) -> list[Json]:
    return [
        {"type": "text", "text": encodable(piece)} if isinstance(piece, str) else content_block(piece)
        for piece in pieces
        if not isinstance(piece, str) or piece.strip()
    ]
