"""PRIVATE NAMES: every use of what ipywidgets does not document."""

from __future__ import annotations

from typing import Any


def leave_outputs_out_of_repr(widget: Any) -> None:
    """A replay compares a widget's repr, and a record may hold that of an `Output` which nothing had filled."""
    widget._repr_keys = lambda: (key for key in type(widget)._repr_keys(widget) if key != "outputs")


def widget_state(comm: Any) -> tuple[Any, Any, Any]:
    """The state of the widget that listens to this comm, the paths of its binary parts, and those parts."""
    from ipywidgets.widgets.widget import _remove_buffers

    parts: tuple[Any, Any, Any] = _remove_buffers(comm._msg_callback.__self__.get_state())
    return parts
