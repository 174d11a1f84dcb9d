"""What packing would save on a whole frame, judged by the tokens that some of its rows took singly."""

from __future__ import annotations

from collections.abc import Mapping

from ..._core.progress import SUGGESTED_PACK
from ..._requests.request import Request
from ..estimate import TOOL_TOKENS, Estimate, prices_of, sample_of
from ..prompts import Prompts
from .agreement import compared_fields
from .check import CHECKED_ROWS, SHARE_OF_SAVING

_OPENING_TOKENS = 80  # a pack's own instructions, and the list around its schema
_NUMBER_SENT, _NUMBER_WRITTEN = 2, 4  # tokens, for each row


def share_saved(prompts: Prompts, common: Request, usage: Mapping[str, float], rows: int) -> float:
    """`usage` is that of one row, on average, and `rows` the whole frame's. It reads the frame."""
    sample = list(sample_of(prompts, range(len(prompts.places)), common))
    if not sample or not (prices := prices_of((estimate := Estimate(sample[0][0])).model)):
        return 0.0
    own = sum(estimate.own_tokens(it) * weight for it, weight in sample) / sum(weight for _, weight in sample)
    sent, cached = usage.get("input_tokens", 0), usage.get("cache_read_input_tokens", 0)
    cached += usage.get("cache_creation_input_tokens", 0)  # over a whole frame, writing it once counts for nothing
    shared = max(sent - own, 0) * prices.sent + cached * prices.cached
    rest = min(sent, own) * prices.sent + usage.get("output_tokens", 0) * prices.written
    if not (single := shared + rest):
        return 0.0
    opening = (_OPENING_TOKENS + (0 if common.schema else TOOL_TOKENS)) * prices.sent
    packed = (shared + opening) / SUGGESTED_PACK + rest + _NUMBER_SENT * prices.sent + _NUMBER_WRITTEN * prices.written
    saved = (single - packed) * rows
    if saved > 0 and compared_fields(common.schema)[0]:
        saved -= min(CHECKED_ROWS * (2 * single + packed), SHARE_OF_SAVING * saved)
    return saved / (single * rows)
