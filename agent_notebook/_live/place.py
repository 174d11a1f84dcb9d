"""Where in the notebook a widget is shown. A page that opens later needs that to fill the cell (js/notebook.js)."""

from __future__ import annotations

import uuid
from collections.abc import Callable
from functools import partial

from IPython.display import DisplayHandle

from .._transcript import Json
from . import painter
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

    def show_view(self, handle: DisplayHandle, text: str) -> None:
        self.is_kept = False
        home = self._link.output_home(self._leave)
        view = {"version_major": 2, "version_minor": 0, "model_id": self.id}
        handle.display({_VIEW: view, "text/plain": text}, metadata=self.metadata(home), raw=True)
        self._set_home(home)  # only now, since a page takes a home with no output for one that was cleared

    def show_last_word(self, handle: DisplayHandle, bundle: Json) -> None:
        """Put static output in the place of the view."""
        handle.update(bundle, metadata=self.metadata(self._home, revision=self._revision), raw=True)

    def metadata(self, home: Json, **more: object) -> Json:
        return {"agent_notebook": {"id": self.id, "execution": home.get("execution", ""), **more}}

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
