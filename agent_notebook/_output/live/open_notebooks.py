"""Requests to the notebooks that are open on this kernel, through a widget with no view (open_notebooks.js)."""

from __future__ import annotations

import json
import threading
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import anywidget
import traitlets

from ..._core.transcript import Json
from .front_end import FrontEnd

_CALL_SECONDS = 10  # for a page to say that it is there; one that did not is not waited for again
_RELOADED_SECONDS = 2  # the same, once its notebook has answered from another page
_REPLY_SECONDS = 60
_CALL_AGAIN_SECONDS = 0.5
_POLL_SECONDS = 0.005


class _Carrier(anywidget.AnyWidget):
    _esm = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
    _control_id = traitlets.Unicode().tag(sync=True)  # this comm's id, if the page is to use the control channel


@dataclass
class _Reply:
    parts: list[str] = field(default_factory=list)
    is_whole: bool = False


class OpenNotebooks:
    """Any thread may ask, and is blocked meanwhile."""

    def __init__(
        self, front_end: FrontEnd, listen: Callable[[str, Callable[[Json], None]], bool], read: Callable[[], None]
    ) -> None:
        """`listen` says whether the page must use the control channel. `read` is called often during a wait."""
        self._front_end, self._listen, self._read = front_end, listen, read
        self._carrier: _Carrier | None = None
        self._opening = threading.Lock()
        self._heard: dict[str, float] = {}
        self._silent: set[str] = set()
        self._replies: dict[str, _Reply] = {}

    def connect(self) -> _Carrier:
        with self._opening:
            if self._carrier is None or self._carrier.comm is None:  # `Widget.close_all` closes it too
                comm_id = uuid.uuid4().hex
                by_control = self._listen(comm_id, self._receive)
                self._carrier = _Carrier(model_id=comm_id, _control_id=comm_id if by_control else "")
                self._carrier.on_msg(lambda _widget, message, _buffers: self._receive(message))
            return self._carrier

    def ask(self, session: str, request: Json) -> Any:
        """The reply of that session's notebook, or None. Only a page that has just answered a call is asked."""
        if (page := self._find(session)) is None:
            return None
        request = {"id": str(uuid.uuid4()), "session": page} | request
        reply = self._replies[request["id"]] = _Reply()
        try:
            self.connect().send(request)
            deadline = time.monotonic() + _REPLY_SECONDS
            while not reply.is_whole and time.monotonic() < deadline:
                self._pause()
        finally:
            del self._replies[request["id"]]
        return json.loads("".join(reply.parts)) if reply.is_whole else None

    def _find(self, session: str) -> str | None:
        began = next_call = time.monotonic()
        while True:
            if (now := time.monotonic()) >= next_call:  # a page that is still loading misses a call
                self.connect().send({"action": "call"})
                next_call = now + _CALL_AGAIN_SECONDS
            pages = [session, *self._front_end.successors(session)]
            here = next((page for page in pages if self._heard.get(page, 0) >= began), None)
            if here and (here == session or session in self._silent or now - began > _RELOADED_SECONDS):
                self._silent.update(pages[: pages.index(here)])
                return here
            hopeless = self._silent.issuperset(pages) or self._front_end.has_no_document
            if hopeless or now - began > _CALL_SECONDS:
                self._silent.update(pages)
                return None
            self._pause()

    def _pause(self) -> None:
        time.sleep(_POLL_SECONDS)
        self._read()

    def _receive(self, message: Json) -> None:
        self._front_end.hear(message)
        if message.get("action") == "reply":
            if reply := self._replies.get(message["to"]):
                reply.parts.append(message["part"])
                reply.is_whole = message["last"]
        elif session := message.get("session"):
            self._heard[session] = time.monotonic()
            self._silent.discard(session)
