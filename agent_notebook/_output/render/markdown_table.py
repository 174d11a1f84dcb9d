"""Tables that keep every cell: a row may be longer or shorter than the head, and code or maths may hold a bar."""

from __future__ import annotations

import re
from collections.abc import Callable

from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

from .maths import formula_at, line_text

_BAR = re.compile(r"(?<!\\)\|")
_RULE = re.compile(r"(?!- )[-:|][-:| \t]+")
_DASHES = re.compile(r":?-+:?")
_BAR_OR_SPAN = re.compile(r"(?<!\\)\||(?<!`)(`{1,3})[^`]+\1|\$|\\[(\[]")
_STYLES = {(True, True): "center", (False, True): "right", (True, False): "left"}


def table_rule(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    if start + 2 > end or state.sCount[start + 1] < state.blkIndent:
        return False
    rule = line_text(state, start + 1)
    if not _RULE.fullmatch(rule) or state.is_code_block(start) or state.is_code_block(start + 1):
        return False
    first, columns = line_text(state, start), _trimmed(rule.split("|"))
    if "|" not in first or not columns or not state.env["budget"].pay(4 * len(rule) + len(first)):
        return False
    head = _cells(first, len(columns))
    fits = len(head) == len(columns) or first[0] == rule[0] == "|"
    if not fits or not all(map(_DASHES.fullmatch, columns)):
        return False
    if silent:
        return True
    rows, line = [head], start + 2
    cell_price = 16 if ":" in rule else 6  # an aligned cell carries a style
    enders = state.md.block.ruler.getRules("blockquote")
    while line < end and state.sCount[line] >= state.blkIndent and not state.is_code_block(line):
        text = line_text(state, line)
        if not text or (text[0] != "|" and any(ends(state, line, end, True) for ends in enders)):
            break
        if not state.env["budget"].pay(10 + cell_price * text.count("|") + 3 * text.count("$")):
            break
        rows.append(_cells(text, len(columns)))
        if len(rows[-1]) < len(columns):
            state.env["budget"].pay(16)  # for the cell that fills the row
        line += 1
    token = state.push("table", "", 0)
    token.map, token.meta = [start, line], {"rows": rows, "columns": columns}
    state.line = line
    return True


def table_html(token: Token, inline_html: Callable[[str], str]) -> str:
    rows = token.meta["rows"]
    width = max(map(len, rows))
    aligns = [_STYLES.get((dashes[0] == ":", dashes[-1] == ":")) for dashes in token.meta["columns"]]
    styles = [f" align={align}" if align else "" for align in aligns] + [""] * width

    def row_html(cells: list[str], tag: str) -> str:
        parts = [
            f"<{tag}{style}>{inline_html(cell)}</{tag}>" if cell else "<td></td>"  # a header must name something
            for cell, style in zip(cells, styles, strict=False)
        ]
        if len(cells) < width:
            parts.append(f"<td colspan={width - len(cells)}></td>")
        return f"<tr>{''.join(parts)}</tr>"

    head, body = row_html(rows[0], "th"), "".join(row_html(cells, "td") for cells in rows[1:])
    return f"<div class=anb-scroll tabindex=0><table><thead>{head}</thead><tbody>{body}</tbody></table></div>"


def _cells(row: str, width: int) -> list[str]:
    cells = _trimmed(_BAR.split(row))
    if len(cells) > width:
        cells = _trimmed(_split_around_spans(row, spare_bars=len(cells) - width))
    return [cell.replace("\\|", "|") for cell in cells]


def _split_around_spans(row: str, spare_bars: int) -> list[str]:
    cells, cell_start, at = [], 0, 0
    while found := _BAR_OR_SPAN.search(row, at):
        at = found.end()
        if found[0] == "|":
            cells.append(row[cell_start : found.start()])
            cell_start = at
        elif span := found if found[1] else formula_at(row, found.start(), len(row)):
            bars = len(_BAR.findall(span[0]))
            if bars <= spare_bars:
                spare_bars, at = spare_bars - bars, span.end()
    return [*cells, row[cell_start:]]


def _trimmed(cells: list[str]) -> list[str]:
    """Without the nothing that lies outside a row's outer bars."""
    first = 0 if cells[0] else 1
    return [cell.strip() for cell in cells[first : None if cells[-1] else -1]]
