"""The start of a request, on which both the prompt cache and the signatures of thinking depend."""

from __future__ import annotations

import base64
import hashlib
import json
import re
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass

from .._core.transcript import Json
from ._replies import HttpError

_LOOKBACK = 20  # blocks before a mark in which an earlier write is found
_TOOL_PROMPT_TOKENS = 350  # what the service adds to a request that has tools
_CACHE_SECONDS = {"5m": 300, "1h": 3600}
_MINIMUM_TOKENS = {"haiku-4|opus-4-[56]": 4096, "opus-4-7": 2048, r"-4\b|sonnet-5(?!-\d\b)": 1024, "": 512}
_UNBOUND_MODELS = re.compile(r"claude-(3|[a-z]+-4|[a-z]+-5(?!-\d\b))")  # older ones do not check the prefix


@dataclass(frozen=True)
class Piece:
    """One tool, or one block of the system prompt or of a message."""

    place: str  # "tools", "prompt", or the message's role
    path: str
    block: Json
    encoded: bytes  # the same for each way of writing the same thing

    @property
    def is_thinking(self) -> bool:
        return self.block.get("type") in ("thinking", "redacted_thinking")

    @property
    def signature(self) -> str:
        return str(self.block.get("signature") or self.block.get("data") or "")

    @property
    def mark(self) -> Json | None:
        return self.block.get("cache_control")


def blocks_of(content: str | list[Json]) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def pieces_of(body: Json) -> list[Piece]:
    return [
        Piece(place, path, block, json.dumps([place, _unmarked(block)], sort_keys=True).encode())
        for place, path, block in _in_order(body)
    ]


def _in_order(body: Json) -> Iterator[tuple[str, str, Json]]:
    for at, tool in enumerate(body.get("tools", ())):
        if not tool.get("defer_loading"):
            yield "tools", f"tools.{at}", tool
    for at, block in enumerate(blocks_of(body.get("system") or [])):
        # The CLI's attribution varies with the first prompt, and is for the service, not the model.
        if not block["text"].startswith("x-anthropic-billing-header:"):
            yield "prompt", f"system.{at}", block
    for index, message in enumerate(body["messages"]):
        for at, block in enumerate(blocks_of(message["content"])):
            yield message["role"], f"messages.{index}.content.{at}", block


def _unmarked(block: Json) -> Json:
    kept = {key: value for key, value in block.items() if key != "cache_control" and value is not None}
    if block.get("type") == "tool_result":
        kept["content"] = [*map(_unmarked, blocks_of(block.get("content") or []))]
    return kept


class PromptCache:
    """A token is taken to be four characters."""

    def __init__(self) -> None:
        self._expiries: dict[bytes, float] = {}

    def look_up(self, body: Json, pieces: list[Piece]) -> tuple[Json, dict[bytes, float]]:
        """The request's input usage, and what to `keep` if it is answered."""
        running, now = hashlib.sha256(body["model"].encode()), time.monotonic()
        keys, lengths, length = [], [], _TOOL_PROMPT_TOKENS if body.get("tools") else 0
        for piece in pieces:
            running.update(piece.encoded)
            length += len(piece.encoded) // 4
            keys.append(running.digest())
            lengths.append(length)
        marks = {at: piece.mark for at, piece in enumerate(pieces) if piece.mark}
        if body.get("cache_control"):
            marks[len(pieces) - 1] = body["cache_control"]
        minimum = next(tokens for models, tokens in _MINIMUM_TOKENS.items() if re.search(models, body["model"]))
        marks = {at: mark for at, mark in marks.items() if lengths[at] >= minimum}
        in_reach = (at for end in marks for at in range(max(0, end - _LOOKBACK + 1), end + 1))
        read = max((lengths[at] for at in in_reach if self._expiries.get(keys[at], 0) > now), default=0)
        cached = max((lengths[at] for at in marks), default=0)
        usage: Json = {
            "input_tokens": length - cached,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": cached - read,
        }
        for_an_hour = max((lengths[at] for at, mark in marks.items() if mark.get("ttl") == "1h"), default=0) - read
        if for_an_hour > 0:
            usage["cache_creation"] = {
                "ephemeral_1h_input_tokens": for_an_hour,
                "ephemeral_5m_input_tokens": cached - read - for_an_hour,
            }
        return usage, {keys[at]: now + _CACHE_SECONDS[mark.get("ttl", "5m")] for at, mark in marks.items()}

    def keep(self, entries: dict[bytes, float]) -> None:
        self._expiries.update(entries)


class Signer:
    """A signature names the prefix and the thinking before it. It holds no secret, so it outlives its server."""

    def __init__(self) -> None:
        self._recorded: dict[str, str] = {}  # the signatures in recorded streams, and ours for the same places

    def signatures(self, pieces: list[Piece]) -> Iterator[str]:
        """For the thinking blocks of a reply to `pieces`, in order."""
        earlier, prefix = _bindings(pieces)
        previous = _digest(earlier[-1][0].signature) if earlier else ""
        while True:
            claim = f"{prefix}.{previous}.{uuid.uuid4().hex}"
            signature = base64.b64encode(claim.encode()).decode() + _digest(claim)
            previous = _digest(signature)
            yield signature

    def adopt(self, stream: bytes, pieces: list[Piece]) -> None:
        """A recorded stream is sent as this server's own reply, so its thinking is bound to this request."""
        theirs = re.findall(rb'"(?:signature|data)":\s*"([^"]+)"', stream)
        self._recorded.update(zip(map(bytes.decode, theirs), self.signatures(pieces), strict=False))

    def check(self, body: Json, pieces: list[Piece]) -> None:
        binding = (body.get("thinking") or {}).get("block_binding") or {}
        bound = binding.get("prefix_mismatch_behavior") != "drop_block" and not _UNBOUND_MODELS.search(body["model"])
        before: list[str] = []
        for piece, prefix in _bindings(pieces)[0]:
            signature = self._recorded.get(piece.signature, piece.signature)
            invalid = f"{piece.path}: Invalid `signature` in `thinking` block"
            claim = _claim_in(signature)
            if not claim:
                raise HttpError(400, invalid)
            # Thinking may be left out from the start or the end of a conversation, but not from its middle.
            if bound and (claim[0] != prefix or (before and claim[1] not in before)):
                remedy = 'Remove the block, or set `thinking.block_binding.prefix_mismatch_behavior` to "drop_block".'
                raise HttpError(400, f"{invalid}. The block is bound to a different conversation. {remedy}")
            before = [_digest(piece.signature), _digest(signature)]


def _bindings(pieces: list[Piece]) -> tuple[list[tuple[Piece, str]], str]:
    """Each thinking block with a hash of all that precedes its message; and that hash for a reply."""
    running = hashlib.sha256(b"".join(sorted(piece.encoded for piece in pieces if piece.place == "tools")))
    thinking, prefix = [], ""
    for piece in pieces:
        if piece.is_thinking:
            thinking.append((piece, prefix))
        elif piece.place != "tools":
            running.update(piece.encoded)
            if piece.place != "assistant":
                prefix = running.hexdigest()[:16]
    return thinking, prefix


def _claim_in(signature: str) -> list[str] | None:
    try:
        claim = base64.b64decode(signature[:-16]).decode()
    except ValueError:
        return None
    return claim.split(".") if _digest(claim) == signature[-16:] else None


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
