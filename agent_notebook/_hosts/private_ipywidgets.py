"""PRIVATE NAMES: every use of what ipywidgets does not document."""

from __future__ import annotations

from typing import Any


def leave_outputs_out_of_repr(widget: Any) -> None:
    """A replay compares a widget's repr, and a record may hold that of an `Output` which nothing had filled."""
    widget._repr_keys = lambda: (key for key in type(widget)._repr_keys(widget) if key != "outputs")
