"""`with output_widget:` in agent code. The page fills such a widget from a cell's messages, which a capture keeps
from it, so the widget is filled here instead.
"""

from __future__ import annotations

from typing import Any

from .._core.limits import RESULT_CHARS, cut
from .._core.transcript import Json
from .private_ipywidgets import leave_outputs_out_of_repr

_MOST_OUTPUTS = 100
# It shows nothing, and lasts from one `with` to the next, as a clear that waits must.
_CLEAR_NEXT: Json = {"output_type": "display_data", "data": {}, "metadata": {"clear_next": True}}


class OutputWidgetFiller:
    def __init__(self, widget: Any) -> None:
        leave_outputs_out_of_repr(widget)
        self._widget = widget
        self._outputs: list[Json] = list(widget.outputs)
        self._updatable: dict[str, Json] = {}

    def write(self, text: str, *, stderr: bool) -> None:
        name = "stderr" if stderr else "stdout"
        self._clear_if_due()
        if self._outputs and self._outputs[-1].get("name") == name:
            text = self._outputs.pop()["text"] + text
        self._outputs.append({"output_type": "stream", "name": name, "text": cut(text, RESULT_CHARS)})

    def take(self, kind: str, content: Json, display_id: str | None) -> None:
        if kind == "clear_output":
            self._outputs.append(_CLEAR_NEXT)
            if not content.get("wait"):
                self._clear_if_due()
            return
        output = {"output_type": "display_data", "data": content["data"], "metadata": content.get("metadata") or {}}
        if kind == "update_display_data":
            old = self._updatable.get(display_id or "")
            self._outputs = [output if each is old else each for each in self._outputs]
        else:
            self._clear_if_due()
            self._outputs.append(output)
        if display_id:
            self._updatable[display_id] = output
        self.flush()

    def flush(self) -> None:
        self._outputs = self._outputs[-_MOST_OUTPUTS:]
        self._widget.outputs = tuple(self._outputs)

    def _clear_if_due(self) -> None:
        if self._outputs and self._outputs[-1] == _CLEAR_NEXT:
            self._outputs = []
