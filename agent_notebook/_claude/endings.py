"""How a run ended, in words that say what happened and what to do.

The result's `subtype` says "success" for most API failures, so it is never consulted.
"""

from __future__ import annotations

import claude_agent_sdk as sdk

from .._core.errors import Failure
from .._core.limits import exact_dollars
from . import failures
from .cli_words import MALFORMED, NOT_JSON, reason_in
from .contract import Setup
from .translate import Translator

_STATUS_OF_ERROR = {"authentication_failed": 401, "model_not_found": 404}
_HANDLED_BY_THE_CLI = (*failures.WHOLE_ENDINGS, "max_tokens", "model_context_window_exceeded", "tool_deferred")


def failure_of(result: sdk.ResultMessage, heard: Translator, setup: Setup) -> Failure | None:
    reason, options = result.terminal_reason or "", setup.options
    words = "; ".join(result.errors or ()) or result.result or "no reason given"
    detail = reason_in(words)
    if reason.startswith("aborted"):
        return Failure("stopped", "The run was interrupted.")
    if reason == "max_turns":
        return Failure("limit", f"The turn limit of {options.get('max_turns')} was reached. Raise --max-turns.")
    if reason == "budget_exhausted":
        budget = options.get("max_budget_usd")
        amount = f" of {exact_dollars(budget)}" if budget else ""
        return Failure("limit", f"The budget{amount} is spent. Raise --max-budget-usd.")
    if reason == "structured_output_retry_exhausted":
        if NOT_JSON in words:
            return Failure("output", "The model's answers were not valid JSON. Run again, or try another --model.")
        return Failure("output", f"The model's answers did not fit the schema ({detail}). Loosen it, or reword.")
    if result.stop_reason == "refusal":
        return failures.refused(heard.refusal_category)
    if result.is_error and MALFORMED in words:
        return failures.malformed(setup)
    if result.is_error:
        no_funds = failures.out_of_funds(result.api_error_status, words, setup)
        return no_funds or _api_failure(result, heard, detail, setup)
    if result.stop_reason == "pause_turn":
        return Failure("output", failures.PAUSED)
    if result.stop_reason and result.stop_reason not in _HANDLED_BY_THE_CLI:
        return failures.unknown_ending(result.stop_reason)
    if setup.schema is not None:
        if result.structured_output is None:
            return Failure("output", failures.NOT_STRUCTURED)
    elif reason == "completed" and not (result.result or "").strip():  # a command such as /compact has no reason
        return Failure("output", failures.EMPTY)
    return None


def _api_failure(result: sdk.ResultMessage, heard: Translator, detail: str, setup: Setup) -> Failure:
    status, said = result.api_error_status, detail.lower()
    if heard.api_error == "billing_error":
        return failures.account_refused(detail, setup)
    if status != 403:
        status = _STATUS_OF_ERROR.get(heard.api_error or "", status)
    if status == 429 and heard.retries_left and setup.environ.get("CLAUDE_CODE_MAX_RETRIES") != "0":
        # The CLI gives up early only where retry-after is longer than it will wait, and does not pass the figure on.
        return failures.long_wait(detail, setup)
    if status is None and "context window" not in said:
        if heard.api_error == "max_output_tokens":
            return Failure("limit", failures.OUTPUT_FULL)
        if heard.api_error == "server_error" and heard.requests and "refused" not in said:
            return failures.broke_off(detail, setup)
        if any(word in said for word in ("connect", "enotfound", "invalid url")):
            return failures.unreachable(detail, setup)
    return failures.failure_of_status(status, detail, setup)
