"""The loopback server behind `ScriptedModel`."""

from __future__ import annotations

import json
import os
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from .._engine.endpoint import SCRIPTED_URL
from .._transcript import Json
from ._replies import Block, HttpError, stream_events, text, whole_message

Reply = str | Block | list[Block] | bytes | HttpError  # bytes are a recorded event stream
_INHERITED = ("ANTHROPIC_", "CLAUDE", "AGENT_NOTEBOOK_")


@dataclass(frozen=True)
class Request:
    """One request that the CLI made."""

    body: Json

    @property
    def prompt(self) -> str:
        """The latest prompt that the user sent."""
        return next((block["text"] for block in reversed(self._user_blocks()) if _is_prompt(block)), "")

    @property
    def results(self) -> list[str]:
        """The text of the tool results since that prompt."""
        results: list[str] = []
        for block in self._user_blocks():
            if _is_prompt(block):
                results = []
            elif block["type"] == "tool_result":
                results.append("\n".join(part.get("text", "") for part in _blocks(block.get("content", ""))))
        return results

    @property
    def tools(self) -> list[str]:
        return [tool["name"] for tool in self.body.get("tools", ()) if not tool.get("defer_loading")]

    @property
    def text(self) -> str:
        """The whole request, for searching."""
        return json.dumps(self.body, ensure_ascii=False)

    def _user_blocks(self) -> list[Json]:
        return [block for m in self.body["messages"] if m["role"] == "user" for block in _blocks(m["content"])]


def _blocks(content: str | list[Json]) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _is_prompt(block: Json) -> bool:
    return block["type"] == "text" and not block["text"].startswith(("<system-reminder", "[Image"))


class ScriptedModel:
    """Answers with the replies given to `script`, in order, and after those with `respond(request)`.

    As a context manager it also points this process's environment at itself, and restores it afterwards.
    """

    def __init__(self, respond: Callable[[Request], Reply] = lambda request: "The script has run out.") -> None:
        self.respond = respond
        self.requests: list[Request] = []
        self.last_delta_at = 0.0
        self._replies: deque[Reply] = deque()
        self._config = tempfile.TemporaryDirectory(prefix="scripted-model-", ignore_cleanup_errors=True)
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.model, self._server.reply_to = self, self._reply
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

    def _reply(self, request: Request) -> Reply:
        self.requests.append(request)
        with suppress(IndexError):
            return self._replies.popleft()
        try:
            return self.respond(request)
        except HttpError as error:
            return error


def _set_environ(environ: dict[str, str]) -> None:
    for name in os.environ.keys() - environ.keys():
        del os.environ[name]
    os.environ.update(environ)


class _Server(ThreadingHTTPServer):
    request_queue_size = 128
    model: ScriptedModel
    reply_to: Callable[[Request], Reply]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_: Any) -> None:
        pass

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        path = self.path.partition("?")[0]
        if path != "/v1/messages":
            return self._whole(200 if path.endswith("count_tokens") else 404, {"input_tokens": 100})
        reply = self.server.reply_to(Request(body))
        if isinstance(reply, HttpError):
            return self._whole(reply.status, reply.body(), reply.headers())
        if isinstance(reply, bytes):
            return self._whole(200, reply)
        blocks = reply if isinstance(reply, list) else [text(reply) if isinstance(reply, str) else reply]
        if not body.get("stream"):
            return self._whole(200, whole_message(body["model"], blocks))
        self._head(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        for event in stream_events(body["model"], blocks):
            chunk = f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode()
            self.wfile.write(f"{len(chunk):x}\r\n".encode() + chunk + b"\r\n")
            if event["type"] == "content_block_delta":
                self.server.model.last_delta_at = time.time()
        self.wfile.write(b"0\r\n\r\n")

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
