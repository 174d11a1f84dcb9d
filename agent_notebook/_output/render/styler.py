"""A pandas Styler's HTML, prepared for cleaning, which would drop its stylesheet and whatever looks like a tag."""

from __future__ import annotations

import html
import re
from collections import defaultdict

STYLER = re.compile(r'\s*(?:<style type="text/css">([^<]*)</style>)?\s*(?=<table id="T_)')
_CELL = re.compile(r'(?sm)^( +<(t[dh]) (?:id="([\w-]+)" )?class="[^>\n]*)>(.*?)</\2>$')
_HYPERLINK_OR_TAG = re.compile(r'(<a href="([^"<>]+)" target="_blank">\2</a>)|<')  # as format(hyperlinks=) makes


def with_cell_styles(markup: str) -> str:
    """Each cell gets the rules for its id as its own style, so none can apply outside the table."""
    if not (styler := STYLER.match(markup)):
        return markup
    styles: dict[str, str] = defaultdict(str)
    for rule in (styler[1] or "").split("}"):
        selectors, _, declarations = rule.partition("{")
        for selector in selectors.split(","):
            styles[selector.strip()] += f"{declarations};"

    def styled(cell: re.Match[str]) -> str:
        start, tag, cell_id, content = cell.groups()
        style = html.escape(styles[f"#{cell_id}"])
        text = _HYPERLINK_OR_TAG.sub(
            lambda match: match[1] or "&lt;", content
        )  # a Styler escapes nothing, not even <NA>
        return f'{start} style="{style}">{text}</{tag}>'

    return _CELL.sub(styled, markup[styler.end() :])
