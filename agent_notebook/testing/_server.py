"""The loopback server behind `ScriptedModel`."""

from __future__ import annotations

import json
import os
import socket
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from .._claude.endpoint import SCRIPTED_URL
from .._core.tools.tool import without_changes
from .._core.transcript import Json
from ._batches import PATH as BATCHES
from ._batches import ScriptedBatches
from ._limits import Limits
from ._packs import bodies_of_rows, numbered
from ._prefix import PromptCache, Signer, blocks_of, pieces_of
from ._replies import FIXED_USAGE, Block, HttpError, as_displayed, stream_events, text, whole_message
from ._rules import check_request, read_request

Reply = str | Block | list[Block] | bytes | HttpError  # bytes are a recorded event stream
_INHERITED = ("ANTHROPIC_", "CLAUDE", "AGENT_NOTEBOOK_")


@dataclass(frozen=True)
class Request:
    """One request to the model."""

    body: Json
    usage: Json = field(default_factory=dict)  # its input tokens: uncached, read from the cache and written to it

    @property
    def prompt(self) -> str:
        """The latest prompt that the user sent. Its text is whole, although images or a cache mark split it."""
        asked = (blocks_of(m["content"]) for m in reversed(self.body["messages"]) if m["role"] == "user")
        blocks = next((blocks for blocks in asked if any(map(_is_prompt, blocks))), [])
        parts: list[str] = []
        after_image = False
        for block in reversed(blocks):
            if _is_prompt(block):
                is_split_here = after_image or "cache_control" in block
                if parts and (not is_split_here or block["text"].startswith("<notebook_context>")):
                    break
                parts.append(block["text"])
            after_image = block["type"] in ("image", "document")
        return "".join(reversed(parts))

    @property
    def results(self) -> list[str]:
        """The text of the tool results since that prompt, less any report of changed variables."""
        results: list[str] = []
        for block in self._user_blocks():
            if _is_prompt(block):
                results = []
            elif block["type"] == "tool_result":
                parts = blocks_of(block.get("content", ""))
                results.append(without_changes("\n".join(part.get("text", "") for part in parts)))
        return results

    @property
    def rows(self) -> list[Request]:
        """For a packed request, each of its rows as if it had been asked alone. Otherwise it is empty."""
        return [Request(body) for body in bodies_of_rows(self.body, self.prompt)]

    @property
    def tools(self) -> list[str]:
        return [tool["name"] for tool in self.body.get("tools", ()) if not tool.get("defer_loading")]

    @property
    def text(self) -> str:
        """The whole request, for searching."""
        return json.dumps(self.body, ensure_ascii=False)

    def _user_blocks(self) -> list[Json]:
        return [block for m in self.body["messages"] if m["role"] == "user" for block in blocks_of(m["content"])]


def row_by_row(respond: Callable[[Request], Reply]) -> Callable[[Request], Reply]:
    """Make a script for single rows answer packs too. In a pack, a row is left out if its reply has no answer."""

    def answer_of(row: Request) -> Block | None:
        reply = respond(row)
        if isinstance(reply, HttpError):
            raise replace(reply)
        if isinstance(reply, bytes):
            raise HttpError(500, "A recorded stream cannot answer a row in a pack")
        return next(reversed(_blocks_in(reply)), None)

    def respond_to_packs(request: Request) -> Reply:
        rows = request.rows
        return numbered(request.body, list(map(answer_of, rows))) if rows else respond(request)

    return respond_to_packs


def _blocks_in(reply: str | Block | list[Block]) -> list[Block]:
    return reply if isinstance(reply, list) else [text(reply) if isinstance(reply, str) else reply]


def _is_prompt(block: Json) -> bool:
    return block["type"] == "text" and not block["text"].startswith(("<system-reminder", "[Image"))


