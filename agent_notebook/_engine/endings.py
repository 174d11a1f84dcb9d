"""How a run ended, in words that say what happened and what to do.

The result's `subtype` says "success" for most API failures, so it is never consulted.
"""

from __future__ import annotations

import claude_agent_sdk as sdk

from .._errors import Failure
from .._limits import one_line
from .contract import Setup
from .endpoint import credential_source, endpoint

_SET_KEY = "Set ANTHROPIC_API_KEY (for instance in os.environ), or set up a cloud provider, and run again."


def rejected_credentials(setup: Setup) -> Failure:
    source = credential_source(setup.environ)
    if source is None:
        return Failure("credentials", f"No valid credentials were found. {_SET_KEY}")
    return Failure("credentials", f"{endpoint(setup.environ)} rejected {source}. Correct it and run again.")


def failure_of(result: sdk.ResultMessage, api_error: str | None, setup: Setup) -> Failure | None:
    reason, options = result.terminal_reason or "", setup.options
    detail = one_line("; ".join(result.errors or ()) or result.result or "no reason given", 300).rstrip(".")
    if reason.startswith("aborted"):
        return Failure("stopped", "The run was interrupted.")
    if reason == "max_turns":
        return Failure("limit", f"The turn limit of {options.get('max_turns')} was reached. Raise --max-turns.")
    if reason == "budget_exhausted":
        return Failure("limit", f"The budget of ${options.get('max_budget_usd')} is spent. Raise --max-budget-usd.")
    if reason == "structured_output_retry_exhausted":
        return Failure("output", f"The model's answers did not fit the schema ({detail}). Loosen it, or reword.")
    if result.is_error:
        return _api_failure(result, api_error, detail, setup)
    if setup.schema is not None and result.structured_output is None:
        return Failure("output", "The model gave no structured answer. Read its reply, then reword the prompt.")
    return None


def _api_failure(result: sdk.ResultMessage, api_error: str | None, detail: str, setup: Setup) -> Failure:
    status, where = result.api_error_status, endpoint(setup.environ)
    if result.stop_reason == "refusal":
        return Failure("refusal", "The model refused this prompt. Reword it, or try another --model.")
    if status == 403 or api_error == "billing_error":
        return Failure("credentials", f"{where} refused your account ({detail}). Check its access and billing.")
    if status == 401 or api_error == "authentication_failed":
        return rejected_credentials(setup)
    if status == 404 or api_error == "model_not_found":
        model = setup.options.get("model") or setup.environ.get("ANTHROPIC_MODEL")
        named = f"the model {model!r}" if model else "the default model"
        return Failure("model", f"{where} does not offer {named} (404). Choose another with --model.")
    if status in (429, 529):
        state = "is rate limiting you" if status == 429 else "is overloaded"
        return Failure("rate_limit", f"{where} {state} ({status}). Wait a little and run again.")
    if api_error == "max_output_tokens":
        return Failure("limit", "The reply passed the model's output limit. Ask for less at a time.")
    if status is None and any(word in detail.lower() for word in ("connect", "enotfound", "invalid url")):
        return Failure("endpoint", f"Cannot reach {where} ({detail}). Check the network and ANTHROPIC_BASE_URL.")
    if "too long" in detail.lower():
        return Failure("api", f"The model cannot take this much ({detail}). Send less, or start again with --new.")
    return Failure("api", f"The request failed ({detail}). Run again; if it repeats, see %agent_status.")
