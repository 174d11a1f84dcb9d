"""How an object that was handed over looks, if it is a chart, an image or anything else that a notebook would draw."""

from __future__ import annotations

import re

from .._core.transcript import Output, Transcript, walk_calls
from .._hosts.capture import Capture
from .._hosts.host import Host
from .._hosts.ipython import IPythonHost
from .._hosts.private_matplotlib import figure_bundle

# Altair and Plotly give the element that holds a chart a new name each time.
_ELEMENT_ID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}")


def figures_of(value: object, transcript: Transcript, host: Host) -> list[Output] | None:
    """None if it has only its repr. What a call has shown already is left out."""
    if not (host.has_page and isinstance(host, IPythonHost)):
        return None
    capture = Capture(has_page=True)
    with host.capturing(capture):  # a Plotly figure displays itself when it is asked for its bundle
        capture.display(figure_bundle(host.shell, value) or host.bundle(value))
    figures = [output for output in capture.outputs() if output.is_figure]
    if capture.failed or not figures:
        return None
    with transcript.lock:
        outputs = [output for call in walk_calls(transcript.blocks) for output in call.outputs]
    shown = {_looks(output) for output in outputs if output.is_figure}
    return [figure for figure in figures if _looks(figure) not in shown]


def _looks(output: Output) -> str | None:
    if output.display:
        return _ELEMENT_ID.sub("", output.display.bundle)
    return output.image.base64 if output.image else output.html
