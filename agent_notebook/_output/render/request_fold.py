"""One row's request, in a fold."""

from __future__ import annotations

from itertools import groupby

from ..._core.progress import RequestPart, ShownRequest, ShownRow
from .parts import button_html, fold_html
from .safe import escape, image_html

_CLI_ADDS = (
    "This goes through Claude Code's CLI, which adds what is not shown here: its own lines in the system prompt, "
    "descriptions of the tools, the working folder for tools that use it, and any settings that it is told to load."
)


def request_html(row: ShownRow | None, *, used_cli: bool, running: bool) -> str:
    if row is None:
        return "<div></div>"
    if len(row.requests) == 1:
        body = _sections_html(row.requests[0])
    else:
        body = "".join(fold_html(escape(it.variant), _sections_html(it), kind="anb-aside") for it in row.requests)
    if used_cli or any(request.needs_cli for request in row.requests):
        body += f"<p class=anb-meta>{_CLI_ADDS}</p>"
    # Only the kernel can build another, and an output that has ended is plain HTML.
    another = button_html("Next row", "next_request") if running and row.has_others else ""
    summary = f"Request <span class=anb-meta>· what the model gets for row {escape(row.label)}</span>"
    return fold_html(summary, another + body, kind="anb-aside anb-request")


def _sections_html(request: ShownRequest) -> str:
    return "".join(
        f"<div class=anb-meta><b>{section}</b></div>{''.join(map(_part_html, parts))}"
        for section, parts in groupby(request.parts, lambda part: part.section)
    )


def _part_html(part: RequestPart) -> str:
    if not part.caption:
        return f"<pre>\n{escape(part.text)}</pre>"  # a browser drops the first line break in a pre
    image = image_html(part.image, "The image that is sent, reduced") if part.image else ""
    return f"{image}<p class=anb-meta>{escape(part.caption)}</p>"
