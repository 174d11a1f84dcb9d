"""A panel is what a widget shows, and what its buttons do."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol

from ..._core.progress import JobTranscript
from ..._core.transcript import FINISHING, Answer, Json, Text, Update
from ..render.map_view import MapView
from ..render.page import Page
from ..render.plain import run_text
from ..render.run_view import RunView
from .protocols import Controls, JobControls, PageLink


class Panel(Protocol):
    """Its methods are called from any thread."""

    def open(self, page: Page, changed: Callable[[bool], None]) -> Callable[[], bool]:
        """Return a function that brings `page` up to date and says whether anything is still running."""

    def act(self, message: Json) -> None: ...

    def text(self) -> str: ...


class RunPanel:
    """A single run, or a map."""

    def __init__(self, controls: Controls, link: PageLink) -> None:
        self._controls, self._link = controls, link

    def open(self, page: Page, changed: Callable[[bool], None], **place: Any) -> Callable[[], bool]:
        def announce(change: Update) -> None:
            # The first words go at once. So do the last, ahead of the end, at which all the text is drawn afresh.
            first = isinstance(change.part, Text) and len(change.part.parts) == 1
            changed(first or (change.part is transcript.summary and transcript.summary.activity == FINISHING))

        transcript = self._controls.transcript
        if isinstance(transcript, JobTranscript):
            return MapView(transcript, transcript.progress, page, announce).refresh
        hint = "" if self._link.clicks_arrive_while_busy else "only Interrupt Kernel can stop code on this kernel"
        return RunView(transcript, page, changed=announce, stop_hint=hint, **place).refresh

    def act(self, message: Json) -> None:
        if message.get("action") == "stop":
            self._controls.stop()
        elif message.get("action") == "cancel_batch" and isinstance(self._controls, JobControls):
            self._controls.cancel_batch()
        elif message.get("action") == "next_request" and isinstance(self._controls, JobControls):
            self._controls.show_next_request()
        elif message.get("action") in ("undo", "insert") and self._controls.buttons:
            self._controls.buttons.press(message["action"])
        elif message.get("action") == "answer":
            answer = Answer(tuple(message.get("values", ())), message.get("text", "").strip())
            self._controls.answer(message.get("id", ""), answer)

    def text(self) -> str:
        return run_text(self._controls.transcript)
