"""Copies of what cells show, taken on its way to the front end or the terminal."""

from __future__ import annotations

import logging
import sys
from collections.abc import Callable
from typing import Any

from .._core.transcript import Json

_OUTPUTS = {"stream", "display_data", "update_display_data", "execute_result", "error", "clear_output"}


def overhear_kernel(session: Any, take: Callable[[str, str, Json], None]) -> None:
    """`take` is given the id of the request, and the kind and content of each output. All pass through `send`."""
    send = session.send
    diverting: dict[str, str] = {}  # the request whose outputs each Output widget is taking from the cell

    def note(kind: str, content: Json, parent: Json) -> None:
        if kind == "comm_msg" and "msg_id" in (state := content["data"].get("state", ())):
            diverting.pop(content["comm_id"], None)
            if state["msg_id"]:
                diverting[content["comm_id"]] = state["msg_id"]
        elif kind in _OUTPUTS:
            request = parent.get("header", parent).get("msg_id", "")
            if request not in list(diverting.values()):
                take(request, kind, content)

    def noting_send(
        stream: Any, msg_or_type: Any, content: Any = None, parent: Any = None, *more: Any, **named: Any
    ) -> Any:
        try:
            if isinstance(msg_or_type, str):
                note(msg_or_type, content, parent or {})
            else:
                note(msg_or_type["msg_type"], msg_or_type["content"], msg_or_type["parent_header"])
        except Exception:  # an odd message must still reach the page
            logging.getLogger("agent_notebook").debug("An output could not be noted", exc_info=True)
        return send(stream, msg_or_type, content, parent, *more, **named)

    session.send = noting_send


class _NotingWrite:
    def __init__(self, write: Callable[[str], int], name: str, take: Callable[[Json], None]) -> None:
        self._write, self._name, self._take = write, name, take

    def __call__(self, text: str) -> int:
        written = self._write(text)
        self._take({"name": self._name, "text": text})
        return written


def overhear_terminal(take: Callable[[Json], None]) -> None:
    """Call it before each cell, since IPython 9 puts the streams' own `write` back after each."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if hasattr(stream, "__dict__") and not isinstance(stream.write, _NotingWrite):
            stream.write = _NotingWrite(stream.write, name, take)
