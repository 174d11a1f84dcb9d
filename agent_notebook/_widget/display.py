"""Showing a run in whatever this process is: a notebook, a terminal or a script."""

from __future__ import annotations

import sys
from collections.abc import Callable

from .._agent.activity import Activity
from .._kernel.shell import current_kernel
from .._render.plain import TextStream, run_text
from .._render.run_view import RunView
from .._render.saved import with_style
from .faces import RunFace

_LOST_HINT = "This page was reloaded during the run, so this output will not be saved."
_GET_IT_BACK = " To keep it, run _run in a cell (or the Run that your code got)."


def show(activity: Activity, *, start: Callable[[], object] = lambda: None) -> None:
    """`start` is called as early as it can be without losing any output."""
    if current_kernel() is None:
        TextStream(activity.transcript, sys.stdout)
        start()
        return
    start()
    try:
        from .live import LiveWidget
        from .output import SwappedOutput

        hint = _LOST_HINT + _GET_IT_BACK * (activity.transcript.progress is None)
        SwappedOutput(LiveWidget(RunFace(activity), activity, _lost_hint=hint), activity)
    except BaseException:
        activity.stop()
        raise


def show_again(activity: Activity) -> None:
    from IPython.display import display

    if current_kernel() and not activity.done.done():
        return show(activity)
    view = RunView(activity.transcript)
    view.refresh()
    display({"text/html": with_style(view.page.html()), "text/plain": run_text(activity.transcript)}, raw=True)
