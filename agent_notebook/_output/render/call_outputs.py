"""What a tool call put out: the figures that stand in view, and the rest in its fold."""

from __future__ import annotations

import re

from ..._core.limits import SHOWN_HTML_CHARS, SHOWN_OUTPUTS, cut
from ..._core.tools.catalog import tool_named
from ..._core.transcript import Call, Display, Output, Text
from .markdown import parse
from .safe import clean_html, escape, image_html
from .terminal_text import as_in_terminal

_RESULT_CHARS = 4_000
_COLOURED = re.compile(r'<\w[^<>]* style="[^"]*(color|background)')
# Whoever colours a table means it for a white page, as with a figure.
_SHEET = ' style="width:fit-content;max-width:100%;background-color:#fff;color:#111"'
_INK = '"background-color:#fff;color:#111"'


def figures_html(call: Call) -> str:
    listed = _listed(call.outputs)
    return "".join(figure_html(output) for output in call.outputs if not output.in_view or output in listed)


def figure_html(output: Output) -> str:
    if output.display:
        return _place_html(output.display)
    if output.image:
        return image_html(output.image, output.text or "Figure")
    return f"<div class=anb-shown>{_output_html(output)}</div>" if output.in_view else ""


def _place_html(display: Display) -> str:
    """A page may draw the display here. Otherwise, and in a saved file, it is an output below the run's own."""
    if not display.bundle:
        return f'<p class="anb-display anb-meta">{escape(display.caption)}</p>' if display.caption else ""
    place = f"data-display={display.key} data-version={display.version}{' data-elsewhere' * display.is_update}"
    name = escape(display.caption.removeprefix("Displayed: "))
    where = "↑ {} is updated where it was first shown" if display.is_update else "↓ {} is shown below, after the answer"
    return f"<figure class=anb-display {place}><figcaption>{where.format(f'<b>{name}</b>')}</figcaption></figure>"


def result_html(call: Call) -> str:
    if call.status == "done" and (prose := tool_named(call.name).prose(call.result or "")) is not None:
        is_shown = any(isinstance(child, Text) and not child.thinking for child in call.children[-1:])
        return "" if is_shown else "".join(block.html for block in parse(prose).blocks)
    outputs = _listed(call.outputs)
    if not outputs and call.result and not (call.ran and call.outputs):
        outputs = [Output(call.result, stderr=call.status == "failed")]
    return "".join(_output_html(output) for output in outputs if not output.in_view)


def _listed(outputs: list[Output]) -> list[Output]:
    listed = [output for output in outputs if not output.image and output.shown != ""]
    if len(listed) <= SHOWN_OUTPUTS:
        return listed
    return [*listed[: SHOWN_OUTPUTS - 1], Output(f"[… {len(listed) - SHOWN_OUTPUTS:,} outputs cut …]"), listed[-1]]


def _output_html(output: Output) -> str:
    markup = "" if output.display else output.html
    if markup and len(markup) <= SHOWN_HTML_CHARS and (cleaned := clean_html(markup).strip()):
        if not _COLOURED.search(cleaned):
            return f"<div class=anb-scroll tabindex=0>{cleaned}</div>"
        # With no stylesheet of ours, the notebook's own would colour the table and its rows for a dark theme.
        inked = cleaned.replace("<table>", f"<table style={_INK}>").replace("<tr>", f"<tr style={_INK}>")
        return f"<div class=anb-scroll tabindex=0{_SHEET}>{inked}</div>"
    text = cut(as_in_terminal(output.words), _RESULT_CHARS).rstrip()
    return f'<pre class="anb-result{" anb-stderr" if output.stderr else ""}">{escape(text)}</pre>'
