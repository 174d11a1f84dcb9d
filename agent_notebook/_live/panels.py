"""A single run, or a map, as the subject of a widget."""

from __future__ import annotations

from collections.abc import Callable

from .._hosts import private_ipykernel
from .._render.map_view import MapView
from .._render.page import Page
from .._render.plain import run_text
from .._render.run_view import RunView
from .._runs.lifecycle import Lifecycle
from .._transcript import Answer, Change, Json, Text


class RunPanel:
    def __init__(self, lifecycle: Lifecycle) -> None:
        self.lifecycle = lifecycle

    def open(self, page: Page, changed: Callable[[bool], None], **place: str) -> Callable[[], bool]:
        def announce(change: Change) -> None:
            changed(isinstance(change.part, Text) and len(change.part.parts) == 1)  # first text goes at once

        transcript = self.lifecycle.transcript
        if transcript.progress:
            return MapView(transcript, transcript.progress, page, announce).refresh
        hint = (
            "" if private_ipykernel.clicks_arrive_while_busy() else "only Interrupt Kernel can stop code on this kernel"
        )
        return RunView(transcript, page, changed=announce, stop_hint=hint, **place).refresh

    def act(self, message: Json) -> None:
        if message.get("action") == "stop":
            self.lifecycle.stop()
        elif message.get("action") == "answer":
            answer = Answer(tuple(message.get("values", ())), message.get("text", "").strip())
            self.lifecycle.questioner.answer(message.get("id", ""), answer)

    def text(self) -> str:
        return run_text(self.lifecycle.transcript)
