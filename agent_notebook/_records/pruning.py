"""What the records folder holds, and which of it has gone unused.

`cache_dir` may hold the user's files too, so only a plain file with exactly a record's name counts.
"""

from __future__ import annotations

import json
import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .folder import BATCHES, MARKED_EVERY, PROMPTS, ROWS, TURNS, digest_of
from .row_index import NAMELESS, RowIndex, index_folder

_HASH, _SOURCE = "[0-9a-f]{32}", "(?:scripted|[0-9a-f]{8})"
_NAMES = {
    TURNS: rf"{_HASH}\.{_SOURCE}\.[0-9a-f]{{8}}\.json",
    ROWS: rf"{_HASH}\.{_SOURCE}\.\d+-[0-9a-f]{{6}}\.jsonl",
    BATCHES: rf"{_HASH}\.{_SOURCE}\.\d+-[0-9a-f]{{12}}\.json",
    PROMPTS: rf"{_HASH}\.(?:{_SOURCE}\.json|{_HASH}\.key)",
}


class RecordFile(NamedTuple):
    path: Path
    size: int
    used_at: float

    @property
    def kind(self) -> str:
        return self.path.parent.name

    @property
    def key(self) -> str:
        return self.path.name.partition(".")[0]


class Unused(NamedTuple):
    files: list[RecordFile]
    kept_for_batches: int  # files of rows that are unused too


def record_files(folder: Path) -> list[RecordFile]:
    found = []
    for kind, name in _NAMES.items():
        with suppress(OSError), os.scandir(folder / kind) as entries:
            for entry in entries:
                if re.fullmatch(name, entry.name) and entry.is_file(follow_symlinks=False):
                    with suppress(FileNotFoundError):  # another kernel has just dropped it
                        found.append(RecordFile(Path(entry.path), entry.stat().st_size, entry.stat().st_mtime))
    return sorted(found)


def unused(folder: Path, days: int) -> Unused:
    """The records that were neither replayed nor written in so many days, with their files in `prompts/`."""
    files = record_files(folder)
    cutoff = time.time() - (days * 86_400 + MARKED_EVERY if days else 0)
    old = {file for file in files if file.used_at <= cutoff}
    turns, rows, batches, hints = ([file for file in files if file.kind == kind] for kind in _NAMES)
    # A batch does not say which other rows its map has, so any that were asked in the same way may be needed.
    out = {batch.key for batch in batches}
    old_rows = list(_safe_to_drop([file for file in rows if file.key not in out], old))
    kept_turns = [turn for turn in turns if turn not in old]
    keys, prompts = {turn.key for turn in kept_turns}, {digest_of(prompt_of(turn)) for turn in kept_turns}
    old_hints = [
        hint
        for hint in hints
        if (hint.path.name.split(".")[1] not in keys if hint.path.suffix == ".key" else hint.key not in prompts)
    ]
    dropped = [turn for turn in turns if turn in old] + old_rows
    return Unused(dropped + old_hints if dropped else [], sum(file in old and file.key in out for file in rows))


def drop(file: RecordFile) -> None:
    file.path.unlink(missing_ok=True)
    with suppress(OSError):
        (index_folder(file.path.parent) / file.path.name).unlink()


def prompt_of(turn: RecordFile) -> str:
    try:
        return str(json.loads(turn.path.read_bytes())["prompt"])
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return "(a record that cannot be read)"


def row_hashes(rows: RecordFile) -> set[int]:
    with suppress(OSError), rows.path.open("rb") as file:
        return {*RowIndex(file, index_folder(rows.path.parent) / rows.path.name).hashes} - {NAMELESS}
    return set()


def _safe_to_drop(rows: list[RecordFile], old: set[RecordFile]) -> Iterator[RecordFile]:
    """A file that replaced answers in a kept file stays too. Otherwise the replaced answers would replay again."""
    kept: dict[str, set[int]] = {file.key: set() for file in rows if file in old}
    for file in sorted((file for file in rows if file.key in kept), key=lambda file: file.path.name.split(".")[2]):
        hashes = row_hashes(file)
        if file in old and hashes.isdisjoint(kept[file.key]):
            yield file
        else:
            kept[file.key] |= hashes
