"""The scripted model's Message Batches endpoints.

As on the service, a batch's envelope is checked when it is made, and each request only when its turn comes. The counts
say "processing" for all until the whole batch has ended, and the results are in no useful order.
"""

from __future__ import annotations

import json
import random
import re
import threading
import uuid
from collections import Counter, deque
from collections.abc import Callable
from datetime import datetime, timedelta, timezone
from urllib.parse import parse_qsl, urlsplit

from .._core.transcript import Json
from ._replies import HttpError

PATH = "/v1/messages/batches"
_CUSTOM_ID = "^[a-zA-Z0-9_-]{1,64}$"
_ENDINGS = ("succeeded", "errored", "canceled", "expired")


class ScriptedBatch:
    def __init__(self, requests: list[Json], message_for: Callable[[Json], Json]) -> None:
        self.id = f"msgbatch_{uuid.uuid4().hex}"
        self.requests = requests
        self.created_at = _now()
        self.ended_at: datetime | None = None
        self.cancelled_at: datetime | None = None
        self.archived_at: datetime | None = None
        self._message_for = message_for
        self._waiting = deque(requests)
        self._results: dict[str, Json] = {}
        self._lock = threading.RLock()

    def answer(self, count: int) -> None:
        """Have the model answer the next `count` requests. The batch stays open."""
        with self._lock:
            for _ in range(min(count, len(self._waiting))):
                request = self._waiting.popleft()
                try:
                    result = {"type": "succeeded", "message": self._message_for(request["params"])}
                except HttpError as error:
                    result = {"type": "errored", "error": error.body()}
                self._results[request["custom_id"]] = result

    def finish(self) -> None:
        self.answer(len(self.requests))
        self._end("expired")

    def expire(self) -> None:
        """End it as 24 hours would."""
        self._end("expired")

    def archive(self) -> None:
        """Drop its results, as 29 days would."""
        self.expire()
        self.archived_at = _now()

    def cancel(self) -> None:
        self.cancelled_at = self.cancelled_at or _now()

    def go_on_cancelling(self) -> None:
        if self.cancelled_at:
            self._end("canceled")

    def results(self) -> bytes:
        lines = [json.dumps({"custom_id": name, "result": result}) for name, result in self._results.items()]
        random.Random(0).shuffle(lines)
        return "".join(f"{line}\n" for line in lines).encode()

    def described(self, url: str) -> Json:
        with self._lock:
            ended = self.ended_at is not None
            counts = Counter(result["type"] for result in self._results.values() if ended)
            times = {
                "created_at": self.created_at,
                "expires_at": self.created_at + timedelta(hours=24),
                "ended_at": self.ended_at,
                "cancel_initiated_at": self.cancelled_at,
                "archived_at": self.archived_at,
            }
        processing = 0 if ended else len(self.requests)
        return {
            "id": self.id,
            "type": "message_batch",
            "processing_status": "ended" if ended else "canceling" if self.cancelled_at else "in_progress",
            "request_counts": {"processing": processing, **{ending: counts[ending] for ending in _ENDINGS}},
            "results_url": f"{url}{PATH}/{self.id}/results" if ended else None,
            **{name: time and time.isoformat().replace("+00:00", "Z") for name, time in times.items()},
        }

    def _end(self, rest: str) -> None:
        with self._lock:
            while self._waiting:
                self._results[self._waiting.popleft()["custom_id"]] = {"type": rest}
            self.ended_at = self.ended_at or _now()


