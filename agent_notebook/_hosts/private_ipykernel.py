"""PRIVATE NAMES: every use of what ipykernel does not document. The absence of one only costs the buttons.

A kernel reads no widget message while a cell blocks. The tap below sits on its shell stream, takes the messages
for our widgets, and forwards the rest untouched, so that queued cells keep their order.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .._core.transcript import Json
from .private_ipywidgets import widget_state

# By comm id. A handler may be called on any thread, so it must be quick and must not print or display.
_HANDLERS: dict[str, Callable[[Json], None]] = {}


def allows_input(kernel: Any) -> bool:
    return bool(getattr(kernel, "_allow_stdin", False))


def reads_on_another_thread(kernel: Any) -> bool:
    """True on ipykernel 7, where clicks therefore arrive while the main thread computes."""
    return bool(getattr(kernel, "shell_channel_thread", None))


def listen(kernel: Any, comm_id: str, handler: Callable[[Json], None] | None, is_blocked: Callable[[], bool]) -> bool:
    """Set or remove a comm's handler, and say whether the tap is in place."""
    if handler:
        _HANDLERS[comm_id] = handler
    else:
        _HANDLERS.pop(comm_id, None)
    stream = getattr(kernel, "shell_stream", None)
    if stream is None or not callable(getattr(stream, "_recv_callback", None)):
        return False
    if not hasattr(kernel, "_agent_notebook_tap"):
        kernel._agent_notebook_tap = tap = _Tap(kernel, stream._recv_callback, is_blocked)
        if reads_on_another_thread(kernel):
            stream.io_loop.add_callback(stream.on_recv, tap, copy=False)
        else:
            stream.on_recv(tap, copy=False)
    return True


def listen_on_control(kernel: Any) -> bool:
    """Take the handlers' messages from the control channel too, which ipykernel 6 reads even while it computes."""
    stream = getattr(kernel, "control_stream", None)
    if stream is None or not callable(getattr(stream, "_recv_callback", None)):
        return False
    if not hasattr(kernel, "_agent_notebook_control_tap"):
        kernel._agent_notebook_control_tap = tap = _Tap(kernel, stream._recv_callback, is_blocked=lambda: False)
        stream.io_loop.add_callback(stream.on_recv, tap, copy=False)
    return True


def pump(kernel: Any) -> None:
    """On ipykernel 6, read what has arrived. Call it often, from the main thread, while blocking a cell."""
    if hasattr(kernel, "_agent_notebook_tap") and not reads_on_another_thread(kernel):
        import zmq

        kernel.shell_stream.flush(zmq.POLLIN)


class _Tap:
    def __init__(self, kernel: Any, forward: Callable[[Any], Any], is_blocked: Callable[[], bool]) -> None:
        self._kernel, self._forward, self._is_blocked = kernel, forward, is_blocked
        self._control_comms: set[str] = set()

    def __call__(self, frames: Any) -> Any:
        try:
            if self._take(frames):
                return None
        except Exception:
            self._kernel.log.debug("agent-notebook could not read a shell message", exc_info=True)
        return self._forward(frames)  # a coroutine on ipykernel 7

    def _take(self, frames: Any) -> bool:
        session = self._kernel.session
        senders, parts = session.feed_identities(frames, copy=False)
        # This checks the signature without marking the message as seen, which would make the kernel refuse it.
        message = session.deserialize(parts, content=False, copy=False)
        if message["msg_type"] not in ("comm_msg", "comm_open", "kernel_info_request", "comm_info_request"):
            return False
        content = message["content"] = session.unpack(message["content"])
        handler = _HANDLERS.get(content.get("comm_id"))
        if handler and content["data"].get("method") == "custom":
            handler(content["data"]["content"])
            return True
        return self._is_blocked() and self._answer_reloaded_page(senders, message)

    def _answer_reloaded_page(self, senders: Any, message: Json) -> bool:
        kernel, content = self._kernel, message["content"]
        if message["msg_type"] == "kernel_info_request":
            reply = {"status": "ok", **kernel.kernel_info}
            kernel.session.send(kernel.shell_stream, "kernel_info_reply", reply, message, senders)
        elif message["msg_type"] == "comm_info_request":
            # A page that has waited too long for the control comm asks for the widgets one by one.
            targets = {name: comm.target_name for name, comm in kernel.comm_manager.comms.copy().items()}
            comms = {name: {"target_name": to} for name, to in targets.items() if content.get("target_name", to) == to}
            reply = {"status": "ok", "comms": comms}
            kernel.session.send(kernel.shell_stream, "comm_info_reply", reply, message, senders)
            for state, parent in (("idle", message), ("busy", None)):  # a request is over only once it is idle
                kernel.session.send(kernel.iopub_socket, "status", {"execution_state": state}, parent)
        elif content.get("data", {}).get("method") == "request_state":
            self._send_state(content["comm_id"], message)
        elif content.get("target_name") == "jupyter.widget.control":
            self._control_comms.add(content["comm_id"])
            kernel.comm_manager.comm_open(kernel.shell_stream, senders, message)
        elif content.get("comm_id") in self._control_comms:
            # Not `handle_msg`, which would fire IPython's execution hooks from the wrong thread.
            kernel.comm_manager.get_comm(content["comm_id"])._msg_callback(message)
        else:
            return False
        return True

    def _send_state(self, comm_id: str, request: Json) -> None:
        """The page knows the reply by its parent, and the widget itself would name the blocked cell as that."""
        state, paths, buffers = widget_state(self._kernel.comm_manager.get_comm(comm_id))
        content = {"comm_id": comm_id, "data": {"method": "update", "state": state, "buffer_paths": paths}}
        self._kernel.session.send(self._kernel.iopub_socket, "comm_msg", content, request, buffers=buffers)


def sender_to_this_cell(publisher: Any) -> Callable[[str, Json], None]:
    """Sends output to the cell that is running now: from any thread, and whichever cell runs by then."""
    parent = publisher.parent_header

    def send(kind: str, content: Json) -> None:
        publisher.session.send(publisher.pub_socket, kind, content, parent=parent, ident=publisher.topic)

    return send
