"""The failures of a request to the model, worded once for both engines."""

from __future__ import annotations

import re

from .._core.errors import Failure
from .._core.limits import one_line
from .contract import Setup
from .endpoint import credential_source, destination

PAUSED = "The service paused the reply before it was finished (pause_turn). Ask it to go on."
NOT_STRUCTURED = "The model gave no structured answer. Read its reply, then reword the prompt."
EMPTY = "The model gave no answer: its reply was empty. Run again, or reword the prompt."
CONTEXT_FULL = "This row fills the model's context window. Send less."
OUTPUT_FULL = "The reply passed the model's output limit. Ask for less at a time."
NOT_ENFORCED = "The service could not hold the answer to the schema. Run again, or simplify the schema."
ASKED_AGAIN = "No structured answer came, so the model was asked again."

WHOLE_ENDINGS = ("end_turn", "tool_use", "stop_sequence")  # the stop reasons of a reply that was finished

_CONVERSATION_FULL = "The conversation fills the model's context window. Start again with --new, or send less."
_SPEND_LIMIT = re.compile(r"(?i)usage limits?\b|spend(ing)?[ _]limit")
_RETENTION = re.compile(r"(?i)data[ _]retention")
_RESET = re.compile(r"(?i)regain access on (\d[\w:, -]*\w)")
_SET_KEY = "Set ANTHROPIC_API_KEY (for instance in os.environ), or set up a cloud provider, and run again."


def rejected_credentials(setup: Setup) -> Failure:
    source = credential_source(setup.environ)
    if source is None:
        return Failure("credentials", f"No valid credentials were found. {_SET_KEY}")
    return Failure("credentials", f"{destination(setup.environ)} rejected {source}. Correct it and run again.")


def refused(category: str | None) -> Failure:
    why = f" (category: {one_line(category, 60)})" if category else ""
    fix = "Reword it, or try another --model."
    if category == "reasoning_extraction":
        fix = "Ask for a short reason in place of its own reasoning, and rename any field called `reasoning`."
    return Failure("refusal", f"The model refused this prompt{why}. {fix}")


def unknown_ending(stop_reason: str) -> Failure:
    ending = f"The reply ended for an unknown reason ({one_line(stop_reason, 60)}), so it may not be whole."
    return Failure("output", f"{ending} Check any gateway's filters, or reword the prompt.")


def account_refused(detail: str, setup: Setup) -> Failure:
    where = destination(setup.environ)
    return Failure("credentials", f"{where} refused your account ({detail}). Check its access and billing.")


def spend_limit_reached(words: str, setup: Setup) -> Failure:
    where, reset = destination(setup.environ), _RESET.search(words)
    wait = f"Access returns on {reset[1]}; to go on sooner, raise" if reset else "To go on, raise"
    return Failure("quota", f"Your spend limit at {where} is reached. {wait} the limit in your account.")


def out_of_funds(status: int | None, words: str, setup: Setup) -> Failure | None:
    """For the refusals that neither waiting nor another model mends, where they come with no error code."""
    if status in (400, 429) and _SPEND_LIMIT.search(words):
        return spend_limit_reached(words, setup)
    if status == 402:
        where = destination(setup.environ)
        return Failure("credentials", f"{where} has a billing problem with your account (402). Check its payment.")
    return None


def no_messages_api(setup: Setup) -> Failure:
    fix = "Set ANTHROPIC_BASE_URL to a server with Anthropic's Messages API, and leave /v1 off its end."
    return Failure("startup", f"{destination(setup.environ)} has no /v1/messages (404). {fix}")


def long_wait(detail: str, setup: Setup) -> Failure:
    where, wait = destination(setup.environ), "asks for a wait of more than a minute"
    return Failure("long_wait", f"{where} is rate limiting you (429), and {wait} ({detail}). Run again after that.")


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
    if status == 403 and setup.remember:
        return account_refused(detail, setup)
    if status == 403:  # a gateway's filter may object to one row
        fix = "If it refuses them all, check your account's access and billing."
        return Failure("forbidden", f"{where} refused this request ({detail}). {fix}")
    if status == 400 and _RETENTION.search(detail):
        fix = "Choose another with --model, such as sonnet, or have data retention enabled."
        return Failure("model", f"This model needs data retention, which your organisation has off ({detail}). {fix}")
    if status == 401:
        return rejected_credentials(setup)
    if status == 404:
        model = setup.options.get("model") or setup.environ.get("ANTHROPIC_MODEL")
        named = f"the model {model!r}" if model else "the default model"
        # The CLI reports every 404 as a missing model.
        or_server = ", or check that ANTHROPIC_BASE_URL has /v1/messages" * ("ANTHROPIC_BASE_URL" in setup.environ)
        return Failure("model", f"{where} does not offer {named} (404). Choose another with --model{or_server}.")
    if status == 413:
        return Failure("api", f"The request is too large (413). Attach less{or_start_again}.")
    if status == 429:
        return Failure("rate_limit", f"{where} is rate limiting you (429). Wait a little and run again.")
    if status == 529:
        return Failure("overloaded", f"{where} is overloaded (529). Wait a little and run again.")
    if "context window" in said:
        return cut_off("model_context_window_exceeded", setup)
    if "too long" in said:
        return Failure("api", f"The model cannot take this much ({detail}). Send less{or_start_again}.")
    if status and status >= 500:
        return Failure("service", f"{where} had an error on every try ({detail}). Wait a little and run again.")
    return Failure("api", f"The request failed ({detail}). Run again; if it repeats, see %agent_status.")
