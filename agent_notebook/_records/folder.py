"""The folder of records, and the hashes that name what is in it."""

from __future__ import annotations

import hashlib
import json
import os
import tempfile
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

from jupyter_core.paths import jupyter_data_dir

SCRIPTED = "scripted"
TURNS, ROWS, BATCHES, PROMPTS, LOCKS = "turns", "rows", "batches", "prompts", "locks"
_OURS = (".gitignore", TURNS, ROWS, BATCHES, PROMPTS, LOCKS)
MARKED_EVERY = 3600  # seconds
_IGNORE = b"# Records hold prompts, data and answers. Delete this file to commit them.\n*\n"


def digest_of(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()[:32]


def on_this_machine(*parts: str) -> Path:
    """A place for what must not travel with the records, such as approvals."""
    return Path(jupyter_data_dir(), "agent_notebook", *parts)


def prepare(folder: Path, inner: str) -> Path:
    """Make `folder/inner`. Git is told to ignore records before the first can exist, and only then, so that the user's
    choice to commit them lasts.
    """
    ignore, target = folder / ".gitignore", folder / inner
    if ignore.is_file() and ignore.stat().st_size < len(_IGNORE) and _holds_only_ours(folder):  # cut by a full disk
        write_atomically(ignore, _IGNORE)
    if target.is_dir():
        return target
    folder.mkdir(parents=True, exist_ok=True)
    if not _holds_only_ours(folder):  # the user's own files are not ours to hide
        with tempfile.TemporaryDirectory(".tmp", ".", folder) as scratch:
            (draft := Path(scratch, inner)).mkdir()
            (draft / ".gitignore").write_bytes(_IGNORE)
            _rename_unless_there(draft, target)
    elif not any((folder / name).exists() for name in _OURS):
        write_atomically(ignore, _IGNORE)
    target.mkdir(exist_ok=True)
    return target


def _holds_only_ours(folder: Path) -> bool:
    return all(map(_is_ours, folder.iterdir()))


def _is_ours(path: Path) -> bool:
    if path.name == ".gitignore":
        return _IGNORE.startswith(path.read_bytes().replace(b"\r", b""))
    return path.name in _OURS or path.match(".*.tmp")


def _rename_unless_there(draft: Path, target: Path) -> None:
    try:
        draft.rename(target)
    except OSError:
        if not target.is_dir():  # another kernel may have been first
            raise


def write_atomically(path: Path, data: bytes) -> None:
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        draft.write_bytes(data)
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def mark_used(path: Path) -> None:
    """A record's time of modification is when it was last used. Once an hour will do, and keeps its index valid."""
    with suppress(OSError):  # a read-only folder cannot be pruned either
        if path.stat().st_mtime < time.time() - MARKED_EVERY:
            os.utime(path)


def usable(folder: Path, key: str, source: str, *, any_source: bool) -> list[Path]:
    """What is stored under `key`. Names are `<key>.<source>.…`, where the source is an endpoint."""
    found = {path: path.name.split(".")[1] for path in folder.glob(f"{key}.*")}
    return [path for path, theirs in found.items() if theirs == source or (any_source and theirs != SCRIPTED)]
