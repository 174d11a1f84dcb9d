"""The browser's code and styles. They go to the page once, in a widget that every live widget refers to."""

from __future__ import annotations

import json
from pathlib import Path
from typing import ClassVar

import ipywidgets
import traitlets

from .._render.grid import grid_script
from .._render.parts import KEEPS_KEYS
from .._render.saved import stylesheet

_HERE = Path(__file__).parent
_KEEPS_KEYS_JS = f"const KEEPS_KEYS = {json.dumps(KEEPS_KEYS)};\n"  # for the outputs that the page saves


def _joined(pattern: str) -> str:
    """mirror.js goes first, since the others add to it, and widget.js last."""
    paths = sorted(
        _HERE.glob(pattern), key=lambda path: (path.name != "mirror.js", path.name == "widget.js", path.name)
    )
    return "\n".join(path.read_text(encoding="utf-8") for path in paths)


class Assets(ipywidgets.Widget):  # type: ignore[misc]
    _current: ClassVar[Assets | None] = None

    code = traitlets.Unicode(_KEEPS_KEYS_JS + grid_script() + _joined("js/*.js")).tag(sync=True)
    saved_css = traitlets.Unicode(stylesheet()).tag(sync=True)
    live_css = traitlets.Unicode(_joined("*.css")).tag(sync=True)

    @classmethod
    def shared(cls) -> Assets:
        if cls._current is None or cls._current.comm is None:  # `Widget.close_all` closes it too
            cls._current = cls()
        return cls._current
