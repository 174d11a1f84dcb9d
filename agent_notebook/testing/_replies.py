"""What a scripted reply is made of, and how it goes over the wire."""

from __future__ import annotations

import json
import threading
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

from .._transcript import Json

_USAGE = {"input_tokens": 100, "output_tokens": 50}
_ERROR_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    429: "rate_limit_error",
    500: "api_error",
    529: "overloaded_error",
}


@dataclass
class HttpError(Exception):
    """Give or raise this as a reply to answer with an error status."""

    status: int
    message: str = "Scripted error"

    def body(self) -> Json:
        kind = _ERROR_TYPES.get(self.status, "invalid_request_error")
        return {"type": "error", "error": {"type": kind, "message": self.message}}


@dataclass(frozen=True)
class Block:
    kind: Literal["text", "thinking", "tool_use"]
    body: str
    name: str = ""
    chunk: int = 8
    pause: float = 0.0
    at: int | None = None  # where in the body `gate` or `fault` applies
    gate: threading.Event | None = None
    fault: Literal["cut", "eof", "error", "max_tokens", "refusal"] | None = None

    def paced(self, pause: float = 0.0, chunk: int = 8) -> Block:
        """Send `chunk` characters at a time, `pause` seconds apart."""
        return replace(self, pause=pause, chunk=chunk)

    def held(self, gate: threading.Event, at: int | None = None) -> Block:
        """Wait for `gate` after `at` characters, or halfway."""
        return replace(self, gate=gate, at=len(self.body) // 2 if at is None else at)

    def broken(self, fault: Any = "cut", at: int | None = None) -> Block:
        """End the reply after `at` characters, or halfway: by "cut", "eof", "error", "max_tokens" or "refusal"."""
        return replace(self, fault=fault, at=len(self.body) // 2 if at is None else at)

    def content(self, *, empty: bool = False) -> Json:
        if self.kind == "tool_use":
            arguments = {} if empty else json.loads(self.body)
            return {"type": self.kind, "id": f"toolu_{uuid.uuid4().hex}", "name": self.name, "input": arguments}
        signature = {"signature": "c2NyaXB0ZWQ="} if self.kind == "thinking" else {}
        return {"type": self.kind, self.kind: "" if empty else self.body, **signature}

    def deltas(self, body: str) -> Iterator[Json]:
        kind, key = ("input_json", "partial_json") if self.kind == "tool_use" else (self.kind, self.kind)
        for start in range(0, len(body), self.chunk):
            yield {"type": f"{kind}_delta", key: body[start : start + self.chunk]}
            if self.pause:
                time.sleep(self.pause)


def text(body: str) -> Block:
    return Block("text", body)


def thinking(body: str) -> Block:
    return Block("thinking", body)


def tool(name: str, /, **arguments: Any) -> Block:
    name = f"mcp__kernel__{name}" if name in ("python", "propose_cell") else name
    return Block("tool_use", json.dumps(arguments), name)


def structured(value: Any) -> Block:
    """A structured answer: a list of rows, an object, or the JSON text of one."""
    wrapped = {"rows": value} if isinstance(value, list) else value
    return Block("tool_use", value if isinstance(value, str) else json.dumps(wrapped), "StructuredOutput")


def whole_message(model: str, blocks: list[Block]) -> Json:
    return {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [block.content() for block in blocks],
        "stop_reason": "tool_use" if any(block.name for block in blocks) else "end_turn",
        "usage": _USAGE,
    }


def stream_events(model: str, blocks: list[Block]) -> Iterator[Json]:
    stop_reason = "tool_use" if any(block.name for block in blocks) else "end_turn"
    yield {"type": "message_start", "message": {**whole_message(model, []), "stop_reason": None}}
    for index, block in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block.content(empty=True)}
        sent = block.body[: block.at]
        yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in block.deltas(sent))
        if block.fault == "cut":
            time.sleep(0.2)  # a client drops what it has not read when the connection breaks
            raise ConnectionAbortedError
        if block.fault in ("eof", "error"):
            yield from [HttpError(529).body()] if block.fault == "error" else ()
            return
        if block.gate:
            block.gate.wait(120)
        rest = "" if block.fault else block.body[len(sent) :]
        yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in block.deltas(rest))
        yield {"type": "content_block_stop", "index": index}
        if block.fault:
            stop_reason = block.fault
            break
    yield {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": _USAGE}
    yield {"type": "message_stop"}
