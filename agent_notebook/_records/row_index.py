"""Where each row's line is in a file of rows, so that a map reads its own lines and not every other map's.

An index is only a cache. It is kept on this machine, outside the records folder, which may be read-only or in git. It
names the size and time of the file it was made from, and is made again when they differ or when it is damaged.
"""

from __future__ import annotations

import json
import os
import re
import struct
import zlib
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Set
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from .folder import digest_of, on_this_machine, write_atomically

NAMELESS = 0  # the hash of a line too damaged to say whose it is
_WORTH_INDEXING = 16_384  # bytes
_AS_WRITTEN = re.compile(rb'\{"format": \d+, "row": "([^"]+)"')


def row_named_in(line: bytes) -> str:
    """Empty if it names none. The key comes first in a line, so one that was cut off usually still has it."""
    if found := _AS_WRITTEN.match(line):
        return found[1].decode(errors="replace")
    try:
        return str(json.loads(line)["row"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return ""


def hash_of(row: str) -> int:
    return zlib.crc32(row.encode(errors="replace"))


def index_folder(rows_folder: Path) -> Path:
    return on_this_machine("row_indexes", digest_of(os.path.realpath(rows_folder)))


class RowIndex:
    """Of an open file. `saved_at` is where to look for its index, and to keep it."""

    def __init__(self, file: BinaryIO, saved_at: Path) -> None:
        self._file = file
        status = os.fstat(file.fileno())
        stamp = struct.pack("qq", status.st_size, status.st_mtime_ns)
        table = _load(saved_at, stamp) if status.st_size >= _WORTH_INDEXING else None
        if table is None:
            table = _scan(file)
            if status.st_size >= _WORTH_INDEXING:
                _save(saved_at, stamp, table)
        numbers = memoryview(table).cast("Q")
        self.count = len(numbers) // 2
        self.hashes, self._offsets = numbers[: self.count], numbers[self.count :]

    def lines(self, hashes: Set[int]) -> Iterator[bytes]:
        """In the file's order. Rows can share a hash, so the caller checks whose each line is."""
        if len(hashes) > self.count:
            hashes = {it for it in self.hashes if it in hashes}
        spans = (self._offsets[bisect_left(self.hashes, it) : bisect_right(self.hashes, it)] for it in hashes)
        for offset in sorted(offset for span in spans for offset in span):
            self._file.seek(offset)
            yield self._file.readline()


def _scan(file: BinaryIO) -> bytes:
    """The lines' hashes in rising order, and then their offsets."""
    places, offset = [], 0
    for line in file:
        if not line.isspace():
            places.append((hash_of(row_named_in(line)), offset))
        offset += len(line)
    places.sort()
    return array("Q", [place[half] for half in (0, 1) for place in places]).tobytes()


def _seal(stamp: bytes, table: bytes) -> bytes:
    return stamp + struct.pack("Q", zlib.crc32(table))


def _load(path: Path, stamp: bytes) -> bytes | None:
    with suppress(OSError), path.open("rb") as file:
        seal, table = file.read(len(_seal(stamp, b""))), file.read()
        if seal == _seal(stamp, table):
            return table
    return None


def _save(path: Path, stamp: bytes, table: bytes) -> None:
    with suppress(OSError):  # with a read-only home, the file is scanned each time
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(path, _seal(stamp, table) + table)
