"""Which rows earlier improvements used. Held out again, with anything else changed, they are no fresh test."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path

from ..._core.limits import plural
from ..._records.folder import digest_of, on_this_machine
from .split import Split

_MUCH = 0.25  # of the held-out rows


def note_look(cache_dir: Path, parts: Split, settings: str) -> str:
    """Remember this look, and return a warning if there were others.

    Training rows count too: a prompt that was fitted to them may be this run's original.
    """
    rows = parts.held_out_hashes
    settings = digest_of(settings, sorted(rows))
    path = on_this_machine("held_out", f"{digest_of(str(cache_dir.absolute()))}.jsonl")
    looks = _read(path)
    others = [rows & used for its, used in looks.items() if its != settings and len(rows & used) >= _MUCH * len(rows)]
    if settings not in looks:
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("a") as file:
                file.write("\n" + json.dumps({"settings": settings, "rows": sorted(rows | parts.training_hashes)}))
    if not others:
        return ""
    count = len(set().union(*others))
    which = "These held-out rows" if count == len(rows) else f"{count:,} of these {len(rows):,} held-out rows"
    return (
        f"{which} were already used by {plural(len(others), 'run')} with other settings or rows. "
        "Keeping the best of several tries flatters it, so confirm a gain on fresh rows."
    )


def _read(path: Path) -> dict[str, set[int]]:
    looks = {}
    with suppress(OSError):
        for line in path.read_bytes().splitlines():
            with suppress(ValueError, LookupError, TypeError):
                look = json.loads(line)
                looks[look["settings"]] = set(look["rows"])
    return looks
