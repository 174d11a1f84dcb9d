"""What must outlast a kernel, on this machine: the edits that agents made, and what each undo cell took back.

Both logs hold only paths and hashes. They are appended to, so that kernels can share them, and the last word counts.
"""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from jupyter_core.paths import jupyter_data_dir

from .folder import digest_of


class Edit(NamedTuple):
    path: str
    before: str | None  # None if the file was new
    after: str | None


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


def note_undo(folder: Path, cell_id: str, prompts: list[str]) -> None:
    _append("undos", [str(folder), cell_id, digest_of(prompts)])


def undid_others(folder: Path, cell_id: str | None, prompts: list[str]) -> bool:
    """Whether the cell last took back turns other than these. With no id, it may be any undo cell of the folder."""
    by_cell = {cell: undone for where, cell, undone in _lines("undos") if where == str(folder)}
    undone = [digest for cell, digest in by_cell.items() if cell_id in (cell, None)]
    return bool(undone) and digest_of(prompts) not in undone


def _log(name: str) -> Path:
    return Path(jupyter_data_dir(), "agent_notebook", f"{name}.jsonl")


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
