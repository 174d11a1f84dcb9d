"""Showing a run in whatever this process is: a notebook, a terminal or a script."""

from __future__ import annotations

import sys
from collections.abc import Callable

from .._hosts.cells import current_kernel
from .._live.panels import RunPanel
from .._render.plain import TextStream, run_text
from .._render.run_view import RunView
from .._render.saved import with_style
from .._runs.lifecycle import Lifecycle

_LOST_HINT = "This page was reloaded during the run, so this output will not be saved."
_GET_IT_BACK = " To keep it, run _run in a cell (or the Run that your code got)."


def show(lifecycle: Lifecycle, *, start: Callable[[], object] = lambda: None) -> None:
    """`start` is called as early as it can be without losing any output."""
    if current_kernel() is None:
        TextStream(lifecycle.transcript, sys.stdout)
        start()
        return
    start()
    try:
        from .._live.output import SwappedOutput
        from .._live.widget import LiveWidget

        hint = _LOST_HINT + _GET_IT_BACK * (lifecycle.transcript.progress is None)
        SwappedOutput(LiveWidget(RunPanel(lifecycle), lifecycle, _lost_hint=hint), lifecycle)
    except BaseException:
        lifecycle.stop()
        raise


def show_again(lifecycle: Lifecycle) -> None:
    from IPython.display import display

    if current_kernel() and not lifecycle.done.done():
        return show(lifecycle)
    view = RunView(lifecycle.transcript)
    view.refresh()
    display({"text/html": with_style(view.page.html()), "text/plain": run_text(lifecycle.transcript)}, raw=True)
