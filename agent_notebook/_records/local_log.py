"""What a record leaves out of the CLI's log, kept on the machine that made it.

A record can be shared, so it omits the CLI's notes on the folder, the system and the date. But they were part of the
request: with them, a live turn after a replay starts as the original did, and keeps its cache and thinking.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from .._core.transcript import Json
from .dependencies import holds_secret
from .folder import digest_of, on_this_machine, write_atomically
from .turn_files import TurnFile

_CONTENT = ("message", "toolUseResult")  # the first is in the record, and the second is never sent


def keep(found: TurnFile, cwd: Path, entries: list[Json], environ: Mapping[str, str]) -> None:
    rest = json.dumps([{key: value for key, value in entry.items() if key not in _CONTENT} for entry in entries])
    if holds_secret(rest, environ):
        return
    path = _path(found, cwd)
    with suppress(OSError):  # the record alone is enough to carry on
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(path, rest.encode())


def entries_of(found: TurnFile, cwd: Path) -> list[Json]:
    recorded = {entry["uuid"]: entry for entry in found.record.entries}
    with suppress(OSError, ValueError, LookupError, TypeError):
        entries = [entry | recorded.get(entry["uuid"], {}) for entry in json.loads(_path(found, cwd).read_bytes())]
        if recorded.keys() <= {entry["uuid"] for entry in entries}:
            return entries
    return found.record.entries


def _path(found: TurnFile, cwd: Path) -> Path:
    return on_this_machine("logs", f"{digest_of(found.mark.name, str(cwd))}.json")
