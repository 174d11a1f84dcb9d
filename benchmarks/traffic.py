"""What reaches the scripted model, and a rate limit like the service's."""

from __future__ import annotations

import json
import math
import threading
import time
from dataclasses import dataclass

from agent_notebook.testing import HttpError, Request

_CLI_MARK = "cc_entrypoint"


@dataclass
class Traffic:
    requests: int = 0  # the refused ones too
    refused: int = 0
    from_cli: int = 0
    bytes: int = 0


class Gate:
    """Counts requests. Its limit is a token bucket that holds one second's worth."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.reset(None)

    def reset(self, limit: float | None) -> None:
        self.traffic, self._limit = Traffic(), limit
        self._tokens, self._filled_at = limit or 0.0, time.monotonic()

    def refusal(self, request: Request) -> HttpError | None:
        body = json.dumps(request.body, separators=(",", ":"), ensure_ascii=False)
        with self._lock:
            self.traffic.requests += 1
            self.traffic.bytes += len(body.encode())
            if _CLI_MARK in body:
                self.traffic.from_cli += 1
            if self._limit is None:
                return None
            now = time.monotonic()
            self._tokens = min(self._limit, self._tokens + (now - self._filled_at) * self._limit)
            self._filled_at = now
            if self._tokens >= 1:
                self._tokens -= 1
                return None
            self.traffic.refused += 1
            return HttpError(429, "Too many requests", retry_after=math.ceil((1 - self._tokens) / self._limit))
