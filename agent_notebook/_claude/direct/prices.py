"""What tokens cost, from the list that comes with genai-prices. Nothing is fetched."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import genai_prices

from ..._core.transcript import Json
from .replies import TOKEN_KINDS

# Models that may be newer than that list, each with one in it and the share of its price that the CLI charges.
_PRICED_LIKE = {
    "claude-opus-5-6": ("claude-opus-5-5", 1.0),
    "claude-sonnet-5-6": ("claude-sonnet-5-5", 1.0),
    "claude-fable-5-2": ("claude-fable-5-1", 0.8),  # the last list for Python 3.10 lacks it
}
_HOUR_SURCHARGE = 4  # writing adds 100% to a token's price for an hour, against 25% for five minutes


class Price(NamedTuple):
    cost_usd: float
    saved_usd: float  # by the prompt cache; below zero for the request that writes to it


def price_of(model: str, usage: Json) -> Price | None:
    """At the full rate. None if the model's price is not known."""
    fresh, written, read, output = (usage.get(kind) or 0 for kind in TOKEN_KINDS)
    for_an_hour = min((usage.get("cache_creation") or {}).get("ephemeral_1h_input_tokens") or 0, written)
    for name, share in filter(None, [(model, 1.0), _PRICED_LIKE.get(model)]):
        if (cost := _cost(name, fresh + written + read, written, read, output)) is not None:
            if for_an_hour:
                unwritten = _cost(name, fresh + written + read, written - for_an_hour, read, output) or 0.0
                cost = unwritten + _HOUR_SURCHARGE * (cost - unwritten)
            uncached = _cost(name, fresh + written + read, 0, 0, output) or 0.0
            return Price(share * cost, share * (uncached - cost))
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
