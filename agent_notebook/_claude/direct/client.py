"""The official client, set up from one environment alone, and one streamed request on it."""

from __future__ import annotations

import json
import math
import os
import ssl
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import anthropic
import httpx2

from ..._core.errors import Failure
from ..._core.limits import one_line
from ..._core.transcript import Json, RateLimits
from .. import failures
from ..contract import Setup
from ..endpoint import base_url
from .choice import proxy_for
from .replies import TOKEN_KINDS, failure_of_error

_DELTA_FIELDS = {"text_delta": "text", "input_json_delta": "partial_json"}
_REQUESTS_PER_CLIENT = 4
_LIMITED = ("requests", "tokens", "input-tokens", "output-tokens")


def make_client(environ: Mapping[str, str], tls: ssl.SSLContext | None = None) -> anthropic.AsyncAnthropic:
    """For an environment in which `why_cli` finds nothing. Without `tls` it is too slow for the shared loop."""
    key, token = (environ.get(name, "").strip() for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"))
    # Each goes in the header that the CLI uses, which is the one that a gateway was set up for.
    headers: dict[str, Any] = {"X-Api-Key": key} if key else {}
    headers["Authorization"] = f"Bearer {token}" if token else anthropic.omit
    return anthropic.AsyncAnthropic(
        api_key=key or token,  # without one, the client would look for credentials of its own
        base_url=base_url(environ),
        default_headers=headers,
        max_retries=0,
        # A redirect would take the key to another host.
        http_client=anthropic.DefaultAsyncHttpxClient(
            proxy=proxy_for(environ), trust_env=False, follow_redirects=False, verify=tls or _tls()
        ),
    )


class Clients:
    """A client looks over all its connections at each request, so several small ones take less CPU than a large one.

    Make it off the shared loop, since it loads certificates.
    """

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ, self._tls = environ, _tls()
        self._all: list[anthropic.AsyncAnthropic] = []
        self._free: list[anthropic.AsyncAnthropic] = []  # each as many times as it has room for a request
        self._add_one()

    @contextmanager
    def borrow(self) -> Iterator[anthropic.AsyncAnthropic]:
        if not self._free:
            self._add_one()
        client = self._free.pop()
        try:
            yield client
        finally:
            self._free.append(client)

    async def close(self) -> None:
        for client in self._all:
            await client.close()

    def _add_one(self) -> None:
        self._all.append(client := make_client(self._environ, self._tls))
        self._free += [client] * _REQUESTS_PER_CLIENT


def _tls() -> ssl.SSLContext:
    return _load_certificates(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))


@cache
def _load_certificates(_file: str | None, _folder: str | None) -> ssl.SSLContext:
    """It takes a tenth of a second, which each job and variant would wait. httpx2 reads the two variables itself."""
    return httpx2.create_ssl_context()


async def stream_message(
    client: anthropic.AsyncAnthropic,
    params: Json,
    setup: Setup,
    message: Json,
    began: Callable[[], None],
    heard: Callable[[RateLimits], None],
) -> None:
    """Fill in `message`, so that what a broken or stopped reply used is still known. Raises `Failure`."""
    try:
        # `messages.create` would walk the params' types and build a model of each event, for most of a row's CPU.
        stream = await client.post(
            "/v1/messages",
            body=params | {"stream": True},
            cast_to=object,
            stream=True,
            stream_cls=anthropic.AsyncStream[object],
        )
        try:
            heard(rate_limits_in(stream.response.headers))
            await _read_stream(stream.response, setup, message, began)
        finally:
            await stream.close()
    except (anthropic.APIError, httpx2.HTTPError) as error:
        if isinstance(error, anthropic.APIStatusError):
            heard(rate_limits_in(error.response.headers))
        raise failure_of_exception(error, setup) from None
    except (ValueError, LookupError, TypeError, AttributeError):
        raise failures.malformed(setup) from None


def failure_of_exception(error: Exception, setup: Setup) -> Failure:
    """For whatever the client raises."""
    if isinstance(error, anthropic.APIStatusError):
        headers = error.response.headers
        return failure_of_error(
            error.status_code, error.body, setup, _retry_after(headers), headers.get("x-should-retry")
        )
    cause = error.__cause__ if isinstance(error, anthropic.APIConnectionError) and error.__cause__ else error
    detail = one_line(str(cause), 200).rstrip(".") or type(cause).__name__
    if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
        return failures.unreachable(detail, setup)
    return failures.broke_off(detail, setup)


async def _read_stream(response: httpx2.Response, setup: Setup, message: Json, began: Callable[[], None]) -> None:
    if "json" in response.headers.get("content-type", ""):  # a gateway that does not stream
        message.update(_checked(json.loads(await response.aread())))
    else:
        blocks: dict[int, Json] = {}
        async for sent in anthropic.AsyncStream.raw_events(response):
            event = json.loads(sent.data) if sent.data.startswith("{") else {}
            if sent.event == "error" or event.get("type") == "error":
                raise failure_of_error(None, event or sent.data, setup)
            _take_event(event, message, blocks)
            began()
        message["content"] = list(blocks.values())
    if not message.get("stop_reason"):
        raise failures.broke_off("it ended early", setup)


def _checked(message: Json) -> Json:
    """A server that does not stream may not follow the API in other ways too."""
    counts = [(message.get("usage") or {}).get(kind) or 0 for kind in TOKEN_KINDS]
    texts = [block["text"] for block in message.get("content") or () if block["type"] == "text"]
    if not (all(isinstance(count, int) for count in counts) and all(isinstance(text, str) for text in texts)):
        raise TypeError("A count or a text is of another type.")
    return message


def _take_event(event: Json, message: Json, blocks: dict[int, Json]) -> None:
    kind = event.get("type")
    if kind == "content_block_delta":
        if field := _DELTA_FIELDS.get(event["delta"]["type"]):
            block = blocks[event["index"]]
            block[field] = block.get(field, "") + event["delta"][field]
    elif kind == "content_block_start":
        blocks[event["index"]] = event["content_block"]
    elif kind == "message_start":
        message.update(event["message"])
    elif kind == "message_delta":
        counts = {name: count for name, count in (event.get("usage") or {}).items() if count}
        message.update(event["delta"], usage=(message.get("usage") or {}) | counts)


def rate_limits_in(headers: Mapping[str, str]) -> RateLimits:
    """A gateway may leave out any of them, or fill them with nonsense."""
    stated = {name: value for name, value in headers.items() if name.startswith("anthropic-ratelimit-")}
    limits = {}
    for name in _LIMITED if stated else ():
        with suppress(KeyError, ValueError):
            limit, left = (float(stated[f"anthropic-ratelimit-{name}-{part}"]) for part in ("limit", "remaining"))
            if 1 <= limit < math.inf and 0 <= left <= limit:
                limits[name] = (limit, left)
    return limits


def _retry_after(headers: httpx2.Headers) -> float | None:
    with suppress(ValueError):
        if 0 < (seconds := float(headers.get("retry-after", ""))) < math.inf:
            return seconds
    return None
