"""The browser's code and styles. They go to the page once, in a widget that every live widget refers to."""

from __future__ import annotations

import json
from pathlib import Path
from typing import ClassVar

import ipywidgets
import traitlets

from ..render.grid import grid_script
from ..render.saved import BARE_FORM, frame_for
from ..render.stylesheet import stylesheet

_HERE = Path(__file__).parent
# For what the page saves in mid-run. A finished run brings a frame of its own.
_SAVING_JS = f"const ANY_FRAME = {json.dumps(frame_for(None)._asdict())}, BARE_FORM = {json.dumps(BARE_FORM)};\n"


def _joined(pattern: str) -> str:
    """mirror.js goes first, since the others add to it, and widget.js last."""
    paths = sorted(
        _HERE.glob(pattern), key=lambda path: (path.name != "mirror.js", path.name == "widget.js", path.name)
    )
    return "\n".join(path.read_text(encoding="utf-8") for path in paths)


class Assets(ipywidgets.Widget):  # type: ignore[misc]
    _current: ClassVar[Assets | None] = None

    code = traitlets.Unicode(_SAVING_JS + grid_script() + _joined("js/*.js")).tag(sync=True)
    css = traitlets.Unicode(stylesheet() + _joined("*.css")).tag(sync=True)

    @classmethod
    def shared(cls) -> Assets:
        if cls._current is None or cls._current.comm is None:  # `Widget.close_all` closes it too
            cls._current = cls()
        return cls._current
