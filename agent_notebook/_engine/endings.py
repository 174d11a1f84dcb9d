"""How a run ended, in words that say what happened and what to do.

The result's `subtype` says "success" for most API failures, so it is never consulted.
"""

from __future__ import annotations

import re

import claude_agent_sdk as sdk

from .._errors import Failure
from .._limits import exact_dollars, one_line
from .contract import Setup
from .endpoint import credential_source, destination
from .translate import Translator

_SPEND_LIMIT = re.compile(r"(?i)usage limits?\b|spend(ing)?[ _]limit")
_RESET = re.compile(r"(?i)regain access on (\d[\w:, -]*\w)")
# What the CLI puts around the service's words. Its advice is for its own terminal.
_CLI_WORDS = re.compile(
    r"^API Error: (Request rejected \(\d+\) · )?|\.? (This is a server-side issue|Check the gateway|Check your).*"
)


_SET_KEY = "Set ANTHROPIC_API_KEY (for instance in os.environ), or set up a cloud provider, and run again."


def rejected_credentials(setup: Setup) -> Failure:
    source = credential_source(setup.environ)
    if source is None:
        return Failure("credentials", f"No valid credentials were found. {_SET_KEY}")
    return Failure("credentials", f"{destination(setup.environ)} rejected {source}. Correct it and run again.")


def out_of_funds(status: int | None, words: str, setup: Setup) -> Failure | None:
    """For the refusals that neither waiting nor another model mends."""
    where = destination(setup.environ)
    if status in (400, 429) and _SPEND_LIMIT.search(words):
        reset = _RESET.search(words)
        wait = f"Access returns on {reset[1]}; to go on sooner, raise" if reset else "To go on, raise"
        return Failure("quota", f"Your spend limit at {where} is reached. {wait} the limit in your account.")
    if status == 402:
        return Failure("credentials", f"{where} has a billing problem with your account (402). Check its payment.")
    return None


def failure_of(result: sdk.ResultMessage, heard: Translator, setup: Setup) -> Failure | None:
    reason, options = result.terminal_reason or "", setup.options
    words = one_line("; ".join(result.errors or ()) or result.result or "no reason given", 300)
    detail = _CLI_WORDS.sub("", words).rstrip(".")
    if reason.startswith("aborted"):
        return Failure("stopped", "The run was interrupted.")
    if reason == "max_turns":
        return Failure("limit", f"The turn limit of {options.get('max_turns')} was reached. Raise --max-turns.")
    if reason == "budget_exhausted":
        budget = options.get("max_budget_usd")
        amount = f" of {exact_dollars(budget)}" if budget else ""
        return Failure("limit", f"The budget{amount} is spent. Raise --max-budget-usd.")
    if reason == "structured_output_retry_exhausted":
        return Failure("output", f"The model's answers did not fit the schema ({detail}). Loosen it, or reword.")
    if result.stop_reason == "refusal":
        return Failure("refusal", "The model refused this prompt. Reword it, or try another --model.")
    if result.is_error:
        return out_of_funds(result.api_error_status, words, setup) or _api_failure(result, heard, detail, setup)
    if result.stop_reason == "pause_turn":
        return Failure("output", "The service paused the reply before it was finished (pause_turn). Ask it to go on.")
    if setup.schema is not None:
        if result.structured_output is None:
            return Failure("output", "The model gave no structured answer. Read its reply, then reword the prompt.")
    elif reason == "completed" and not (result.result or "").strip():  # a command such as /compact has no reason
        return Failure("output", "The model gave no answer: its reply was empty. Run again, or reword the prompt.")
    return None


def _api_failure(result: sdk.ResultMessage, heard: Translator, detail: str, setup: Setup) -> Failure:
    status, where, said = result.api_error_status, destination(setup.environ), detail.lower()
    if status == 403 or heard.api_error == "billing_error":
        return Failure("credentials", f"{where} refused your account ({detail}). Check its access and billing.")
    if status == 401 or heard.api_error == "authentication_failed":
        return rejected_credentials(setup)
    if status == 404 or heard.api_error == "model_not_found":
        model = setup.options.get("model") or setup.environ.get("ANTHROPIC_MODEL")
        named = f"the model {model!r}" if model else "the default model"
        return Failure("model", f"{where} does not offer {named} (404). Choose another with --model.")
    if status == 413:
        return Failure("api", "The request is too large (413). Attach less, or start again with --new.")
    if status == 429 and heard.retries_left and setup.environ.get("CLAUDE_CODE_MAX_RETRIES") != "0":
        # The CLI gives up early only where retry-after is longer than it will wait, and does not pass the figure on.
        wait = "asks for a wait of more than a minute"
        return Failure("quota", f"{where} is rate limiting you (429), and {wait} ({detail}). Run again after that.")
    if status in (429, 529):
        state = "is rate limiting you" if status == 429 else "is overloaded"
        return Failure("rate_limit", f"{where} {state} ({status}). Wait a little and run again.")
    if "context window" in said:
        return Failure(
            "limit", "The conversation fills the model's context window. Start again with --new, or send less."
        )
    if heard.api_error == "max_output_tokens":
        return Failure("limit", "The reply passed the model's output limit. Ask for less at a time.")
    if status is None and heard.api_error == "server_error" and heard.requests and "refused" not in said:
        return Failure("service", f"The reply from {where} broke off on every try ({detail}). Run again.")
    if status is None and any(word in said for word in ("connect", "enotfound", "invalid url")):
        return Failure("endpoint", f"Cannot reach {where} ({detail}). Check the network and ANTHROPIC_BASE_URL.")
    if "too long" in said:
        return Failure("api", f"The model cannot take this much ({detail}). Send less, or start again with --new.")
    if status and status >= 500:
        return Failure("service", f"{where} had an error on every try ({detail}). Wait a little and run again.")
    return Failure("api", f"The request failed ({detail}). Run again; if it repeats, see %agent_status.")
