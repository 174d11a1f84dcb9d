"""Which rows a sample takes.

Each position has a ticket that depends only on it and the seed, and the lowest tickets win. So a larger sample holds a
smaller one. The tickets are SplitMix64's numbers, since no library promises that its generator will never change.
"""

from __future__ import annotations

import hashlib
from numbers import Integral

from .._core.errors import BadInput
from .._requests.settings import check_count


def sampled_rows(length: int, sample: int, seed: int) -> list[int]:
    """The positions, in order."""
    import numpy as np

    check_count(sample, "sample")
    if isinstance(seed, bool) or not isinstance(seed, Integral):
        raise BadInput(f"seed cannot be {seed!r}. Give a whole number.")
    if sample >= length:
        return list(range(length))
    start = np.uint64(int.from_bytes(hashlib.sha256(b"%d" % seed).digest()[:8], "big"))
    tickets = np.arange(1, length + 1, dtype="uint64") * np.uint64(0x9E3779B97F4A7C15) + start
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        tickets = (tickets ^ (tickets >> np.uint64(shift))) * np.uint64(factor)
    return sorted(np.argpartition(tickets, sample)[:sample].tolist())  # no two tickets are equal
