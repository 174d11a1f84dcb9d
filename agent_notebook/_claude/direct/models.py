"""What the CLI makes of a model's name, so that a row is asked alike on either engine. A test compares the two."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ..._core.transcript import Json

MAX_OUTPUT = "CLAUDE_CODE_MAX_OUTPUT_TOKENS"
ALIASES = {
    "opus": "claude-opus-5-6",
    "sonnet": "claude-sonnet-5-6",
    "haiku": "claude-haiku-5-5",
    "fable": "claude-fable-5-2",
}
# Names that the CLI resolves by the account or the mode, sends with a beta header, or swaps for a newer model.
_ONLY_FOR_THE_CLI = re.compile(r"(?i)^(best|opusplan)$|\[|claude-3|claude-[a-z]+-4(-[01])?(-\d{8})?$")
_LEAST_THINKING = 1024


class _Traits(NamedTuple):
    max_tokens: int
    most_tokens: int  # however many the user allows
    effort: str | None  # by default; None if it takes none
    lacks: tuple[str, ...] = ()  # efforts, for which it gets "high"
    adaptive: bool = True  # if not, thinking needs a budget


_TRAITS = {  # the first that matches
    r"(haiku|sonnet)-4-5": _Traits(32_000, 64_000, None, adaptive=False),
    r"opus-4-5": _Traits(32_000, 64_000, "high", ("xhigh", "max"), adaptive=False),
    r"sonnet-4-6": _Traits(32_000, 128_000, "high", ("xhigh",)),
    r"opus-4-6": _Traits(64_000, 128_000, "high", ("xhigh",)),
    r"opus-4-7": _Traits(64_000, 128_000, "xhigh"),
    r"(opus|sonnet)-5-[56]|haiku-5-5|(fable|mythos)-5-2": _Traits(128_000, 128_000, "medium"),
    r"opus-4-8|(opus|sonnet|fable|mythos)-5(-1)?(?!-\d\b)": _Traits(64_000, 128_000, "high"),
    r"": _Traits(32_000, 128_000, "high"),
}
_CACHE_MINIMUMS = {r"haiku-4|opus-4-[56]": 4096, r"opus-4-7": 2048, r"-4\b|sonnet-5(?!-\d\b)": 1024, r"": 512}


@dataclass(frozen=True)
class Model:
    name: str
    params: Json  # of every request to it
    least_cached: int  # tokens; a shorter prefix is not cached


def model_name(options: Json, environ: Mapping[str, str]) -> str:
    name: str = options.get("model") or environ.get("ANTHROPIC_MODEL", "").strip() or "default"
    alias = "opus" if name.lower() == "default" else name.lower()
    if alias in ALIASES:
        return environ.get(f"ANTHROPIC_DEFAULT_{alias.upper()}_MODEL", "").strip() or ALIASES[alias]
    return name


def needs_cli(name: str) -> bool:
    return name.lower() in ALIASES or bool(_ONLY_FOR_THE_CLI.search(name))


def can_stop_thinking(name: str) -> bool:
    return bool(re.match(r"claude-[a-z]+-4-", name))


def whole_number(environ: Mapping[str, str], name: str) -> int | None:
    """Like the CLI, it passes over a value that is not one."""
    digits = re.match(r"\d+", re.sub(r"[\s\"',_]", "", environ.get(name, "")))
    return int(digits[0]) if digits else None


def model_for(options: Json, environ: Mapping[str, str]) -> Model:
    name = model_name(options, environ)
    traits = next(traits for pattern, traits in _TRAITS.items() if re.search(pattern, name))
    max_tokens = min(whole_number(environ, MAX_OUTPUT) or traits.max_tokens, traits.most_tokens)
    params: Json = {"model": name, "max_tokens": max_tokens}
    if "thinking" in options:
        params["thinking"] = options["thinking"]
    elif traits.adaptive:
        params["thinking"] = {"type": "adaptive"}
    elif max_tokens > _LEAST_THINKING:
        params["thinking"] = {"type": "enabled", "budget_tokens": max_tokens - 1}
    if traits.effort:
        effort = options.get("effort", traits.effort)
        params["output_config"] = {"effort": "high" if effort in traits.lacks else effort}
    return Model(name, params, next(least for pattern, least in _CACHE_MINIMUMS.items() if re.search(pattern, name)))
