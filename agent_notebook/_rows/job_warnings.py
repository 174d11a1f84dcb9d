"""What goes wrong in a row job without ending it."""

from __future__ import annotations

import threading
import warnings

from .._core.transcript import Notice, Transcript


class JobWarnings:
    """Each is said once: in the output, and as a Python warning where there is no output."""

    def __init__(self, job: Transcript, *, displayed: bool) -> None:
        self._job, self._displayed = job, displayed
        self._said: list[str] = []
        self._lock = threading.Lock()

    def add(self, words: str) -> None:
        with self._lock:
            if words in self._said:
                return
            self._said.append(words)
        self._job.add(Notice(words, warning=True))

    def tell_caller(self) -> None:
        """At the end, on the caller's thread. On a row's, a filter that raises warnings would fail the row."""
        for words in () if self._displayed else self._said:
            warnings.warn(words, stacklevel=2)
