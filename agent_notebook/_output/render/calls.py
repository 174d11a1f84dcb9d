"""One tool call as a row that folds open."""

from __future__ import annotations

from contextlib import suppress

from pydantic_core import from_json

from ..._core.limits import cut, first_few, one_line
from ..._core.tools.catalog import tool_named
from ..._core.tools.diffs import diff_lines
from ..._core.tools.tool import Diff
from ..._core.tools.wording import imported_names
from ..._core.transcript import Call, Json
from .call_outputs import figures_html, result_html
from .code import code_html, diff_html, language_of
from .parts import fold_html, row_frame, seconds
from .safe import encodable, escape

_DRAFT_CHARS = 4_000
_ARGUMENT_CHARS = 10_000
_CHIP_CHARS = 30
_ONE_WORD = ("created", "rebound", "deleted")
_IMPORTED = "imported"
_ICONS = {"done": "✓", "failed": "✕", "denied": "⊘", "stopped": "■", "incomplete": "…"}


def row_html(call: Call) -> str:
    meta = [call.status, seconds(call.duration) if call.duration is not None else "", call.note]
    tool, groups = tool_named(call.name), bindings(call)
    names = [f"{verb} {first_few(names, 6)}" for verb, names in groups if verb != _IMPORTED]
    summary = (
        f"{icon_html(call.status)} <b>{escape(tool.shown_name)}</b> <span class=anb-gist>{escape(gist(call))}</span> "
        + "".join(f"<span class=anb-chip>{escape(one_line(text, 60))}</span> " for text in names)
        + f'<span class=anb-meta style="opacity:.75">{escape(" · ".join(filter(None, meta)))}</span>'
    )
    # The chips are cut to fit the row, so the fold has the names in full.
    listed = "".join(f"<dt>{verb}</dt><dd>{escape(', '.join(names))}</dd>" for verb, names in groups)
    full = f"<dl>{listed}</dl>" if sum(map(len, names)) > _CHIP_CHARS or len(groups) > len(names) else ""
    body = f"{arguments_html(call)}{full}<div class=anb-nested data-slot></div>{result_html(call)}"
    # The chips arrive last. Their place is kept, so that a page need not draw the figures again to make room.
    changes = _changes_html(call) or ("<div></div>" if any(output.display for output in call.outputs) else "")
    fold = fold_html(summary, body, is_open=tool.starts_open)
    return row_frame(call.status, fold + changes + figures_html(call))


def icon_html(status: str) -> str:
    return f"<span class=anb-icon aria-hidden=true>{_ICONS.get(status, '')}</span>"


def bindings(call: Call) -> list[tuple[str, list[str]]]:
    """The changes that one word tells, with the names that each word holds for."""
    imported = imported_names(call.code) if call.code and call.changes else set()
    verbs = [(c.name, _IMPORTED if c.name in imported and c.summary == "created" else c.summary) for c in call.changes]
    groups = ((word, [name for name, verb in verbs if verb == word]) for word in (*_ONE_WORD, _IMPORTED))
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


def arguments_html(call: Call, *, whole: bool = False, diff: list[str] | None = None) -> str:
    """With `whole`, nothing is cut: the user is about to approve it. A `diff` stands in place of its body."""

    def bounded(text: str) -> str:
        return text if whole else cut(text, _ARGUMENT_CHARS)

    tool, arguments = tool_named(call.name), _arguments(call)
    body, code = tool.body(arguments), ""
    if diff:
        code = diff_html(diff)
    elif isinstance(body, Diff):
        old, new = (bounded(str(arguments.get(key, ""))) for key in body.keys)
        code = diff_html(diff_lines(old, new, whole=whole))
    elif body:
        code = code_html(bounded(str(arguments[body.key])), body.language or language_of(body.suffix))
    facts = tool.facts_beside_body(arguments)
    pairs = "".join(f"<dt>{escape(label)}</dt><dd>{escape(bounded(text))}</dd>" for label, text in facts)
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
