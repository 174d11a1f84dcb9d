"""One tool call as a row that folds open."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

from .._limits import cut, one_line
from .._tools.catalog import tool_named
from .._tools.tool import Diff
from .._transcript import Call, Json
from .call_outputs import figures_html, result_html
from .code import code_html, diff_html, language_of
from .parts import fold_html, row_frame, seconds
from .safe import encodable, escape

_DRAFT_CHARS = 4_000
_ARGUMENT_CHARS = 10_000
_CHIP_CHARS = 30
_ONE_WORD = ("created", "rebound", "deleted")
_ICONS = {"done": "✓", "failed": "✕", "denied": "⊘", "stopped": "■", "incomplete": "…"}


def row_html(call: Call) -> str:
    meta = [call.status, seconds(call.duration) if call.duration is not None else "", call.note]
    names = [f"{verb} {', '.join(names[:6])}{', …' * (len(names) > 6)}" for verb, names in bindings(call)]
    summary = (
        f"{icon_html(call.status)} <b>{escape(call.name)}</b> <span class=anb-gist>{escape(gist(call))}</span> "
        + "".join(f"<span class=anb-chip>{escape(one_line(text, 60))}</span> " for text in names)
        + f'<span class=anb-meta style="opacity:.75">{escape(" · ".join(filter(None, meta)))}</span>'
    )
    # The chips are cut to fit the row, so the fold has the names in full.
    listed = "".join(f"<dt>{verb}</dt><dd>{escape(', '.join(names))}</dd>" for verb, names in bindings(call))
    full = f"<dl>{listed}</dl>" if sum(map(len, names)) > _CHIP_CHARS else ""
    body = f"{arguments_html(call)}{full}<div class=anb-nested data-slot></div>{result_html(call)}"
    # The chips arrive last. Their place is kept, so that a page need not draw the figures again to make room.
    changes = _changes_html(call) or ("<div></div>" if any(output.display for output in call.outputs) else "")
    fold = fold_html(summary, body, is_open=tool_named(call.name).starts_open)
    return row_frame(call.status, fold + changes + figures_html(call))


def icon_html(status: str) -> str:
    return f"<span class=anb-icon aria-hidden=true>{_ICONS.get(status, '')}</span>"


def bindings(call: Call) -> list[tuple[str, list[str]]]:
    """The changes that one word tells, with the names that each word holds for."""
    groups = ((word, [change.name for change in call.changes if change.summary == word]) for word in _ONE_WORD)
    return [(word, names) for word, names in groups if names]


def described_changes(call: Call) -> list[str]:
    """The other changes, and what cannot be undone."""
    lines = [str(change) for change in call.changes if change.summary not in _ONE_WORD]
    if call.beyond_undo:
        lines.append(f"cannot be undone: {', '.join(call.beyond_undo)}")
    return lines


def _changes_html(call: Call) -> str:
    chips = [f"<span class=anb-chip>{escape(line)}</span>" for line in described_changes(call)]
    return f"<div class=anb-changes>{' '.join(chips)}</div>" if chips else ""


def gist(call: Call) -> str:
    """The call in one line."""
    return tool_named(call.name).gist(_arguments(call))


def arguments_html(call: Call, *, whole: bool = False, replaces: str | None = None) -> str:
    """With `whole`, nothing is cut: the user is about to approve it. `replaces` is the text that its body replaces."""

    def bounded(value: Any) -> str:
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=1)
        return text if whole else cut(text, _ARGUMENT_CHARS)

    rest, code = dict(_arguments(call)), ""
    body = tool_named(call.name).body(rest)
    if isinstance(body, Diff):
        code = diff_html(bounded(rest.pop(body.old_key)), bounded(rest.pop(body.new_key, "")), whole=whole)
    elif body and replaces is not None:
        code = diff_html(replaces, bounded(rest.pop(body.key)), whole=False)
    elif body:
        code = code_html(bounded(rest.pop(body.key)), body.language or language_of(body.suffix))
    pairs = "".join(f"<dt>{escape(name)}</dt><dd>{escape(bounded(value))}</dd>" for name, value in rest.items())
    return (f"<dl>{pairs}</dl>" if pairs else "") + code


def _arguments(call: Call) -> Json:
    if call.input or not call.parts:
        return call.input
    # Only the start is parsed, so each update costs the same however long the input grows.
    draft = "".join(call.parts[:_DRAFT_CHARS])[:_DRAFT_CHARS]
    for end in range(len(draft), max(len(draft) - 12, 0), -1):  # back out of a half-written escape
        with suppress(ValueError):
            parsed = from_json(encodable(draft[:end]), allow_partial="trailing-strings")
            return parsed if isinstance(parsed, dict) else {}
    return {}
