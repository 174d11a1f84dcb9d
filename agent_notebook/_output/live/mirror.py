"""The kernel's half of a live view: it draws a panel on a `Page`, and sends numbered batches of patches."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable

from ..._core.transcript import Json
from ..render.page import Page
from ..render.saved import frame_for, saved_html
from . import painter
from .displays import reply_for
from .panels import Panel
from .protocols import Controls

_BATCH_SECONDS = 0.05
_CLOCK_SECONDS = 1.0


class Mirror:
    def __init__(self, panel: Panel, controls: Controls | None) -> None:
        """`controls` are of what the panel shows, if that is one thing with an end."""
        self.is_live = self.is_lost = False
        self._panel, self._controls = panel, controls
        self._drawing = threading.RLock()
        self._open: tuple[Page, Callable[[], bool]] | None = None
        self._send: Callable[[Json], None] | None = None
        self._page_saves: Callable[[], bool] = lambda: False
        self._number, self._said_ended = 0, False
        self._next_batch = 0.0
        self._snapshot_wanted = False
        self._toggled: set[str] = set()
        self._can_hear: Callable[[], bool] = lambda: True
        self._offer_at = 0.5
        self._began = time.monotonic()

    def connect(
        self, send: Callable[[Json], None], *, can_hear: Callable[[], bool], page_saves: Callable[[], bool]
    ) -> None:
        """`page_saves` says whether the page writes the saved form, and so needs its other parts in a last batch."""
        self._page_saves = page_saves
        self._send, self._can_hear = send, can_hear
        if self._controls:
            self._controls.add_screen(self)
        self.changed()

    def changed(self, urgent: bool = False) -> None:
        painter.schedule(self._paint, 0 if urgent else self._next_batch)

    def lose(self) -> None:
        """No page shows it any more."""
        self.is_live, self.is_lost = False, True

    def flush(self) -> None:
        """Send what has changed now, so that the page has it before the cell ends."""
        self._paint()

    def redraw(self) -> None:
        """For a run that has changed after its end."""
        with self._drawing:
            self._open, self._snapshot_wanted = None, True
        self.changed()

    def _paint(self) -> None:
        with self._drawing:
            if self._send is None or (self._open is None and self._number and not self._snapshot_wanted):
                return
            started = time.monotonic()
            self._next_batch = started + _BATCH_SECONDS
            page, running = self._refresh()
            self._send_patches(page, ended=not running)
            # A slow render is followed by a longer rest, so that drawing never takes over the kernel.
            self._next_batch = max(self._next_batch, started + min(4 * (time.monotonic() - started), 0.5))
            if running:
                painter.schedule(self._paint, started + _CLOCK_SECONDS)
            elif self._controls and self._controls.has_ended:
                self._open = None  # it is drawn again if a page asks, so only the transcript need stay in memory
            elif self._controls:
                self.changed()

    def _refresh(self) -> tuple[Page, bool]:
        if self._open is None:
            page = Page()
            self._open, self._snapshot_wanted = (page, self._panel.open(page, self.changed)), True
        return self._open[0], self._open[1]()

    def _send_patches(self, page: Page, *, ended: bool) -> None:
        # A kernel that would not hear a request to catch up, such as ipykernel 6 when busy, offers less and less often.
        if (age := time.monotonic() - self._began) > self._offer_at and not self._can_hear():
            self._offer_at, self._snapshot_wanted = age * 2, True
        patches, whole, self._snapshot_wanted = page.take_patches(), self._snapshot_wanted, False
        # The last patch may have been drawn a moment before the end was seen, and the page must still hear of that.
        if self._send and (patches or whole or ended != self._said_ended):
            self._number, self._said_ended = self._number + 1, ended
            patches = page.snapshot() if whole else patches
            batch = {"n": self._number, "whole": whole, "ended": ended, "patches": patches}
            if ended and self._page_saves():
                batch["saved"] = {"text": self._panel.text(), **frame_for(page.html(self._toggled))._asdict()}
            self._send(batch)

    def _send_display(self, key: str) -> None:
        if self._send:
            self._send(reply_for(key))

    def static_bundle(self, key: str = "", after: str = "") -> Json:
        with self._drawing:
            page, _ = self._refresh()
            return {"text/html": saved_html(page.html(self._toggled, key) + after), "text/plain": self._panel.text()}

    def receive(self, message: Json) -> None:
        action = message.get("action")
        self.is_live, self.is_lost = True, False
        if action == "hidden":
            self.lose()
        elif action == "catch-up":
            if message.get("n") != self._number:
                self._snapshot_wanted = True
                self.changed(urgent=True)
        elif action == "display":
            painter.schedule(lambda: self._send_display(str(message.get("key"))), time.monotonic())
        elif action == "toggle":
            self._toggled ^= {message["key"]}
        elif action != "shown":
            self._panel.act(message)
