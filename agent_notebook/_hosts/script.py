"""The host outside IPython: a script, a plain REPL or an executor's worker."""

from __future__ import annotations

import threading
from contextlib import AbstractContextManager
from pathlib import Path

from .._core.transcript import Json
from . import errands
from .capture import Capture
from .errands import Errand
from .host import Host
from .redirect import redirected
from .spawned import SPAWNING


class ScriptHost(Host):
    @property
    def namespace(self) -> None:
        return None

    @property
    def home(self) -> Path:
        return Path()

    def to_python(self, code: str) -> tuple[str, str]:
        return code, "<agent>"

    def bundle(self, value: object) -> Json:
        return {"text/plain": repr(value)}

    def capturing(self, capture: Capture) -> AbstractContextManager[object]:
        return redirected(capture, SPAWNING)

    def submit(self, errand: Errand) -> None:
        errands.enqueue(errand)
        if not errands.is_awaited(errand.owner):  # a script has no time between cells
            threading.Thread(target=errands.run, args=(errand,), daemon=True).start()
