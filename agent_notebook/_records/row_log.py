"""The finished rows of a map, one JSON line each. Every writer has a file of its own, so kernels can share a folder."""

from __future__ import annotations

import json
import time
import uuid
from pathlib import Path
from typing import Any

from .checksum import sealed, verified
from .folder import ROWS, prepare, usable


class RowLog:
    def __init__(self, folder: Path, key: str) -> None:
        self._folder, self._key = folder, key
        self._writer = f"{time.time_ns()}-{uuid.uuid4().hex[:6]}"  # sorts by age

    def read(self, source: str, *, any_source: bool) -> tuple[dict[str, Any], int]:
        """The answers by row key, and how many lines or files were damaged. The newest answer wins."""
        answers, damaged = {}, 0
        paths = usable(self._folder / ROWS, self._key, source, any_source=any_source)
        for path in sorted(paths, key=lambda path: (f".{source}." in path.name, path.name.split(".")[2:])):
            try:
                lines = path.read_bytes().splitlines()
            except OSError:
                lines = [b"?"]
            for line in filter(None, lines):
                try:
                    entry = verified(line)
                    answers[entry["row"]] = entry["answer"]
                except (ValueError, LookupError, TypeError, RecursionError):
                    damaged += 1
        return answers, damaged

    def append(self, source: str, row: str, answer: Any) -> None:
        path = prepare(self._folder, ROWS) / f"{self._key}.{source}.{self._writer}.jsonl"
        with path.open("ab") as file:
            file.write(json.dumps(sealed({"format": 2, "row": row, "answer": answer})).encode() + b"\n")
