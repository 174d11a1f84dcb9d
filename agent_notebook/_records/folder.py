"""The folder of records, and the hashes that name what is in it."""

from __future__ import annotations

import hashlib
import json
import os
import uuid
from pathlib import Path
from typing import Any

from .._limits import HASHED_BYTES

SCRIPTED = "scripted"
TOO_LARGE = "too large"
_IGNORE = "# Records hold prompts, data and answers. Delete this file to commit them.\n*\n"


def digest_of(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()[:32]


def file_digest(path: Path) -> str | None:
    """None for what is not a readable file."""
    sha = hashlib.sha256()
    try:
        if not path.is_file():
            return None
        if path.stat().st_size > HASHED_BYTES:
            return TOO_LARGE
        with path.open("rb") as file:
            while chunk := file.read(2**20):
                sha.update(chunk)
    except (OSError, ValueError):
        return None
    return sha.hexdigest()


def prepare(folder: Path, inner: str) -> Path:
    """Git is told to ignore the folder only when it is made, so that the user's choice to commit it lasts."""
    if not folder.exists() or not any(folder.iterdir()):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / ".gitignore").write_text(_IGNORE, encoding="utf-8")
    (folder / inner).mkdir(parents=True, exist_ok=True)
    return folder / inner


def write_atomically(path: Path, data: bytes) -> None:
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        draft.write_bytes(data)
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def usable(folder: Path, key: str, source: str, *, any_source: bool) -> list[Path]:
    """What is stored under `key`. Names are `<key>.<source>.…`, where the source is an endpoint."""
    found = {path: path.name.split(".")[1] for path in folder.glob(f"{key}.*")}
    return [path for path, theirs in found.items() if theirs == source or (any_source and theirs != SCRIPTED)]
