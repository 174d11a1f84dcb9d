"""Which rows have been held out before. Each look at them with other settings is another try at the same test."""

from __future__ import annotations

import json
from collections.abc import Set
from contextlib import suppress
from pathlib import Path

from ..._core.limits import plural
from ..._records.folder import digest_of, on_this_machine

_MUCH = 0.25  # of the held-out rows


def note_look(cache_dir: Path, rows: Set[int], settings: str) -> str:
    """Remember this look, and return a warning if there were others."""
    path = on_this_machine("held_out", f"{digest_of(str(cache_dir.absolute()))}.jsonl")
    looks = _read(path)
    others = {its: rows & held for its, held in looks if its != settings and len(rows & held) >= _MUCH * len(rows)}
    if (settings, rows) not in looks:
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("a") as file:
                file.write("\n" + json.dumps({"settings": settings, "rows": sorted(rows)}))
    if not others:
        return ""
    count = len(set().union(*others.values()))
    which = "These held-out rows" if count == len(rows) else f"{count:,} of these {len(rows):,} held-out rows"
    return (
        f"{which} were already used by {plural(len(others), 'run')} with other settings. "
        "Keeping the best of several tries flatters it, so confirm a gain on fresh rows."
    )


def _read(path: Path) -> list[tuple[str, set[int]]]:
    looks = []
    with suppress(OSError):
        for line in path.read_bytes().splitlines():
            with suppress(ValueError, LookupError, TypeError):
                look = json.loads(line)
                looks.append((look["settings"], set(look["rows"])))
    return looks
