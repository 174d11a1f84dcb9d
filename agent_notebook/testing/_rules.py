"""The requests that the service refuses, from its documentation and public reports. `make test-live` checks each."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from itertools import groupby, pairwise

from .._core.transcript import Json
from ._image_rules import image_faults
from ._prefix import blocks_of
from ._replies import HttpError
from ._schema_rules import output_schema_fault, tool_schema_fault

_MAX_BYTES = 32 * 1024 * 1024
_MAX_MARKS = 4
_LEAST_THINKING = 1024
_TOOL_NAME = "^[a-zA-Z0-9_-]{1,128}$"


def read_request(data: bytes, *, has_key: bool) -> Json:
    if len(data) > _MAX_BYTES:
        raise HttpError(413, "Request exceeds the maximum size")
    if not has_key:
        raise HttpError(401, "x-api-key header is required")
    try:
        body: Json = json.loads(data)
        json.dumps(body, ensure_ascii=False, allow_nan=False).encode()  # Python reads NaN and lone surrogates
    except ValueError as error:
        raise HttpError(400, f"The request body is not valid JSON: {error}") from None
    return body


def check_request(body: Json) -> None:
    """Raise the `HttpError` with which the service would refuse this body. Signatures are left to the server."""
    if fault := next(_faults(body), None):
        raise HttpError(400, fault)


def check_tools(tools: list[Json]) -> None:
    """The same for a request's tools alone, each with a `name` and an `input_schema`."""
    if fault := next(_tool_faults(tools), None):
        raise HttpError(400, fault)


def _faults(body: Json) -> Iterator[str]:
    yield from (f"{name}: Field required" for name in ("model", "max_tokens", "messages") if name not in body)
    if not body["messages"]:
        yield "messages: at least one message is required"
    yield from _tool_faults(body.get("tools", []))
    yield from _thinking_faults(body)
    output = (body.get("output_config") or {}).get("format")
    if output and (fault := output_schema_fault(output["schema"])):
        yield f"output_config.format.schema: {fault}"
    system = blocks_of(body.get("system") or [])
    yield from _text_faults("system", system)
    yield from _content_faults(body["messages"])
    yield from _pairing_faults(body["messages"])
    yield from image_faults(body)
    blocks = [block for message in body["messages"] for block in blocks_of(message["content"])]
    parts = (*body.get("tools", ()), *system, *blocks, body)
    lives = [part["cache_control"].get("ttl", "5m") for part in parts if part.get("cache_control")]
    if any(life not in ("5m", "1h") for life in lives):
        yield "cache_control.ephemeral.ttl: Input should be '5m' or '1h'"
    if ("5m", "1h") in pairwise(lives):
        yield "cache_control.ttl: a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block"
    marks = len(lives)
    if marks > _MAX_MARKS:
        yield f"A maximum of {_MAX_MARKS} blocks with cache_control may be provided. Found {marks}."


def _thinking_faults(body: Json) -> Iterator[str]:
    thinking = body.get("thinking") or {}
    if thinking.get("type") != "enabled":
        return
    if thinking.get("budget_tokens", 0) < _LEAST_THINKING:
        yield f"thinking.enabled.budget_tokens: Input should be greater than or equal to {_LEAST_THINKING}"
    if thinking.get("budget_tokens", 0) >= body["max_tokens"]:
        yield "`max_tokens` must be greater than `thinking.budget_tokens`."
    if (body.get("tool_choice") or {}).get("type") in ("any", "tool"):
        yield "Thinking may not be enabled when tool_choice forces tool use."


def _tool_faults(tools: list[Json]) -> Iterator[str]:
    for at, tool in enumerate(tools):
        if tool.get("type") not in (None, "custom"):
            continue  # one of the service's own, which has no schema
        if not re.fullmatch(_TOOL_NAME, tool.get("name", "")):
            yield f"tools.{at}.custom.name: String should match pattern '{_TOOL_NAME}'"
        if fault := tool_schema_fault(tool.get("input_schema")):
            yield f"tools.{at}.custom.input_schema{fault}"
        elif tool.get("strict") and (fault := output_schema_fault(tool["input_schema"])):
            yield f"tools.{at}.custom: {fault}"
    names = [tool["name"] for tool in tools if "name" in tool]
    if len(set(names)) < len(names):
        yield "tools: Tool names must be unique."


def _text_faults(where: str, blocks: list[Json]) -> Iterator[str]:
    for block in blocks:
        if block["type"] == "text" and not block["text"]:
            yield f"{where}: text content blocks must be non-empty"
        elif block["type"] == "text" and block["text"].isspace():
            yield f"{where}: text content blocks must contain non-whitespace text"


def _content_faults(messages: list[Json]) -> Iterator[str]:
    for index, message in enumerate(messages):
        if not message["content"]:
            is_prefill = message["role"] == "assistant" and index == len(messages) - 1
            if not is_prefill and "output_config" not in message:
                yield (
                    f"messages.{index}: all messages must have non-empty content "
                    "except for the optional final assistant message"
                )
            continue
        blocks = blocks_of(message["content"])
        yield from _text_faults("messages", blocks)
        for at, block in enumerate(blocks):
            if block["type"] == "tool_result" and block.get("is_error") and not block.get("content"):
                yield f"messages.{index}.content.{at}.tool_result: content cannot be empty if `is_error` is true"


def _pairing_faults(messages: list[Json]) -> Iterator[str]:
    """Messages of one role in a row count as one. A call's result must open the message after it."""
    waiting: list[str] = []
    called_at = 0
    for _, group in groupby(enumerate(messages), key=lambda numbered: numbered[1]["role"]):
        calls = []
        for index, message in group:
            for at, block in enumerate(blocks_of(message["content"])):
                if block["type"] == "tool_result" and block["tool_use_id"] in waiting:
                    waiting.remove(block["tool_use_id"])
                elif block["type"] == "tool_result":
                    yield (
                        f"messages.{index}.content.{at}: unexpected `tool_use_id` found in `tool_result` blocks: "
                        f"{block['tool_use_id']}. Each `tool_result` block must have a corresponding `tool_use` "
                        "block in the previous message."
                    )
                elif waiting:
                    yield _unanswered(called_at, waiting)
                elif block["type"] == "tool_use":
                    calls.append(block["id"])
                    called_at = index
        if waiting:
            yield _unanswered(called_at, waiting)
        waiting = calls
    if waiting:
        yield _unanswered(called_at, waiting)


def _unanswered(index: int, ids: list[str]) -> str:
    return (
        f"messages.{index}: `tool_use` ids were found without `tool_result` blocks immediately after: "
        f"{', '.join(ids)}. Each `tool_use` block must have a corresponding `tool_result` block in the next message."
    )
