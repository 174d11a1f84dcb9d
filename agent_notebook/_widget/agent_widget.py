"""`AgentWidget`: a run, or a whole conversation, as an ipywidgets widget."""

from __future__ import annotations

from typing import Any

from .._agent.run import Run
from .._errors import BadInput
from .faces import RunFace
from .live import LiveWidget
from .output import SwappedOutput


class AgentWidget(LiveWidget):
    """`AgentWidget(run)` is the live view of a run. It fits in any `Box` or `Tab`."""

    def __init__(self, subject: Run, **traits: Any) -> None:
        if not isinstance(subject, Run):
            raise BadInput(f"AgentWidget takes a Run or an Agent, not a {type(subject).__name__}.")
        self._subject = subject
        super().__init__(RunFace(subject._activity), subject._activity, **traits)
        subject._activity.at_end(self._keep_in_state)

    def _keep_in_state(self) -> None:
        self._saved = self._static_bundle()["text/html"]

    def _ipython_display_(self) -> None:
        SwappedOutput(self, self._subject._activity)
