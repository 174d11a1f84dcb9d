"""Printing a run from a thread of its own, so that a slow, full or broken stream never holds up the run."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any

_PATIENCE_SECONDS = 2


class TerminalWriter:
    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self._thread = ThreadPoolExecutor(1, "agent-notebook-terminal")

    def write(self, text: str) -> None:
        self._thread.submit(self._print, text)

    def flush(self) -> None:
        """Wait a little for what has been written. The rest still comes when the stream takes it."""
        with suppress(RuntimeError):  # it is closed
            wait([self._thread.submit(lambda: None)], _PATIENCE_SECONDS)

    def close(self) -> None:
        self.flush()
        self._thread.shutdown(wait=False)

    def _print(self, text: str) -> None:
        encoding = getattr(self._stream, "encoding", None) or "utf-8"
        self._stream.write(text.encode(encoding, "replace").decode(encoding))
        self._stream.flush()
