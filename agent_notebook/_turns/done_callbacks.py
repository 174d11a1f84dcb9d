"""The user's functions that are told when a run has ended."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from typing import Any

from .._core.limits import one_line
from .._core.transcript import Notice
from .._requests.lifecycle import Lifecycle

_log = logging.getLogger("agent_notebook")


class DoneCallbacks:
    """They are called in order, on a thread for this run alone, so one that waits holds up no other run."""

    def __init__(self, lifecycle: Lifecycle[Any]) -> None:
        self._lifecycle = lifecycle
        self._waiting: list[Callable[[], object]] = []
        self._lock = threading.Lock()

    def add(self, callback: Callable[[], object]) -> None:
        with self._lock:
            has_ended, is_first = self._lifecycle.has_ended, not self._waiting
            if not has_ended:
                self._waiting.append(callback)
        if has_ended:
            self._call(callback)
        elif is_first:
            self._lifecycle.at_end(self._start_thread)

    def _start_thread(self) -> None:
        # It starts before any waiter wakes, and is no daemon, so a script that then exits still has its callbacks run.
        threading.Thread(target=self._call_all, name="agent-notebook-done", daemon=False).start()

    def _call_all(self) -> None:
        self._lifecycle.wait()  # for the other endings, such as the binding of -o
        with self._lock:
            waiting, self._waiting = self._waiting, []
        for callback in waiting:
            self._call(callback)

    def _call(self, callback: Callable[[], object]) -> None:
        try:
            callback()
        except (Exception, SystemExit) as error:
            _log.exception("A run's done callback failed")
            # An app shows no log.
            reason = one_line(f"{type(error).__name__}: {error}", 300)
            self._lifecycle.transcript.add_after_end(Notice(f"A done callback failed. {reason}", warning=True))
