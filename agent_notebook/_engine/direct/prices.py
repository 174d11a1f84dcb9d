"""What tokens cost, from the list that comes with genai-prices. Nothing is fetched."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import genai_prices

from ..._transcript import Json

# Models that are newer than that list, and one in it that the CLI prices the same.
_PRICED_LIKE = {"claude-opus-5-6": "claude-opus-5-5", "claude-sonnet-5-6": "claude-sonnet-5-5"}
TOKEN_KINDS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")


class Price(NamedTuple):
    cost_usd: float
    saved_usd: float  # by the prompt cache; below zero for the request that writes to it


def price_of(model: str, usage: Json) -> Price | None:
    """At the full rate. None if the model's price is not known."""
    fresh, written, read, output = (usage.get(kind) or 0 for kind in TOKEN_KINDS)
    for name in filter(None, [model, _PRICED_LIKE.get(model)]):
        if (cost := _cost(name, fresh + written + read, written, read, output)) is not None:
            uncached = _cost(name, fresh + written + read, 0, 0, output) or 0.0
            return Price(cost, uncached - cost)
    return None


@lru_cache(maxsize=1024)
def _cost(model: str, all_input: int, written: int, read: int, output: int) -> float | None:
    usage = genai_prices.Usage(
        input_tokens=all_input, cache_write_tokens=written, cache_read_tokens=read, output_tokens=output
    )
    try:
        return float(genai_prices.calc_price(usage, model, provider_id="anthropic").total_price)
    except LookupError:
        return None
