"""One thread that sends every widget's changes, so that rendering holds up neither the stream nor the cell."""

from __future__ import annotations

import contextvars
import logging
import threading
import time
from collections.abc import Callable

_due: dict[Callable[[], None], float] = {}
_wake = threading.Condition()
_thread: threading.Thread | None = None


def schedule(paint: Callable[[], None], when: float) -> None:
    """Call `paint` at that `time.monotonic()`, or sooner if it is already due sooner."""
    global _thread
    if _due.get(paint, when + 1) <= when:
        return
    with _wake:
        _due[paint] = min(when, _due.get(paint, when))
        if _thread is None:
            _thread = threading.Thread(target=_paint_forever, name="agent-notebook-painter", daemon=True)
            contextvars.Context().run(_thread.start)
        _wake.notify()


def _paint_forever() -> None:
    while True:
        with _wake:
            paint = min(_due, key=_due.__getitem__, default=None)
            if paint is None or (delay := _due[paint] - time.monotonic()) > 0:
                _wake.wait(paint and delay)
                continue
            del _due[paint]
        try:
            paint()
        except Exception:
            logging.getLogger("agent_notebook").exception("agent-notebook could not draw a widget")
