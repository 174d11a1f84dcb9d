"""Taking turns at rows, so that of two kernels one asks and the other replays.

A job lists its rows in a file, and holds a lock beside it. It waits for each earlier job that shares a row with it, so
jobs over other rows run side by side, and no two can wait for each other. The system frees a killed process's lock.
"""

from __future__ import annotations

import asyncio
import time
import uuid
from collections.abc import AsyncIterator, Set
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from .._core import shared_loop
from .._core.transcript import Notice, Transcript
from .._records.folder import LOCKS, prepare

_WAITING = "Another job in this folder is asking for the same rows. This one waits, and then uses its answers."
_PAUSE_SECONDS = 0.1


@asynccontextmanager
async def holding(folder: Path, rows: Set[str], job: Transcript) -> AsyncIterator[None]:
    with ExitStack() as held:
        ahead: list[Path] = []
        with suppress(OSError, NotImplementedError):  # a folder that is read-only, or has no locks, still replays
            if rows:
                ahead = await shared_loop.in_thread(_sharing_a_row, _register(folder, rows, held), rows)
        if any(not _is_free(listed) for listed in ahead):
            job.add(Notice(_WAITING))
            job.set_activity("Waiting for another job")
            while not all(map(_is_free, ahead)):
                await asyncio.sleep(_PAUSE_SECONDS)
        yield


def _register(folder: Path, rows: Set[str], held: ExitStack) -> Path:
    draft = prepare(folder, LOCKS) / f"{uuid.uuid4().hex}.draft"
    held.callback(_remove, draft)
    draft.write_text("\n".join(rows), encoding="ascii")
    listed = draft.with_name(f"{time.time_ns():020}-{draft.stem}.rows")  # sorts by age
    held.callback(_remove, listed, listed.with_suffix(".lock"))
    held.enter_context(FileLock(listed.with_suffix(".lock"), timeout=0))
    return draft.rename(listed)


def _sharing_a_row(ours: Path, rows: Set[str]) -> list[Path]:
    ahead = []
    for listed in ours.parent.glob("*.rows"):
        with suppress(OSError):  # its job has just ended
            if (
                listed.name < ours.name
                and not _is_free(listed)
                and not rows.isdisjoint(listed.read_text("ascii").split())
            ):
                ahead.append(listed)
    return ahead


def _is_free(listed: Path) -> bool:
    """Whether its job has ended. What a killed one left is cleared away."""
    if not listed.exists():
        return True
    try:
        with FileLock(lock := listed.with_suffix(".lock"), timeout=0):
            _remove(listed, lock)
    except Timeout:
        return False
    except OSError:
        pass  # another user's file, which cannot be waited on
    return True


def _remove(*paths: Path) -> None:
    for path in paths:
        with suppress(OSError):  # Windows cannot remove an open one
            path.unlink()
