"""PRIVATE NAMES: every use of what matplotlib-inline does not document, to capture the figures of agent code."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

_BACKEND = "matplotlib_inline.backend_inline"


@contextmanager
def own_figures(shell: Any) -> Iterator[None]:
    """Display, as PNG, the figures that the code inside makes. Those that the user has open are put aside meanwhile."""
    with ExitStack() as stack:
        if (backend := sys.modules.get(_BACKEND)) and "inline" in backend.matplotlib.get_backend():
            stack.enter_context(_put_aside(backend))
            stack.enter_context(_as_png(shell))
        try:
            yield
        finally:
            if backend := sys.modules.get(_BACKEND):
                stack.enter_context(_as_png(shell))
                backend.flush_figures()


def figure_bundle(shell: Any, value: Any) -> dict[str, Any] | None:
    """For a figure, or for axes or a seaborn grid, which stand for theirs. Without pyplot, IPython would draw none."""
    module = sys.modules.get("matplotlib.figure")
    if module is None or not type(value).__module__.startswith(("matplotlib.", "mpl_toolkits.", "seaborn.")):
        return None
    figure = value if isinstance(value, module.Figure) else getattr(value, "figure", None)
    if not isinstance(figure, module.Figure):
        return None
    with _as_png(shell):
        bundle: dict[str, Any] = shell.display_formatter.format(figure)[0]
    return bundle


@contextmanager
def _put_aside(backend: Any) -> Iterator[None]:
    figures, pending = backend.Gcf.figs.copy(), vars(backend.show).copy()
    backend.Gcf.figs.clear()
    vars(backend.show).update(_to_draw=[], _draw_called=False)
    try:
        yield
    finally:
        backend.Gcf.figs.update(figures)
        vars(backend.show).update(pending)


@contextmanager
def _as_png(shell: Any) -> Iterator[None]:
    """Neither the model nor a cleaned page takes SVG."""
    from IPython.core.pylabtools import print_figure
    from matplotlib.figure import Figure

    formatter = shell.display_formatter.formatters["image/png"]
    had_one = Figure in formatter
    if not had_one:
        formatter.for_type(Figure, partial(print_figure, fmt="png", bbox_inches="tight"))
    try:
        yield
    finally:
        if not had_one:
            formatter.pop(Figure)
