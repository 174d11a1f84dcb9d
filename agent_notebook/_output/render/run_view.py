"""A transcript, kept up to date on a `Page`. Only what changed is rendered again.

The transcript's lock is held only to collect the changes, never to render them, or the stream would wait for the page.
A part that changes while it is being rendered is marked again, and the next refresh puts it right.
"""

from __future__ import annotations

import copy
import itertools
from collections.abc import Callable
from dataclasses import dataclass, field

from ..._core.limits import plural
from ..._core.transcript import Block, Call, Context, Notice, Part, Question, Text, Transcript, Update
from .calls import row_html
from .footer import run_footer_html, set_aside_html
from .page import Page
from .parts import ROOT, context_html, failure_html, fold_html, list_html, notice_html
from .questions import question_html
from .stream import MarkdownStream
from .tables import DataView

_LONG_LIST = 12  # more calls than this scroll, unless one of them shows a figure


@dataclass
class _CallList:
    key: str
    parent: str
    calls: list[Call] = field(default_factory=list)


class RunView:
    """`changed` is called, from any thread, whenever `refresh` has something to do."""

    def __init__(
        self,
        transcript: Transcript,
        page: Page | None = None,
        *,
        key: str = "r",
        parent: str = "",
        changed: Callable[[Update], None] = lambda change: None,
        stop_hint: str = "",
        has_footer: bool = True,
    ) -> None:
        self.page = page or Page()
        self._transcript, self._key, self._changed, self._stop_hint = transcript, key, changed, stop_hint
        self._has_footer = has_footer
        self._numbers = itertools.count()
        self._places: dict[Part, tuple[str, str]] = {}  # key, parent's key
        self._lists: dict[Call, _CallList] = {}
        self._streams: dict[Text, MarkdownStream] = {}
        self._last: dict[Call | None, list[Block]] = {}
        self._data_view = DataView(self.page, f"{key}d", key)
        self._moves: list[Update] = []
        self._updated: dict[Part, None] = {}  # like `_moves`, filled under the transcript's lock
        self._dirty: dict[Part, None] = {}
        self._ended = False
        self.page.put(key, parent, ROOT.format("Agent run"))
        self.page.put(f"{key}a", key, "<div></div>")
        self.page.put(f"{key}b", key, "<div class=anb-body data-slot></div>")
        self.page.put(f"{key}d", key, "<div></div>")
        self.page.put(f"{key}q", key, "<div data-slot></div>")
        with transcript.lock:
            self._catch_up(transcript.blocks, None)
            self._moves += [Update("add", question) for question in transcript.questions]
            transcript.watch(self._note)

    def refresh(self) -> bool:
        """Bring the page up to date, and say whether the run is still going."""
        transcript, key = self._transcript, self._key
        if self._ended:
            return False
        with transcript.lock:
            self._ended = transcript.summary.status != "running"
            moves, self._moves = self._moves, []
            changed, self._updated = self._updated, {}
            data, summary = transcript.data, copy.copy(transcript.summary)
        self._dirty = changed
        for move in moves:
            (self._place if move.kind == "add" else self._remove)(move)
        self._dirty |= {text: None for text, stream in self._streams.items() if self._ended or stream.is_behind}
        for part in self._dirty:
            if part in self._places:
                self._render(part)
        for call_list in {id(self._lists[p]): self._lists[p] for p in self._dirty if p in self._lists}.values():
            self._put_list(call_list)
        if data:
            self._data_view.show(data, running=not self._ended)
        self.page.put(f"{key}a", key, set_aside_html(summary))
        self.page.put(f"{key}e", key, failure_html(summary))
        if self._has_footer:
            self.page.put(f"{key}f", key, run_footer_html(transcript, self._stop_hint))
        return not self._ended

    def _note(self, change: Update) -> None:
        if change.kind == "update":
            self._updated[change.part] = None
        else:
            self._moves.append(change)
        self._changed(change)

    def _catch_up(self, blocks: list[Block], parent: Call | None) -> None:
        for block in blocks:
            self._moves.append(Update("add", block, parent))
            if isinstance(block, Call):
                self._catch_up(block.children, block)

    def _place(self, change: Update) -> None:
        part = change.part
        # A question takes no number, so that a run that is drawn again after its end has the same keys, and folds.
        key = f"{self._key}q{part.id}" if isinstance(part, Question) else f"{self._key}{next(self._numbers)}"
        if isinstance(part, Question):
            parent = f"{self._key}q"
        elif isinstance(part, Text | Call | Notice | Context):
            parent = self._places[change.parent][0] if change.parent else f"{self._key}b"
            siblings = self._last.setdefault(change.parent, [])
            previous = siblings[-1] if siblings else None
            siblings.append(part)
            if isinstance(previous, Text):
                self._dirty[previous] = None
            if isinstance(part, Call) and change.parent is None:
                call_list = self._lists[previous] if isinstance(previous, Call) else _CallList(f"{key}l", parent)
                call_list.calls.append(part)
                self._lists[part], parent = call_list, call_list.key
                if len(call_list.calls) == 1:
                    self._put_list(call_list)
        else:
            return
        self._places[part] = key, parent
        self._dirty[part] = None
        self._render(part)

    def _remove(self, change: Update) -> None:
        part = change.part
        self.page.drop(self._places.pop(part)[0])
        if isinstance(part, Text | Call | Notice | Context):
            self._last[None].remove(part)
        if isinstance(part, Text):
            del self._streams[part]
        elif isinstance(part, Call) and (call_list := self._lists.pop(part)):
            call_list.calls.remove(part)
            if not call_list.calls:
                self.page.drop(call_list.key)

    def _render(self, part: Part) -> None:
        key, parent = self._places[part]
        if isinstance(part, Text):
            if part not in self._streams:
                prose = "<div data-slot></div>"
                self.page.put(key, parent, fold_html("Thinking", prose, kind="anb-aside") if part.thinking else prose)
                self._streams[part] = MarkdownStream(self.page, key)
            growing = not self._ended and part in self._transcript.blocks[-1:]
            self._streams[part].show(part.parts, final=not growing)
        elif isinstance(part, Call):
            self.page.put(key, parent, row_html(copy.copy(part)))
        elif isinstance(part, Notice):
            self.page.put(key, parent, notice_html(part))
        elif isinstance(part, Context):
            self.page.put(key, parent, context_html(part))
        elif isinstance(part, Question):
            self.page.put(key, parent, question_html(part))

    def _put_list(self, call_list: _CallList) -> None:
        calls = call_list.calls
        troubled = [call.status for call in calls if call.status in ("failed", "denied", "stopped", "incomplete")]
        counts = [plural(len(calls), "tool call"), *(f"{troubled.count(s)} {s}" for s in dict.fromkeys(troubled))]
        figures = (output.is_figure for call in calls for output in call.outputs)
        scrolls = len(calls) > _LONG_LIST and not any(figures)
        kind = "anb-single" if len(calls) == 1 else "anb-many" if scrolls else ""
        self.page.put(call_list.key, call_list.parent, list_html(" · ".join(counts), kind))
