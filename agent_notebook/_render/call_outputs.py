"""What a tool call put out: the figures that stand in view, and the rest in its fold."""

from __future__ import annotations

from .._limits import SHOWN_HTML_CHARS, SHOWN_OUTPUTS, cut
from .._tools.catalog import tool_named
from .._transcript import Call, Output, Text
from .markdown import parse
from .safe import clean_html, escape, image_html, without_colours

_RESULT_CHARS = 4_000


def figures_html(call: Call) -> str:
    return "".join(map(_figure_html, call.outputs))


def _figure_html(output: Output) -> str:
    if (display := output.display) is None:
        return image_html(output.image, output.text or "Figure") if output.image else ""
    caption = escape(display.caption)
    if not display.bundle:
        return f'<p class="anb-display anb-meta">{caption}</p>' if caption else ""
    place = f"data-display={display.key} data-version={display.version}"
    if display.is_update:
        place += " data-elsewhere"
    return f"<figure class=anb-display {place}><figcaption>{caption}</figcaption></figure>"


def result_html(call: Call) -> str:
    if call.status == "done" and (prose := tool_named(call.name).prose(call.result or "")) is not None:
        is_shown = any(isinstance(child, Text) and not child.thinking for child in call.children[-1:])
        return "" if is_shown else "".join(block.html for block in parse(prose).blocks)
    outputs = [output for output in call.outputs if not output.image]
    if not outputs and call.result and not (call.ran and call.outputs):
        outputs = [Output(call.result, stderr=call.status == "failed")]
    if len(outputs) > SHOWN_OUTPUTS:
        left_out = Output(f"[… {len(outputs) - SHOWN_OUTPUTS:,} outputs cut …]")
        outputs = [*outputs[: SHOWN_OUTPUTS - 1], left_out, outputs[-1]]
    return "".join(map(_output_html, outputs))


def _output_html(output: Output) -> str:
    if output.display:
        output = Output(str(output.display))
    if output.html and len(output.html) <= SHOWN_HTML_CHARS and (cleaned := clean_html(output.html).strip()):
        return f"<div class=anb-scroll tabindex=0>{cleaned}</div>"
    text = cut(without_colours(output.text), _RESULT_CHARS).rstrip().replace("\r\n", "\n").replace("\r", "\n")
    return f'<pre class="anb-result{" anb-stderr" if output.stderr else ""}">{escape(text)}</pre>'
