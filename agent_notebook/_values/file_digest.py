"""The hash by which replay and undo tell that a file has changed."""

from __future__ import annotations

import hashlib
from pathlib import Path

from .._core.limits import HASHED_BYTES

TOO_LARGE = "too large"


def file_digest(path: Path, most_bytes: float = HASHED_BYTES) -> str | None:
    """None for what is not a readable file."""
    sha = hashlib.sha256()
    try:
        if not path.is_file():
            return None
        if path.stat().st_size > most_bytes:
            return TOO_LARGE
        with path.open("rb") as file:
            while chunk := file.read(2**20):
                sha.update(chunk)
    except (OSError, ValueError):
        return None
    return sha.hexdigest()
