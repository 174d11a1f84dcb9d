"""The anywidget that carries a `Mirror`'s messages. js/ holds the browser's half."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import anywidget
import ipywidgets
import traitlets

from ..._core.transcript import Json
from .assets import Assets
from .mirror import Mirror
from .place import Place
from .protocols import PageLink

LOADER = Path(__file__).with_name("loader.js").read_text(encoding="utf-8")


class LiveWidget(anywidget.AnyWidget):
    _esm = LOADER
    _assets = traitlets.Instance(Assets).tag(sync=True, **ipywidgets.widget_serialization)
    _id = traitlets.Unicode().tag(sync=True)
    _saved = traitlets.Unicode().tag(sync=True)  # what to show where only the widget's state was kept
    _chat_id = traitlets.Unicode().tag(sync=True)
    _buttons: traitlets.List[Any] = traitlets.List().tag(sync=True)  # under a finished turn
    _lost_hint = traitlets.Unicode().tag(sync=True)
    # A page that opens later reads these two, to see which cell lacks this output or has an older form of it.
    _home = traitlets.Dict().tag(sync=True)
    _revision = traitlets.Int().tag(sync=True)

    def __init__(self, mirror: Mirror, place: Place, link: PageLink, **traits: Any) -> None:
        self._mirror, self._place, self._link = mirror, place, link
        # A quick page answers before the constructor returns.
        hears = link.listen(place.id, self._receive)
        super().__init__(model_id=place.id, _id=place.id, _assets=Assets.shared(), **traits)
        self.on_msg(lambda _widget, message, _buffers: self._receive(message))
        place.connect(self.set_trait)
        mirror.connect(
            self.send, can_hear=lambda: hears and link.can_receive_clicks(), page_saves=lambda: place.is_kept
        )

    def close(self) -> None:
        if "_mirror" in vars(self) and self.comm is not None:  # ipywidgets also closes what failed to be made
            self._link.listen(self.model_id, None)
            self._place.is_kept = False
            self._mirror.lose()
            super().close()

    def _receive(self, message: Json) -> None:
        if message.get("action") == "assets":
            self.send({"assets": {"code": self._assets.code, "css": self._assets.css}})
            return
        self._link.front_end.hear(message)
        if not self._place.receive(message):
            self._mirror.receive(message)
