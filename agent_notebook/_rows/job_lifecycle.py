"""A job's lifecycle: a run's, with progress and a batch that can be cancelled."""

from __future__ import annotations

import asyncio

from .._core import shared_loop
from .._core.progress import JobTranscript
from .._hosts.host import Host
from .._requests.lifecycle import Lifecycle


class JobLifecycle(Lifecycle[None]):
    transcript: JobTranscript

    def __init__(self, transcript: JobTranscript, host: Host) -> None:
        super().__init__(transcript, host)
        self.wants_batch_cancelled = asyncio.Event()

    def cancel_batch(self) -> None:
        shared_loop.call_soon(self.wants_batch_cancelled.set)
