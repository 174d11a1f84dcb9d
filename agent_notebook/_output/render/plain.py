"""A run as plain text: whole, for the twin of saved output, and streamed, for terminals."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest

from ..._core.limits import TABLE_COLUMNS, one_line, plural
from ..._core.progress import Board, JobTranscript, Progress
from ..._core.search_state import SearchState
from ..._core.tools.catalog import tool_named
from ..._core.tools.diffs import diff_lines
from ..._core.transcript import OPEN_STATUSES, Block, Call, Context, Json, Notice, Text, Transcript, Update
from . import search_view
from .calls import bindings, described_changes, gist
from .compare_charts import breakdowns, leaderboard_rows
from .compare_view import facts_of
from .footer import run_facts, state_label
from .map_view import job_label, map_counts, map_facts
from .prefix import shared_length
from .safe import encodable, visible, without_colours
from .tables import cell_text, object_text, origin_of

_PROGRESS_SECONDS = 5
_TABLE_LINES = 10


def run_text(transcript: Transcript) -> str:
    return _printable("\n".join([*_lines(transcript.blocks.copy()), *_ending(transcript)]))


def notices_text(notices: list[Notice]) -> str:
    return _printable("\n".join(notice.text for notice in notices))


def table_text(rows: Sequence[Json], columns: list[str], count: int | None = None, notes: Sequence[str] = ()) -> str:
    names = columns[:TABLE_COLUMNS] or list(rows[0] if rows else ())
    heads = map(list, zip_longest(*(str(name).split("\n") for name in names), fillvalue=""))
    grid = [*heads, *([one_line(cell_text(row.get(name)), 40) for name in names] for row in rows[:_TABLE_LINES])]
    shown = f", first {_TABLE_LINES} shown" if len(rows) > _TABLE_LINES else ""
    facts = "; ".join([f"{plural(count or len(rows), 'row')}{shown}", *notes])
    return _printable("\n".join([*_aligned(grid), f"({facts})"]))


class TextStream:
    """Prints a run as it happens. A terminal cannot take text back, so a retry prints only what is new."""

    def __init__(self, transcript: Transcript, send: Callable[[str], object]) -> None:
        self._transcript, self._send = transcript, send
        self._block: Text | None = None
        self._parts: list[str] = []
        self._read = self._kept = 0
        self._ahead = ""  # printed, then taken back by a retry
        self._at_line_start = True
        self._progress_due = time.monotonic() + _PROGRESS_SECONDS
        self._reported: set[Block] = set()
        with transcript.lock:
            for block in transcript.blocks:
                self._print(Update("add", block))
            transcript.watch(self._print)

    def _print(self, change: Update) -> None:
        part = change.part
        if isinstance(part, Text):
            if not part.thinking and (part is self._block or (change.kind == "add" and not change.parent)):
                self._print_text(part, removed=change.kind == "remove")
        elif isinstance(part, Call | Notice | Context):
            if part not in self._reported and not (isinstance(part, Call) and part.status in OPEN_STATUSES):
                self._reported.add(part)
                self._line(_line(part))
        elif isinstance(part, Progress) and time.monotonic() > self._progress_due:
            self._progress_due = time.monotonic() + _PROGRESS_SECONDS
            self._line(_status_line(self._transcript))
        elif part is self._transcript.summary and self._transcript.summary.status != "running":
            self._line("\n".join(_ending(self._transcript)))

    def _print_text(self, block: Text, *, removed: bool) -> None:
        if removed or (block is self._block and block.parts is not self._parts):
            self._ahead, self._read = "".join(self._parts[: self._read]) + self._ahead, 0
            self._kept = 0 if removed else shared_length(self._ahead, block.text)
        elif block is not self._block:
            self._read = self._kept = 0
        self._block, self._parts = block, [] if removed else block.parts
        new, self._read = "".join(self._parts[self._read :]), len(self._parts)
        same = shared_length(self._ahead, new)
        self._ahead, new = self._ahead[same:], new[same:]
        if new and self._ahead:
            self._ahead = ""
            self._line("[the model started again]")
            new = block.text[self._kept :]
        self._write(new)

    def _line(self, text: str) -> None:
        self._write(("" if self._at_line_start else "\n") + text + "\n")

    def _write(self, text: str) -> None:
        if text:
            self._at_line_start = text.endswith("\n")
            self._send(_printable(text))


def _printable(text: str) -> str:
    return visible(encodable(without_colours(text)))


def _lines(blocks: list[Block], indent: str = "") -> Iterator[str]:
    for block in blocks:
        if not isinstance(block, Text):
            yield indent + _line(block)
        elif not block.thinking:
            yield indent + block.text
        if isinstance(block, Call):
            yield from _lines(block.children, indent + "  ")


def _line(block: Call | Notice | Context) -> str:
    if isinstance(block, Notice):
        return f"[{block.text}]"
    if isinstance(block, Context):
        return f"[context sent: {block.summary}]"
    facts = [block.status, block.note, *(f"{verb} {', '.join(names)}" for verb, names in bindings(block))]
    facts += described_changes(block)
    if block.status in ("failed", "denied") and block.result:
        facts.append(one_line(block.result.rstrip().rpartition("\n")[2], 200))
    return f"[{tool_named(block.name).shown_name}] {gist(block)} ({'; '.join(filter(None, facts))})"


def _ending(transcript: Transcript) -> Iterator[str]:
    data, summary = transcript.data, transcript.summary
    if data and data.valid and data.columns is not None:
        yield table_text(data.value, list(data.columns), data.count, origin_of(data))
    elif data and data.valid:
        yield f"{data.value}\n({origin_of(data)[0]})" if data.variable else object_text(data.value)
    if isinstance(transcript, JobTranscript) and transcript.board:
        yield from _board_lines(transcript.board)
    if summary.status == "failed" and summary.failure:
        yield f"Failed. {summary.failure.message}"
    yield _status_line(transcript)


def _board_lines(board: Board) -> Iterator[str]:
    for slot, answer in sorted(board.answers.items()):
        yield f"--- {board.slots[slot][1]}"
        yield from _lines(answer.blocks.copy())
        yield from list(_ending(answer))[:-1]  # without its status line
    if search := board.search:
        yield from _search_lines(search)
    if standings := board.standings:
        yield f"{search_view.held_out_title(search)}:" if search else standings.verdict
        yield from _aligned(leaderboard_rows(standings))
        yield from (f"- {fact}" for fact in facts_of(standings))
        for rows in breakdowns(standings).values():
            yield from _aligned(rows)


def _search_lines(search: SearchState) -> Iterator[str]:
    yield from filter(None, (search.verdict, search.cost))
    if search.rounds:
        yield f"{search_view.rounds_title(search)}:"
        yield from _aligned(search_view.round_rows(search))
    if title := search_view.prompt_title(search):
        yield f"{title}:"
        yield from (f"{line[0]} {line[1:]}" for line in diff_lines(search.original, search.best, whole=True))


def _aligned(grid: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    return ["  ".join(map(str.ljust, line, widths)).rstrip() for line in grid]


def _status_line(transcript: Transcript) -> str:
    summary, progress = transcript.summary, transcript.progress if isinstance(transcript, JobTranscript) else None
    label, facts = state_label(summary), run_facts(summary)
    if progress:
        label = job_label(summary, progress)
        facts = [*map_counts(progress, running=summary.status == "running"), *map_facts(summary, progress)]
    return f"[{' | '.join(filter(None, [label, *facts]))}]"
