"""Taking turns at the same rows, so that of two kernels one asks and the other replays."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from .._core.transcript import Notice, Transcript
from .._records.folder import prepare

_WAITING = "Another job in this folder is asking for the same rows. This one waits, and then uses its answers."
_PAUSE_SECONDS = 0.1


@asynccontextmanager
async def holding(paths: Iterable[Path], job: Transcript) -> AsyncIterator[None]:
    """The system frees the locks of a process that is killed."""
    has_waited = False
    with ExitStack() as held:
        for path in sorted(set(paths)):  # in one order, or two comparisons could wait for each other
            while not _take(path, held):
                if not has_waited:
                    has_waited = True
                    job.add(Notice(_WAITING))
                    job.set_activity("Waiting for another job")
                await asyncio.sleep(_PAUSE_SECONDS)
        yield


def _take(path: Path, held: ExitStack) -> bool:
    try:
        prepare(path.parent.parent, path.parent.name)
        held.enter_context(FileLock(path, timeout=0))
        held.callback(_remove, path)
    except Timeout:
        return False
    except (OSError, NotImplementedError):
        pass  # a folder that is read-only, or has no locks, can still be replayed from
    return True


def _remove(path: Path) -> None:
    """Or the folder would gain a file for every job. Windows cannot remove an open one, so it may be left."""
    with suppress(OSError):
        path.unlink()
