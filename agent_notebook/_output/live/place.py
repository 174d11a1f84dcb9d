"""Where in the notebook a widget is shown. A page that opens later needs that to fill the cell (js/notebook.js)."""

from __future__ import annotations

import uuid
from collections.abc import Callable
from functools import partial

from ..._core.transcript import Json
from . import painter
from .cell_output import CellOutput
from .protocols import PageLink

_VIEW = "application/vnd.jupyter.widget-view+json"


class Place:
    def __init__(self, link: PageLink) -> None:
        self.id = uuid.uuid4().hex  # of the widget
        self.is_kept = False  # a page has found the output in its notebook, and keeps the saved form up to date
        self._link = link
        self._home: Json = {}
        self._revision = 0
        self._publish: Callable[[str, object], None] = lambda trait, value: None

    def connect(self, set_trait: Callable[[str, object], None]) -> None:
        self._publish = set_trait

    def show(
        self,
        text: str,
        last_word: Json | None = None,
        cleared: Callable[[], None] = lambda: None,
        *,
        is_updated: bool = True,
    ) -> CellOutput:
        """Put the view in the running cell, or else its `last_word`. `cleared` is called when that cell runs again."""

        def leave(execution: str) -> None:
            self._leave(execution)
            cleared()

        self.is_kept = False
        output = CellOutput(self._link, self.id, leave)
        view = {_VIEW: {"version_major": 2, "version_minor": 0, "model_id": self.id}, "text/plain": text}
        output.show(last_word or view, is_updated=is_updated)
        self._set_home(output.home)  # only now, since a page takes a home with no output for one that was cleared
        return output

    def last_word(self, bundle: Json) -> Json:
        """Static output, marked so that a page does not put the view back in its place."""
        return bundle | {"text/html": f"{bundle['text/html']}<!--revision {self._revision}-->"}

    def note_revision(self) -> None:
        self._revision += 1
        self._publish("_revision", self._revision)

    def receive(self, message: Json) -> bool:
        """Say whether the message was for this. The thread that brings it must send nothing, so the painter does."""
        action = message.get("action")
        if action == "kept":
            self.is_kept = True
            painter.schedule(partial(self._note_path, message["path"]), 0)
        elif action == "removed":
            painter.schedule(partial(self._leave, message["execution"]), 0)
        elif action == "order":
            self._link.note_cell_order(message["cells"])
        return action in ("kept", "removed", "order")

    def _note_path(self, path: str) -> None:
        if self._home:
            self._set_home(self._home | {"path": path})

    def _leave(self, execution: str) -> None:
        if self._home.get("execution") == execution:
            self._set_home({})

    def _set_home(self, home: Json) -> None:
        self._home = home
        self._publish("_home", home)
