"""The failures of a request to the model, worded once for both engines."""

from __future__ import annotations

import re

from .._core.errors import Failure
from .contract import Setup
from .endpoint import credential_source, destination

REFUSED = "The model refused this prompt. Reword it, or try another --model."
PAUSED = "The service paused the reply before it was finished (pause_turn). Ask it to go on."
NOT_STRUCTURED = "The model gave no structured answer. Read its reply, then reword the prompt."
EMPTY = "The model gave no answer: its reply was empty. Run again, or reword the prompt."
CONTEXT_FULL = "This row fills the model's context window. Send less."
OUTPUT_FULL = "The reply passed the model's output limit. Ask for less at a time."
ASKED_AGAIN = "No structured answer came, so the model was asked again."

_CONVERSATION_FULL = "The conversation fills the model's context window. Start again with --new, or send less."
_SPEND_LIMIT = re.compile(r"(?i)usage limits?\b|spend(ing)?[ _]limit")
_RESET = re.compile(r"(?i)regain access on (\d[\w:, -]*\w)")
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


def long_wait(detail: str, setup: Setup) -> Failure:
    where, wait = destination(setup.environ), "asks for a wait of more than a minute"
    return Failure("quota", f"{where} is rate limiting you (429), and {wait} ({detail}). Run again after that.")


def broke_off(detail: str, setup: Setup) -> Failure:
    where = destination(setup.environ)
    return Failure("service", f"The reply from {where} broke off on every try ({detail}). Run again.")


def malformed(setup: Setup) -> Failure:
    where = destination(setup.environ)
    fix = "Check ANTHROPIC_BASE_URL and any proxy, and run again."
    return Failure("service", f"What {where} sent is not a reply of the Messages API. {fix}")


def cut_off(stop_reason: str, setup: Setup) -> Failure:
    if stop_reason == "max_tokens":
        return Failure("limit", OUTPUT_FULL)
    return Failure("limit", _CONVERSATION_FULL if setup.remember else CONTEXT_FULL)


def unreachable(detail: str, setup: Setup) -> Failure:
    where = destination(setup.environ)
    return Failure("endpoint", f"Cannot reach {where} ({detail}). Check the network and ANTHROPIC_BASE_URL.")


def failure_of_status(status: int | None, detail: str, setup: Setup) -> Failure:
    where, said = destination(setup.environ), detail.lower()
    or_start_again = ", or start again with --new" if setup.remember else ""  # a map's row has no conversation
    if status == 403:
        return Failure("credentials", f"{where} refused your account ({detail}). Check its access and billing.")
    if status == 401:
        return rejected_credentials(setup)
    if status == 404:
        model = setup.options.get("model") or setup.environ.get("ANTHROPIC_MODEL")
        named = f"the model {model!r}" if model else "the default model"
        return Failure("model", f"{where} does not offer {named} (404). Choose another with --model.")
    if status == 413:
        return Failure("api", f"The request is too large (413). Attach less{or_start_again}.")
    if status in (429, 529):
        state = "is rate limiting you" if status == 429 else "is overloaded"
        return Failure("rate_limit", f"{where} {state} ({status}). Wait a little and run again.")
    if "context window" in said:
        return cut_off("model_context_window_exceeded", setup)
    if "too long" in said:
        return Failure("api", f"The model cannot take this much ({detail}). Send less{or_start_again}.")
    if status and status >= 500:
        return Failure("service", f"{where} had an error on every try ({detail}). Wait a little and run again.")
    return Failure("api", f"The request failed ({detail}). Run again; if it repeats, see %agent_status.")
