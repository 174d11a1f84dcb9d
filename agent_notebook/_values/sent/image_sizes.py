"""How large an image may be when it is sent.

The CLI shrinks or compresses any image that is over 2,000 pixels a side, over the model's tokens or over 512,000 bytes.
Images are fitted to those limits first, so that every engine sends the same bytes. The service's own limits on one
image are all wider, even in a request with many images.
"""

from __future__ import annotations

import re
from math import ceil

Size = tuple[int, int]
Box = tuple[int, int, int, int]

LONG_EDGE, _OLDER_LONG_EDGE = 2000, 1568
SENT_BYTES = 512_000
_TOKENS, _OLDER_TOKENS = 4784, 1568
_PATCH = 28  # a token is a square of this many pixels a side
_OLDER_MODELS = re.compile(r"claude-3|-4(?!-[78])")
_OVERLAP = 60  # so that a line of text at a cut is whole in one of the two tiles


def long_edge_for(model_name: str) -> int:
    return _OLDER_LONG_EDGE if _OLDER_MODELS.search(model_name) else LONG_EDGE


def most_tokens(long_edge: int) -> int:
    return _TOKENS if long_edge > _OLDER_LONG_EDGE else _OLDER_TOKENS


def tokens_in(size: Size) -> int:
    return ceil(size[0] / _PATCH) * ceil(size[1] / _PATCH)


def scaled(size: Size, scale: float) -> Size:
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def fitted_size(size: Size, long_edge: int) -> Size:
    """The largest size of this shape that the model sees whole. Nothing is enlarged."""
    edge = min(max(size), long_edge, LONG_EDGE)
    while tokens_in(fitted := scaled(size, edge / max(size))) > most_tokens(long_edge):
        edge -= 1
    return fitted


def is_strip(size: Size) -> bool:
    """Like a screenshot of a whole web page, which could not be read if it were shrunk to one image."""
    width, height = size
    return max(size) > 1.5 * LONG_EDGE and (height > 2.5 * width or width > 5 * height)


def layout(size: Size, long_edge: int) -> tuple[Size, list[Box]]:
    """The size to shrink a page to, and the parts of it that are then sent. Only a strip has several."""
    if not is_strip(size):
        size = fitted_size(size, long_edge)
        return size, [(0, 0, *size)]
    edge = min(long_edge, LONG_EDGE)
    size = scaled(size, min(0.75 * edge / min(size), 1))
    breadth, length = sorted(size)
    longest = min(edge, most_tokens(edge) // ceil(breadth / _PATCH) * _PATCH)
    count = ceil((length - _OVERLAP) / (longest - _OVERLAP))
    starts = [(length - _OVERLAP) * number // count for number in range(count + 1)]
    spans = [(starts[number], starts[number + 1] + _OVERLAP) for number in range(count)]
    return size, [(0, start, breadth, end) if size[1] > size[0] else (start, 0, end, breadth) for start, end in spans]
