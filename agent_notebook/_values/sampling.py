"""Which rows a sample takes.

Each position has a ticket that depends only on it and the seed, and the lowest tickets win. So a larger sample holds a
smaller one. The tickets are SplitMix64's numbers, since no library promises that its generator will never change.
"""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from numbers import Integral
from typing import Any

from .._core.errors import BadInput


def sampled_rows(length: int, sample: int, seed: int) -> list[int]:
    """The positions, in order."""
    return sorted(drawn_rows(length, sample, seed))


def drawn_rows(length: int, sample: int, seed: int) -> list[int]:
    """The positions as they are drawn, so that any start of the list is a smaller sample."""
    import numpy as np

    tickets = tickets_for(np.arange(1, length + 1, dtype="uint64"), check_seed(seed))
    won = np.argpartition(tickets, sample)[:sample] if sample < length else np.arange(length)
    return list(won[np.argsort(tickets[won])].tolist())  # no two tickets are equal


def tickets_for(numbers: Any, seed: int) -> Any:
    """For an array of unsigned 64-bit numbers."""
    import numpy as np

    start = np.uint64(int.from_bytes(hashlib.sha256(b"%d" % seed).digest()[:8], "big"))
    tickets = numbers * np.uint64(0x9E3779B97F4A7C15) + start
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        tickets = (tickets ^ (tickets >> np.uint64(shift))) * np.uint64(factor)
    return tickets


def check_seed(seed: Any) -> int:
    if isinstance(seed, bool) or not isinstance(seed, Integral):
        raise BadInput(f"seed cannot be {seed!r}. Give a whole number.")
    return int(seed)


def take_rows(rows: Any, wanted: Sequence[int]) -> Any:
    """Of a pandas, Polars or Arrow frame, a Series or a NumPy array."""
    import numpy as np

    positions = np.asarray(wanted, dtype="int64")
    if hasattr(rows, "from_arrays") and hasattr(rows, "schema"):
        return type(rows).from_arrays([_arrow_take(it, positions) for it in rows.columns], schema=rows.schema)
    return rows.take(positions) if hasattr(rows, "iloc") else rows[positions]


def _arrow_take(column: Any, positions: Any) -> Any:
    import pyarrow as pa

    try:
        return column.take(positions)
    except pa.ArrowNotImplementedError:  # Arrow cannot take from string views, which is how Polars hands over text
        return pa.array([column[position].as_py() for position in positions.tolist()], column.type)
