"""What the service's messages and errors mean. They are taken as plain JSON, which is far cheaper than typed models."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from ..._core.errors import Cause, Failure
from ..._core.limits import one_line
from ..._core.transcript import Json
from .. import failures
from ..contract import STRUCTURED_TOOL, Setup
from ..endpoint import destination
from .models import MAX_OUTPUT
from .prose import DECODER, answer_in

TOKEN_KINDS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")
_LONGEST_WAIT = 60
_PASSING = (408, 409)  # a timeout and a conflict
# What we add to a request unasked. Where an endpoint refuses one of these, the CLI knows how to do without.
_OUR_PARAMETERS = re.compile(r"adaptive|effort|max_tokens|tool_choice")
_ENDINGS: dict[str, tuple[Cause, str]] = {
    "schema_enforcement_failed": ("output", failures.NOT_ENFORCED),
    "pause_turn": ("output", failures.PAUSED),
    "max_tokens": ("limit", failures.OUTPUT_FULL),
    "model_context_window_exceeded": ("limit", failures.CONTEXT_FULL),
}
_SPEND_CODES = (
    "enforced_spend_limit_reached",
    "contract_spend_limit_reached",
    "linked_organization_spend_limit_reached",
)
_ACCOUNT_CODES = (
    *("organization_on_hold", "linked_billing_required", "linked_organization_billing_unavailable"),
    *("api_key_scope_missing", "ip_not_in_allowed_range", "unsupported_region", "cmek_key_disabled"),
)
_ABOUT_STRICT = re.compile(r"(?i)\bstrict\b|grammar|schema|\btools\b")
_STATUS_OF_TYPE = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
    "overloaded_error": 529,
}


class Passing(Failure):
    """It is worth another try, although its cause does not say so."""


class Lasting(Failure):
    """The service says that another try would fail too."""


class StrictRefused(Failure):
    """The endpoint objects to the tool, and may take it without `strict`."""


class ParameterRefused(Failure):
    """The endpoint objects to how the row is asked, and not to the row itself."""


@dataclass(frozen=True)
class Reading:
    text: str = ""
    structured: Any = None
    raw_structured: str = ""
    failure: Failure | None = None


def read_message(message: Json, setup: Setup) -> Reading:
    """A tool call that was streamed has `partial_json`, all of it, in place of its `input`."""
    reason, blocks = message.get("stop_reason") or "", message.get("content") or ()
    text = "" if reason == "refusal" else _text_of(blocks)
    if reason == "max_tokens" and setup.environ.get(MAX_OUTPUT):
        return Reading(text, failure=Failure("limit", f"{failures.OUTPUT_FULL[:-1]}, or raise {MAX_OUTPUT}."))
    if reason == "refusal":
        details = message.get("stop_details")
        return Reading(failure=failures.refused(details.get("category") if isinstance(details, dict) else None))
    if reason in _ENDINGS:
        return Reading(text, failure=Failure(*_ENDINGS[reason]))
    if reason not in failures.WHOLE_ENDINGS:
        return Reading(text, failure=failures.unknown_ending(str(reason)))
    if setup.schema is None:
        return Reading(text, failure=None if text.strip() else Failure("output", failures.EMPTY))
    for block in reversed(blocks):
        if block["type"] == "tool_use" and block["name"] == STRUCTURED_TOOL:
            raw = block.get("partial_json") or json.dumps(block.get("input"))
            if (structured := _parsed(raw)) is not None:
                return Reading(text, structured, raw)
    return read_prose(text, setup.schema)


def read_prose(text: str, schema: Json) -> Reading:
    if (raw := answer_in(text, schema)) and (structured := _parsed(raw)) is not None:
        return Reading(text, structured, raw)
    return Reading(text, failure=Failure("output", failures.NOT_STRUCTURED))


def failure_of_error(
    status: int | None, body: object, setup: Setup, retry_after: float | None = None, should_retry: str | None = None
) -> Failure:
    """`body` is {"error": {"type": ..., "message": ...}}, or a gateway's text. In a stream, it has no status."""
    error = body.get("error", body) if isinstance(body, dict) else body
    fields = error if isinstance(error, dict) else {"message": error}
    status = status or _STATUS_OF_TYPE.get(str(fields.get("type")), 500)
    if 300 <= status < 400:
        fix = "Set ANTHROPIC_BASE_URL to the address that it redirects to."
        return Failure("startup", f"{destination(setup.environ)} redirects ({status}), and no key follows that. {fix}")
    words = str(fields.get("message") or "no reason given")
    for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):  # a gateway may quote what it was sent
        if len(secret := setup.environ.get(name, "").strip()) >= 8:
            words = words.replace(secret, name)
    said = one_line(words, 300).rstrip(".")
    detail = f"{status} {said}"
    details = fields.get("details")
    code = (details.get("error_code") if isinstance(details, dict) else None) or fields.get("error_code")
    if code in _SPEND_CODES:
        return failures.spend_limit_reached(words, setup)
    if code in _ACCOUNT_CODES or (not code and "credit balance is too low" in words.lower()):
        return failures.account_refused(detail, setup)
    if (not code or status == 402) and (no_funds := failures.out_of_funds(status, words, setup)):
        return no_funds
    if status == 429 and (retry_after or 0) > _LONGEST_WAIT:
        return failures.long_wait(said, setup)
    is_unknown_path = fields.get("type") != "not_found_error" or "not found" in words.lower()
    if status == 404 and is_unknown_path and "model" not in words.lower():
        return failures.no_messages_api(setup)
    failure = failures.failure_of_status(status, detail, setup)
    if failure.cause == "service" and isinstance(body, dict) and body.get("request_id"):
        failure.message += f" The request's id is {one_line(str(body['request_id']), 60)}."
    if code == "schema_compilation_rate_limit_exceeded":
        failure = StrictRefused(failure.cause, failure.message)
    elif status in (400, 422) and failure.cause == "api" and _OUR_PARAMETERS.search(words):
        failure = ParameterRefused(failure.cause, failure.message)
    elif failure.cause in ("api", "service") and _ABOUT_STRICT.search(words):
        failure = StrictRefused(failure.cause, failure.message)
    elif should_retry == "false":
        failure = Lasting(failure.cause, failure.message)
    elif status in _PASSING or (should_retry == "true" and failure.cause == "api"):
        failure = Passing(failure.cause, failure.message)
    return replace(failure, retry_after=min(retry_after, _LONGEST_WAIT)) if retry_after else failure


def _text_of(blocks: Iterable[Json]) -> str:
    """As in a turn, thinking between two texts parts them."""
    stretches = groupby(blocks, lambda block: block["type"] == "text")
    return "\n\n".join("".join(block["text"] for block in stretch) for is_text, stretch in stretches if is_text)


def _parsed(raw: str) -> Any:
    try:
        return DECODER.decode(raw)
    except (ValueError, RecursionError):
        return None
