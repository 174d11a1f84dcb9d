"""What a scripted reply is made of, and how it goes over the wire."""

from __future__ import annotations

import json
import re
import threading
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

from .._core.transcript import Json

FIXED_USAGE = {"input_tokens": 100, "output_tokens": 50}
_ERROR_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    500: "api_error",
    503: "api_error",
    504: "timeout_error",
    529: "overloaded_error",
}


@dataclass
class HttpError(Exception):
    """Give or raise this as a reply to answer with an error status."""

    status: int
    message: str = "Scripted error"
    retry_after: float | None = None  # seconds
    details: Json | None = None

    def headers(self) -> dict[str, str]:
        return {} if self.retry_after is None else {"retry-after": f"{self.retry_after:g}"}

    def body(self) -> Json:
        kind = _ERROR_TYPES.get(self.status, "invalid_request_error")
        details = {"details": self.details} if self.details else {}
        error = {"type": kind, "message": self.message, **details}
        return {"type": "error", "error": error, "request_id": f"req_{uuid.uuid4().hex}"}


def spend_limit(kind: Literal["monthly", "user"] = "monthly", resets: str = "2030-01-01") -> HttpError:
    """The "monthly" cap of the account's tier, or a limit that the "user" set. Neither says when to retry."""
    regain = f"You will regain access on {resets} at 00:00 UTC."
    if kind == "user":
        return HttpError(400, f"You have reached your specified API usage limits. {regain}")
    if kind != "monthly":
        raise ValueError(f'A spend limit is "monthly" or "user", not {kind!r}.')
    message = (
        "You have reached your API usage limits: your organization has crossed its monthly API usage threshold, "
        f"set based on your organization's API tier. {regain}"
    )
    return HttpError(429, message, details={"error_code": "enforced_spend_limit_reached"})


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
    stop: Json | None = None  # how the reply ends, if it ends with this block
    signature: str = ""  # of thinking; the server fills it in
    is_note: bool = False  # thinking that is meant for the user

    def paced(self, pause: float = 0.0, chunk: int = 8) -> Block:
        """Send `chunk` characters at a time, `pause` seconds apart."""
        return replace(self, pause=pause, chunk=chunk)

    def held(self, gate: threading.Event, at: int | None = None) -> Block:
        """Wait for `gate` after `at` characters, or halfway."""
        return replace(self, gate=gate, at=len(self.body) // 2 if at is None else at)

    def broken(self, fault: Any = "cut", at: int | None = None) -> Block:
        """End the reply after `at` characters, or halfway: by "cut", "eof", "error", "max_tokens" or "refusal"."""
        broken = replace(self, fault=fault, at=len(self.body) // 2 if at is None else at)
        return broken if fault in ("cut", "eof", "error") else broken.ending(fault)

    def ending(self, stop_reason: str, *, stop_sequence: str | None = None, **stop_details: Any) -> Block:
        """End the reply after this block, as in `ending("refusal", category="bio", explanation="...")`."""
        if stop_reason == "refusal":
            stop_details = {"category": None, "explanation": None, **stop_details}
        details = {"type": stop_reason, **stop_details} if stop_details else None
        return replace(self, stop={"stop_reason": stop_reason, "stop_sequence": stop_sequence, "stop_details": details})

    def content(self, *, empty: bool = False) -> Json:
        if self.kind == "tool_use":
            arguments = {} if empty else json.loads(self.body)
            return {"type": self.kind, "id": f"toolu_{uuid.uuid4().hex}", "name": self.name, "input": arguments}
        signature = {"signature": "" if empty else self.signature} if self.kind == "thinking" else {}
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
    """Reasoning. As from the service, its text is sent only where the request's `display` asks for it."""
    return Block("thinking", body)


def note(body: str) -> Block:
    """A longer note before a tool call, which current models send as a thinking block."""
    return Block("thinking", body, is_note=True)


def as_displayed(block: Block, request: Json) -> Block:
    if block.kind != "thinking" or not request["model"].startswith("claude-"):
        return block
    default = "summarized" if re.match(r"claude-(3|[a-z]+-4(?!-[78]))", request["model"]) else "omitted"
    display = (request.get("thinking") or {}).get("display") or default
    is_sent = display == "summarized" or (display == "updates" and block.is_note)
    return block if is_sent else replace(block, body="")


def tool(name: str, /, **arguments: Any) -> Block:
    name = f"mcp__kernel__{name}" if name in ("python", "propose_cell") else name
    return Block("tool_use", json.dumps(arguments), name)


def structured(value: Any) -> Block:
    """A structured answer: a list of rows, an object, or the JSON text of one."""
    wrapped = {"rows": value} if isinstance(value, list) else value
    return Block("tool_use", value if isinstance(value, str) else json.dumps(wrapped), "StructuredOutput")


def _until_stop(blocks: list[Block]) -> tuple[list[Block], Json]:
    """The blocks that are sent, and how the reply ends. An empty text carries only its ending."""
    last = next((index for index, block in enumerate(blocks) if block.stop), len(blocks))
    sent = [block for block in blocks[: last + 1] if block.body or block.kind != "text" or not block.stop]
    reason = "tool_use" if any(block.name for block in sent) else "end_turn"
    usual = {"stop_reason": reason, "stop_sequence": None, "stop_details": None}
    return sent, next((block.stop for block in blocks if block.stop), usual)


def whole_message(model: str, blocks: list[Block], usage: Json) -> Json:
    blocks, stop = _until_stop(blocks)
    return {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [block.content() for block in blocks],
        **stop,
        "usage": usage,
    }


def stream_events(model: str, blocks: list[Block], usage: Json) -> Iterator[Json]:
    blocks, stop = _until_stop(blocks)
    yield {"type": "message_start", "message": {**whole_message(model, [], usage), "stop_reason": None}}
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
        if block.signature:
            signed = {"type": "signature_delta", "signature": block.signature}
            yield {"type": "content_block_delta", "index": index, "delta": signed}
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": stop, "usage": usage}
    yield {"type": "message_stop"}
