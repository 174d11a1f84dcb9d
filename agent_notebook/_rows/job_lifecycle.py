"""A job's lifecycle: a run's, with progress and a batch that can be cancelled."""

from __future__ import annotations

import asyncio
from collections.abc import Callable

from .._core import shared_loop
from .._core.progress import JobTranscript
from .._hosts.host import Host
from .._requests.lifecycle import Lifecycle


class JobLifecycle(Lifecycle[None]):
    transcript: JobTranscript

    def __init__(self, transcript: JobTranscript, host: Host) -> None:
        super().__init__(transcript, host)
        self.wants_batch_cancelled = asyncio.Event()
        self.preview: Callable[[], None] | None = None  # shows the next row's request

    def show_next_request(self) -> None:
        if self.preview and not self.has_ended:
            shared_loop.submit(shared_loop.in_thread(self.preview))

    def cancel_batch(self) -> None:
        shared_loop.call_soon(self.wants_batch_cancelled.set)