class ScriptedModel:
    """Answers with the replies given to `script`, in order, and after those with `respond(request)`.

    A request that the service would refuse gets that error, takes no reply, and is listed only in `refused`.
    Each reply reports the same usage, unless `count_tokens` is set. With `tokens_a_second`, a reply waits for as long
    as it would take to write.

    Set `limits` to have it state and enforce rate limits.

    As a context manager it also points this process's environment at itself, and restores it afterwards.
    """

    def __init__(
        self,
        respond: Callable[[Request], Reply] = lambda request: "The script has run out.",
        *,
        count_tokens: bool = False,
        tokens_a_second: float | None = None,
    ) -> None:
        self.respond = respond
        self.count_tokens, self.tokens_a_second = count_tokens, tokens_a_second
        self.limits: Limits | None = None
        self.refused: list[HttpError] = []
        self.batches = ScriptedBatches(self._answer_in_batch)
        self._cache = PromptCache()
        self._signer = Signer()
        self.requests: list[Request] = []
        self.last_delta_at = 0.0
        self._replies: deque[Reply] = deque()
        self._config = tempfile.TemporaryDirectory(prefix="scripted-model-", ignore_cleanup_errors=True)
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.model, self._server.answer = self, self._answer
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def script(self, *replies: Reply) -> None:
        self._replies.extend(replies)

    def environ(self, base: Mapping[str, str] = os.environ) -> dict[str, str]:
        """A whole environment in which the CLI can reach only this model, and finds no real credentials."""
        return {name: value for name, value in base.items() if not name.upper().startswith(_INHERITED)} | {
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": "scripted-dummy-key",
            "CLAUDE_CONFIG_DIR": self._config.name,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            SCRIPTED_URL: self.url,
            **dict.fromkeys(("NO_PROXY", "no_proxy"), ",".join(filter(None, [base.get("no_proxy"), "127.0.0.1"]))),
        }

    def close(self) -> None:
        with suppress(OSError):  # where the system allows it, this wakes the server before its next poll
            self._server.socket.shutdown(socket.SHUT_RDWR)
        self._server.shutdown()
        self._server.server_close()
        self._config.cleanup()

    def __enter__(self) -> ScriptedModel:
        self._before = dict(os.environ)
        _set_environ(self.environ())
        return self

    def __exit__(self, *_: object) -> None:
        _set_environ(self._before)
        self.close()

    def _answer(
        self, data: bytes, has_key: bool, headers: dict[str, str] | None = None
    ) -> tuple[Json, list[Block] | bytes, Json]:
        """The request's body, its reply and the usage to report, or an `HttpError`. A batch has no `headers`."""
        try:
            body = read_request(data, has_key=has_key)
            check_request(body)
            pieces = pieces_of(body)
            self._signer.check(body, pieces)
        except HttpError as error:
            self.refused.append(error)
            raise
        usage, to_cache = self._cache.look_up(body, pieces)
        if self.limits and headers is not None:
            self.limits.admit(body["model"], usage if self.count_tokens else FIXED_USAGE, headers)
        reply = self._reply(Request(body, usage))
        if isinstance(reply, HttpError):
            raise replace(reply)  # a copy, since one scripted error may answer many requests at once
        self._cache.keep(to_cache)
        if isinstance(reply, bytes):
            self._signer.adopt(reply, pieces)
            return body, reply, usage
        blocks = [_by_offered_name(block, Request(body).tools) for block in _blocks_in(reply)]
        signatures = self._signer.signatures(pieces)
        blocks = [replace(block, signature=next(signatures)) if block.kind == "thinking" else block for block in blocks]
        written = {"output_tokens": sum(len(block.body) for block in blocks) // 4 + 1}
        if self.tokens_a_second:
            time.sleep(written["output_tokens"] / self.tokens_a_second)
        blocks = [as_displayed(block, body) for block in blocks]
        usage = usage | written if self.count_tokens else FIXED_USAGE
        if self.limits and headers is not None:
            self.limits.wrote(body["model"], usage["output_tokens"])
        return body, blocks, usage

    def _answer_in_batch(self, params: Json) -> Json:
        if params.get("stream"):
            self.refused.append(error := HttpError(400, "stream: Streaming is not supported in a batch"))
            raise error
        body, reply, usage = self._answer(json.dumps(params).encode(), True)
        if isinstance(reply, bytes):
            raise HttpError(500, "A recorded stream cannot answer a request in a batch")
        return whole_message(body["model"], reply, usage | {"service_tier": "batch"})

    def _reply(self, request: Request) -> Reply:
        self.requests.append(request)
        with suppress(IndexError):
            return self._replies.popleft()
        return self.respond(request)


def _by_offered_name(block: Block, offered: list[str]) -> Block:
    """A script names a tool as users know it, and a model as the request does."""
    ours = f"mcp__kernel__{block.name}"
    return replace(block, name=ours) if ours in offered and block.name not in offered else block


def _set_environ(environ: dict[str, str]) -> None:
    for name in os.environ.keys() - environ.keys():
        del os.environ[name]
    os.environ.update(environ)


class _Server(ThreadingHTTPServer):
    request_queue_size = 512
    model: ScriptedModel
    answer: Callable[[bytes, bool, dict[str, str]], tuple[Json, list[Block] | bytes, Json]]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_: Any) -> None:
        pass

    def do_GET(self) -> None:
        if self.path.startswith(BATCHES):
            return self._batches(b"")
        self._whole(404, HttpError(404, "Not found").body())

    def do_POST(self) -> None:
        data = self.rfile.read(length := int(self.headers["content-length"] or 0))
        if len(data) < length:  # the client was stopped while it sent this
            return None
        if self.path.startswith(BATCHES):
            return self._batches(data)
        path = self.path.partition("?")[0]
        if path != "/v1/messages":
            return self._whole(200 if path.endswith("count_tokens") else 404, {"input_tokens": 100})
        limits: dict[str, str] = {}
        try:
            body, reply, usage = self.server.answer(
                data, bool(self.headers["x-api-key"] or self.headers["authorization"]), limits
            )
        except HttpError as error:
            return self._whole(error.status, error.body(), error.headers() | limits)
        if isinstance(reply, bytes):
            return self._whole(200, reply, limits)
        if not body.get("stream"):
            return self._whole(200, whole_message(body["model"], reply, usage), limits)
        self._head(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked", **limits})
        for event in stream_events(body["model"], reply, usage):
            chunk = f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode()
            self.wfile.write(f"{len(chunk):x}\r\n".encode() + chunk + b"\r\n")
            if event["type"] == "content_block_delta":
                self.server.model.last_delta_at = time.time()
        self.wfile.write(b"0\r\n\r\n")

    def _batches(self, data: bytes) -> None:
        model, has_key = self.server.model, bool(self.headers["x-api-key"] or self.headers["authorization"])
        try:
            body = model.batches.serve(self.command, model.url, self.path, data, has_key=has_key)
        except HttpError as error:
            return self._whole(error.status, error.body(), error.headers())
        self._whole(200, body, {"content-type": "application/x-jsonl"} if isinstance(body, bytes) else {})

    def _whole(self, status: int, body: Json | bytes, headers: Mapping[str, str] = {}) -> None:
        kind = "text/event-stream" if isinstance(body, bytes) else "application/json"
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self._head(status, {"content-type": kind, "content-length": str(len(data)), **headers})
        self.wfile.write(data)

    def _head(self, status: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
