"""The anywidget that carries a `Mirror`'s messages. js/ holds the browser's half."""

from __future__ import annotations

import uuid
from pathlib import Path
from typing import Any

import anywidget
import traitlets

from .._render.saved import stylesheet
from .mirror import Mirror
from .protocols import PageLink

_HERE = Path(__file__).parent


def _joined(pattern: str) -> str:
    """mirror.js goes first, since the others add to it, and widget.js last."""
    paths = sorted(
        _HERE.glob(pattern), key=lambda path: (path.name != "mirror.js", path.name == "widget.js", path.name)
    )
    return "\n".join(path.read_text(encoding="utf-8") for path in paths)


class LiveWidget(anywidget.AnyWidget):
    _esm = _joined("js/*.js")
    _css = stylesheet() + _joined("*.css")
    _saved = traitlets.Unicode().tag(sync=True)  # what to show where only the widget's state was kept
    _chat_id = traitlets.Unicode().tag(sync=True)
    _lost_hint = traitlets.Unicode().tag(sync=True)

    def __init__(self, mirror: Mirror, link: PageLink, **traits: Any) -> None:
        self._mirror, self._link = mirror, link
        # A quick page says hello before the constructor returns.
        hears = link.listen(model_id := uuid.uuid4().hex, mirror.receive)
        super().__init__(model_id=model_id, **traits)
        self.on_msg(lambda _widget, message, _buffers: mirror.receive(message))
        mirror.connect(self.send, hears_while_blocked=hears)

    def close(self) -> None:
        if "_mirror" in vars(self) and self.comm is not None:  # ipywidgets also closes what failed to be made
            self._link.listen(self.model_id, None)
            self._mirror.is_live = False
            super().close()
