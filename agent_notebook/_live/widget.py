"""A widget that mirrors a `Page` in the browser, by numbered batches of patches."""

from __future__ import annotations

import threading
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, Protocol

import anywidget
import traitlets

from .._hosts import errands, private_ipykernel
from .._render.page import Page
from .._render.saved import stylesheet, with_style
from .._runs.lifecycle import Lifecycle
from .._transcript import Json
from . import painter

_BATCH_SECONDS = 0.05
_CLOCK_SECONDS = 1.0
_HERE = Path(__file__).parent


class Panel(Protocol):
    """What a widget shows. Its methods are called from any thread."""

    def open(self, page: Page, changed: Callable[[bool], None]) -> Callable[[], bool]:
        """Return a function that brings `page` up to date and says whether anything is still running."""

    def act(self, message: Json) -> None: ...

    def text(self) -> str: ...


class LiveWidget(anywidget.AnyWidget):
    _esm = (_HERE / "widget.js").read_text(encoding="utf-8")
    _css = stylesheet() + (_HERE / "widget.css").read_text(encoding="utf-8")
    _saved = traitlets.Unicode().tag(sync=True)  # what to show where only the widget's state was kept
    _chat_id = traitlets.Unicode().tag(sync=True)
    _lost_hint = traitlets.Unicode().tag(sync=True)

    any_is_live: ClassVar[bool] = False

    def __init__(self, panel: Panel, lifecycle: Lifecycle | None, **traits: Any) -> None:
        """`lifecycle` is what the panel shows, if that is one thing with an end."""
        self.is_live = False
        self._panel = panel
        self._drawing = threading.RLock()
        self._open: tuple[Page, Callable[[], bool]] | None = None
        self._number = 0
        self._next_batch = 0.0
        self._snapshot_wanted = False
        self._toggled: set[str] = set()
        # Without the tap a blocked kernel hears no request to catch up, so it offers, less and less often.
        self._offer_at = None if private_ipykernel.install_tap(errands.is_blocked) else 0.5
        self._began = time.monotonic()
        self._lifecycle = lifecycle
        # A quick page says hello before the constructor returns.
        private_ipykernel.HANDLERS[model_id := uuid.uuid4().hex] = self._receive
        super().__init__(model_id=model_id, **traits)
        self.on_msg(lambda _widget, message, _buffers: self._receive(message))
        if lifecycle:
            lifecycle.questioner.screens.append(self)
        self._changed()

    def close(self) -> None:
        if self.comm is not None:
            private_ipykernel.HANDLERS.pop(self.model_id, None)
        self.is_live = False
        super().close()

    def _changed(self, urgent: bool = False) -> None:
        painter.schedule(self._paint, 0 if urgent else self._next_batch)

    def _paint(self) -> None:
        with self._drawing:
            if self._open is None and self._number and not self._snapshot_wanted:
                return
            started = time.monotonic()
            self._next_batch = started + _BATCH_SECONDS
            page, running = self._refresh()
            self._send_patches(page, ended=not running)
            # A slow render is followed by a longer rest, so that drawing never takes over the kernel.
            self._next_batch = max(self._next_batch, started + min(4 * (time.monotonic() - started), 0.5))
            if running:
                painter.schedule(self._paint, started + _CLOCK_SECONDS)
            elif self._lifecycle and self._lifecycle.done.done():
                self._open = None  # it is drawn again if a page asks, so only the transcript need stay in memory
            elif self._lifecycle:
                self._changed()

    def _refresh(self) -> tuple[Page, bool]:
        if self._open is None:
            page = Page()
            self._open, self._snapshot_wanted = (page, self._panel.open(page, self._changed)), True
        return self._open[0], self._open[1]()

    def _send_patches(self, page: Page, *, ended: bool) -> None:
        if self._offer_at and time.monotonic() - self._began > self._offer_at:
            self._offer_at, self._snapshot_wanted = self._offer_at * 2, True
        patches, whole, self._snapshot_wanted = page.take_patches(), self._snapshot_wanted, False
        if patches or whole:
            self._number += 1
            patches = page.snapshot() if whole else patches
            self.send({"n": self._number, "whole": whole, "ended": ended, "patches": patches})

    def _static_bundle(self, key: str = "") -> Json:
        with self._drawing:
            page, _ = self._refresh()
            return {"text/html": with_style(page.html(self._toggled, key)), "text/plain": self._panel.text()}

    def _receive(self, message: Json) -> None:
        action = message.get("action")
        self.is_live = LiveWidget.any_is_live = True
        if action == "catch-up":
            self._snapshot_wanted = True
            self._changed(urgent=True)
        elif action == "toggle":
            self._toggled ^= {message["key"]}
        elif action != "hello":
            self._panel.act(message)
