"""PRIVATE NAMES: every use of what asyncio does not document."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def due_callbacks_replaced(loop: asyncio.AbstractEventLoop) -> Iterator[None]:
    """The pass of a loop that is entered again has counted its callbacks, and crashes if the inner run uses them up."""
    due = len(getattr(loop, "_ready", ()))
    try:
        yield
    finally:
        for _ in range(due):
            loop.call_soon(lambda: None)
