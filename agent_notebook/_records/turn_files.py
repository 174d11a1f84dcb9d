"""Records of turns on disk, and which of them this user has approved."""

from __future__ import annotations

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .checksum import UnknownFormat, sealed, verified
from .folder import SCRIPTED, TURNS, digest_of, on_this_machine, prepare, usable, write_atomically
from .format import Record, portable


@dataclass(frozen=True)
class TurnFile:
    record: Record
    path: Path
    mark: Path  # exists once this user has approved exactly these bytes, on this machine

    @property
    def trusted(self) -> bool:
        return self.mark.exists()

    def trust(self) -> None:
        with suppress(OSError):  # the user is then asked again
            self.mark.parent.mkdir(parents=True, exist_ok=True)
            self.mark.touch()


def find(folder: Path, key: str, source: str, *, any_source: bool) -> tuple[list[TurnFile], list[str]]:
    """The records under `key`, best first, and a sentence about each that cannot be used."""
    ranked, problems = [], []
    for path in usable(folder / TURNS, key, source, any_source=any_source):
        try:
            record = Record.model_validate(verified(data := path.read_bytes()))
            record.entries = portable(record.entries)
            if record.key != key or not record.entries:
                raise ValueError
        except (OSError, ValueError, RecursionError) as error:
            newer = isinstance(error, UnknownFormat)
            problems.append(f"The record {path.name} {'is in an unknown format' if newer else 'is damaged'}.")
        else:
            if source == SCRIPTED or not record.scripted:
                ranked.append(((f".{source}." in path.name, record.recorded_at), TurnFile(record, path, _mark(data))))
    return [found for _, found in sorted(ranked, key=lambda pair: pair[0], reverse=True)], problems


def encode(record: Record) -> str:
    return json.dumps(sealed(record.model_dump(mode="json")), indent=1)


def save(folder: Path, record: Record, encoded: str, source: str) -> TurnFile:
    data = encoded.encode()
    # One prompt may be asked of variables that differ, say in two notebooks, and each has its record.
    variant = digest_of(sorted((record.variables | (record.tuning or {})).items()))[:8]
    path = prepare(folder, TURNS) / f"{record.key}.{source}.{variant}.json"
    write_atomically(path, data)
    return TurnFile(record, path, _mark(data))


def _mark(data: bytes) -> Path:
    return on_this_machine("approved", hashlib.sha256(data).hexdigest())