class ScriptedBatches:
    """A batch is answered as soon as it is made, unless `hold` is set: then it is open until a test ends it.

    `intercept` is called with "create", "list", "retrieve", "cancel" or "results" before that step, and with "created"
    between making a batch and saying so. It may wait, or raise an `HttpError` or a `ConnectionError`.
    """

    def __init__(self, message_for: Callable[[Json], Json]) -> None:
        self.made: list[ScriptedBatch] = []
        self.hold = False
        self.intercept: Callable[[str], object] = lambda step: None
        self.max_requests, self.max_bytes = 100_000, 256_000_000
        self._message_for = message_for

    def serve(self, method: str, url: str, target: str, data: bytes, *, has_key: bool) -> Json | bytes:
        """The body of the response, or an `HttpError` is raised."""
        if not has_key:
            raise HttpError(401, "x-api-key header is required")
        parts = urlsplit(target)
        match method, parts.path.removeprefix(PATH).split("/")[1:]:
            case "POST", []:
                return self._create(data, url)
            case "GET", []:
                return self._list(dict(parse_qsl(parts.query)), url)
            case "GET", [name]:
                batch = self._find(name, "retrieve")
                batch.go_on_cancelling()
                return batch.described(url)
            case "POST", [name, "cancel"]:
                batch = self._find(name, "cancel")
                if batch.ended_at:
                    raise HttpError(400, f"Batch {name} cannot be canceled: it has already ended.")
                batch.cancel()
                return batch.described(url)
            case "GET", [name, "results"]:
                batch = self._find(name, "results")
                if batch.archived_at or not batch.ended_at:
                    raise HttpError(404, f"Batch {name} has no results available.")
                return batch.results()
        raise HttpError(404, "Not found")

    def _create(self, data: bytes, url: str) -> Json:
        self.intercept("create")
        if len(data) > self.max_bytes:
            raise HttpError(413, "Request exceeds the maximum size")
        try:
            body = json.loads(data)
            json.dumps(body, ensure_ascii=False, allow_nan=False).encode()  # Python reads NaN and lone surrogates
        except ValueError as error:
            raise HttpError(400, f"The request body is not valid JSON: {error}") from None
        self._check(body.get("requests"))
        batch = ScriptedBatch(body["requests"], self._message_for)
        as_made, is_held = batch.described(url), self.hold
        self.made.append(batch)
        if not is_held:
            batch.finish()
        self.intercept("created")
        return as_made

    def _check(self, requests: list[Json] | None) -> None:
        if not isinstance(requests, list) or not 1 <= len(requests) <= self.max_requests:
            raise HttpError(400, f"requests: List should have between 1 and {self.max_requests} items")
        seen = set()
        for at, request in enumerate(requests):
            name = request.get("custom_id")
            if not isinstance(name, str) or not re.fullmatch(_CUSTOM_ID, name):
                raise HttpError(400, f"requests.{at}.custom_id: String should match pattern '{_CUSTOM_ID}'")
            if name in seen:
                raise HttpError(400, f"requests.{at}.custom_id: `custom_id`s must be unique within a batch: {name}")
            if not isinstance(request.get("params"), dict):
                raise HttpError(400, f"requests.{at}.params: Field required")
            seen.add(name)

    def _list(self, query: dict[str, str], url: str) -> Json:
        self.intercept("list")
        limit = int(query.get("limit", 20))
        if not 1 <= limit <= 1000:
            raise HttpError(400, "limit: Input should be between 1 and 1000")
        batches = self.made[::-1]
        if "before_id" in query:
            batches = batches[: batches.index(self._named(query["before_id"]))]
        elif "after_id" in query:
            batches = batches[batches.index(self._named(query["after_id"])) + 1 :]
        page = batches[-limit:] if "before_id" in query else batches[:limit]
        return {
            "data": [batch.described(url) for batch in page],
            "has_more": len(batches) > limit,
            "first_id": page[0].id if page else None,
            "last_id": page[-1].id if page else None,
        }

    def _find(self, name: str, step: str) -> ScriptedBatch:
        self.intercept(step)
        return self._named(name)

    def _named(self, name: str) -> ScriptedBatch:
        for batch in self.made:
            if batch.id == name:
                return batch
        raise HttpError(404, f"No batch has the id {name}.")


def _now() -> datetime:
    return datetime.now(timezone.utc)
