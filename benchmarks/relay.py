"""A relay in front of a Messages API server. It notes what was asked and answered, with none of the product's code."""

from __future__ import annotations

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import httpx2

_PASSED_ON = ("content-type", "anthropic-version", "x-api-key")


class Exchange(NamedTuple):
    prompt: str
    text: str
    tool_input: str  # as JSON; empty if no tool was called
    stop_reason: str


class Relay(ThreadingHTTPServer):
    def __init__(self, upstream: str) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.client = httpx2.Client(base_url=upstream, timeout=600, trust_env=False)
        self.requests: list[str] = []  # their prompts, whether or not they were answered
        self.exchanges: list[Exchange] = []
        threading.Thread(target=self.serve_forever, daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    server: Relay

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"]))
        content = json.loads(body)["messages"][0]["content"]
        prompt = content if isinstance(content, str) else content[0]["text"]  # a second try adds a block
        self.server.requests.append(prompt)
        headers = {name: self.headers[name] for name in _PASSED_ON if name in self.headers}
        try:
            reply = self.server.client.post(self.path, content=body, headers=headers)
        except httpx2.HTTPError as error:
            reply = httpx2.Response(502, text=f"{self.server.client.base_url} did not answer: {error}")
        if reply.is_success:
            self.server.exchanges.append(_exchange(prompt, reply.text))
        self.send_response(reply.status_code)
        self.send_header("content-type", reply.headers.get("content-type", "text/plain"))
        self.send_header("content-length", str(len(reply.content)))
        self.end_headers()
        self.wfile.write(reply.content)

    def log_message(self, *_: object) -> None:
        pass


def _exchange(prompt: str, stream: str) -> Exchange:
    events = [json.loads(line[5:]) for line in stream.split("\n") if line.startswith(("data: {", "data:{"))]
    deltas = [event["delta"] for event in events if "delta" in event]
    fields = ("text", "partial_json", "stop_reason")
    return Exchange(prompt, *("".join(delta.get(field) or "" for delta in deltas) for field in fields))
