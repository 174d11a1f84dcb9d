"""`ToolCall`: the user's own copy of a call."""

from __future__ import annotations

import copy
from dataclasses import dataclass
from typing import Any

from .._core.transcript import Call, CallStatus


@dataclass(frozen=True)
class ToolCall:
    """One tool call, as it stood when it was asked for. `children` are a subagent's calls."""

    id: str
    name: str
    input: dict[str, Any]
    result: str | None
    status: CallStatus
    duration: float | None
    children: list[ToolCall]


def tool_call_of(call: Call) -> ToolCall:
    children = [tool_call_of(child) for child in call.children if isinstance(child, Call)]
    return ToolCall(call.id, call.name, copy.deepcopy(call.input), call.result, call.status, call.duration, children)
