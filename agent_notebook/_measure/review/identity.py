"""What a row is known by, wherever it stands and whatever library holds it. Stored labels fix how it is hashed."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._rows.file_names import names_a_file
from ..._rows.source import CHUNK_ROWS, Source
from ..._rows.spelling import spelled
from ..._values.file_digest import file_digest
from ..._values.sampling import tickets_for
from ..._values.sent.content import Content, has_content

Hashes = NDArray[np.uint64]
BETWEEN_VALUES = "\x1f"
_AT_ONCE = 50 * CHUNK_ROWS


def row_hashes(source: Source, columns: Sequence[str]) -> Hashes:
    return hashes_of(row_texts(source, columns))


def row_texts(source: Source, columns: Sequence[str]) -> Iterator[str]:
    """It reads every file and image in these columns."""
    size = _AT_ONCE if source.chunk_rows == CHUNK_ROWS else source.chunk_rows
    for start in range(0, len(source), size):
        texts = [map(_text, spelled(source.values(name, start, size))) for name in columns]
        yield from map(BETWEEN_VALUES.join, zip(*texts, strict=True))


def hashes_of(texts: Iterable[str]) -> Hashes:
    digests = bytearray()
    for text in texts:
        digests += hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest()
    return np.frombuffer(digests, ">u8").astype(np.uint64)


class Identities:
    """Each row's hash, and which it is among the rows that have that hash."""

    def __init__(self, source: Source, columns: tuple[str, ...]) -> None:
        self.columns = columns
        self._hashes = row_hashes(source, columns)
        self._by_hash = np.argsort(self._hashes, kind="stable")
        self._sorted = self._hashes[self._by_hash]
        self._nth = self._nth_in(self._by_hash)

    def at(self, position: int) -> tuple[str, int]:
        return f"{int(self._hashes[position]):016x}", int(self._nth[position])

    def positions(self, row: str) -> list[int]:
        """Of the rows that have this hash, in order."""
        hashed = np.uint64(int(row, 16))
        start, end = np.searchsorted(self._sorted, hashed), np.searchsorted(self._sorted, hashed, "right")
        return list(self._by_hash[start:end].tolist())

    def are_alike(self, positions: list[int]) -> bool:
        return len(np.unique(self._hashes[positions])) == 1

    def random_order(self, seed: int, whole: Identities) -> NDArray[np.intp]:
        """Rows that come or go leave the others in the same order, so any start of it is a random sample.

        Rows that only `whole` tells apart are counted in its order, which sorting the frame does not change.
        """
        nth = self._nth if whole is self else self._nth_in(np.lexsort((whole._hashes, self._hashes)))
        return np.argsort(tickets_for(self._hashes + nth.astype(np.uint64), seed))

    def _nth_in(self, by_hash: NDArray[np.intp]) -> NDArray[np.int64]:
        nth = np.empty(len(by_hash), np.int64)
        nth[by_hash] = np.arange(len(by_hash)) - np.searchsorted(self._sorted, self._sorted)
        return nth


def _text(value: Any) -> str:
    """A CSV file does not keep a null apart from "", a `Path` from its name, nor one line end from another."""
    if isinstance(value, str) and names_a_file(value):
        value = Path(value.strip())
    if isinstance(value, str):
        return value.replace("\r\n", "\n")
    if isinstance(value, Path):
        return file_digest(value.expanduser()) or value.name
    if isinstance(value, bytes | bytearray):
        return hashlib.sha256(value).hexdigest()
    if isinstance(value, list | dict):
        return json.dumps(value, default=_text, sort_keys=True)
    if value is None or isinstance(value, int | float):
        return "" if value is None else str(value)
    return Content("", value).digest() if has_content(value) else str(value)
