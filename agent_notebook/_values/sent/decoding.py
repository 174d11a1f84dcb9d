"""The few threads on which images are decoded, however many rows are being asked.

A photo takes 50 MB while it is decoded, and glibc keeps freed memory for the thread that used it. Limiting only the
number of decodes at a time would still leave that much with the thread of each row.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, wraps
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


@cache
def _threads(_process_id: int) -> ThreadPoolExecutor:
    """A forked worker has none of its parent's threads, and so needs its own."""
    return ThreadPoolExecutor(min(os.cpu_count() or 1, 4), "agent-notebook-images")


def on_a_decoding_thread(function: Callable[P, T]) -> Callable[P, T]:
    """The caller waits. One such function must not call another."""

    @wraps(function)
    def call(*arguments: P.args, **options: P.kwargs) -> T:
        return _threads(os.getpid()).submit(function, *arguments, **options).result()

    return call
