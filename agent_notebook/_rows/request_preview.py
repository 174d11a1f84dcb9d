"""Which row's request a job's output shows: the first that can be sent, and then the next, as the user asks."""

from __future__ import annotations

import logging
import threading
from contextlib import suppress

from .._core.errors import Failure
from .._core.progress import JobTranscript, ShownRow
from .shown_request import shown_request
from .tasks import RowVariant

_TRIES = 20
_MOST_VARIANTS = 8


class RequestPreview:
    def __init__(self, transcript: JobTranscript, variants: dict[str, RowVariant]) -> None:
        """`variants` are by name. A map's has none."""
        self._transcript, self._variants = transcript, dict(list(variants.items())[:_MOST_VARIANTS])
        self._place = -1
        self._turning = threading.Lock()

    def show_next(self) -> None:
        """Once the rows have been scanned, and off the shared loop."""
        with self._turning:
            try:
                self._show_next()
            except Exception:  # a broken view must not fail the job
                logging.getLogger("agent_notebook").exception("agent-notebook could not show a row's request")

    def _show_next(self) -> None:
        rows, count = next(iter(self._variants.values())).prompts.first_rows, len(self._variants)
        step = min(it.asking.pack for it in self._variants.values()) if self._place >= 0 else 1  # to the next pack
        for tries in range(min(_TRIES, len(rows))):
            self._place += 1 if tries else step
            self._place = self._place if self._place < len(rows) else 0
            row = rows[self._place]
            with suppress(Failure):  # the row says why, when its turn comes
                requests = [
                    shown_request(variant, variant.prompts.place_of_row[row], name, among=count)
                    for name, variant in self._variants.items()
                ]
                label = next(iter(self._variants.values())).prompts.source.label(row)
                self._transcript.show_requests(ShownRow(label, requests, has_others=len(rows) > 1))
                return
