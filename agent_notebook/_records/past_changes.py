"""What must outlast a kernel, on this machine: the files that agents changed, and what each undo cell took back.

The logs hold only paths and hashes. They are appended to, so that kernels can share them, and the last word counts.
"""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from .folder import digest_of, on_this_machine


class Edit(NamedTuple):
    path: str
    before: str | None  # None if the file was new
    after: str | None


class Writer(NamedTuple):
    """A turn, by the hashes of its cell and its prompt. Some hosts name no cell, and then the prompt decides."""

    cell: str | None
    prompt: str

    def matches(self, cell: str | None, prompt: str) -> bool:
        return self.cell == cell if self.cell and cell else self.prompt == prompt


def note_edit(edit: Edit, asker: str, attempt: str) -> None:
    _append("edits", [*edit, asker, attempt])


def settle_edit(edit: Edit) -> None:
    """It was taken out, or the user chose to go on over it."""
    _append("edits", [*edit, "", ""])


def known_edits() -> list[Edit]:
    return [Edit(*line[:3]) for line in _lines("edits")]


def standing_edits(asker: str, attempt: str) -> list[Edit]:
    """Those that `asker` made in its other attempts, oldest first."""
    latest = {Edit(*line[:3]): line[3:] for line in _lines("edits")}
    return [edit for edit, (who, when) in latest.items() if who == asker and when != attempt]


def note_write(edit: Edit, writer: Writer, attempt: str) -> None:
    """Agent code wrote over the file, or added to it."""
    _append("writes", [*edit, *writer, attempt])


def settle_write(edit: Edit) -> None:
    _append("writes", [*edit, None, "", ""])


def standing_writes(writer: Writer, attempt: str | None) -> list[Edit]:
    """Those of its attempts other than `attempt`, oldest first."""
    latest = {Edit(*line[:3]): line[3:] for line in _lines("writes")}
    return [edit for edit, (*who, when) in latest.items() if writer.matches(*who) and when != attempt]


def note_created(path: Path, writer: Writer) -> None:
    _append("created", [str(path), *writer])


def created_by(writer: Writer) -> set[Path]:
    return {Path(path) for path, *who in _lines("created") if writer.matches(*who)}


def note_undo(folder: Path, cell_id: str, prompts: list[str]) -> None:
    _append("undos", [str(folder), cell_id, digest_of(prompts)])


def undid_others(folder: Path, cell_id: str | None, prompts: list[str]) -> bool:
    """Whether the cell last took back turns other than these. With no id, it may be any undo cell of the folder."""
    by_cell = {cell: undone for where, cell, undone in _lines("undos") if where == str(folder)}
    undone = [digest for cell, digest in by_cell.items() if cell_id in (cell, None)]
    return bool(undone) and digest_of(prompts) not in undone


def _log(name: str) -> Path:
    return on_this_machine(f"{name}.jsonl")


def _append(name: str, line: list[Any]) -> None:
    with suppress(OSError):  # a read-only home must not fail a turn
        _log(name).parent.mkdir(parents=True, exist_ok=True)
        with _log(name).open("a", encoding="ascii") as log:
            log.write(f"\n{json.dumps(line)}")  # the break comes first, in case a full disk cut the line before


def _lines(name: str) -> list[list[Any]]:
    lines = []
    with suppress(OSError):
        for text in _log(name).read_bytes().split(b"\n"):
            with suppress(ValueError):
                lines.append(json.loads(text))
    return lines
