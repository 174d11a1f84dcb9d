"""Noticing the files that agent code opens for writing, by Python's audit events. Native writers raise none."""

from __future__ import annotations

import os
import sys
import tempfile
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from .files import FileCopies, WrittenFile, name_of

_NOT_THE_USERS = {"__pycache__", ".cache", "Caches", ".matplotlib", ".ipython", "site-packages", "dist-packages"}
_here = threading.local()


class CodeWrites:
    """Make one on the thread that is about to run the code, and `finish` it there."""

    def __init__(self, cwd: Path, copies: FileCopies, own: set[Path]) -> None:
        """`own` are the files that the turn created, which it may write afresh."""
        self._cwd, self._copies, self._own = Path(os.path.realpath(cwd)), copies, own
        self._temp = os.path.realpath(tempfile.gettempdir())
        self._seen: dict[Path, WrittenFile | None] = {}
        _install()
        self._outer, _here.writes = getattr(_here, "writes", None), self

    def finish(self) -> tuple[list[Path], list[WrittenFile]]:
        """The files that it made afresh, and those that it wrote over or added to."""
        _here.writes = self._outer
        created = [path for path, step in self._seen.items() if step is None and os.path.isfile(path)]
        return created, [step for step in self._seen.values() if step and step.finish()]

    def note(self, given: str, *, appends: bool = False) -> None:
        path = Path(os.path.realpath(given))
        if path in self._seen or not self._is_the_users(path):
            return
        if not appends and (path in self._own or not path.exists()):
            self._seen[path] = None
        elif path.is_file() or not path.exists():
            self._seen[path] = step = WrittenFile(path, name_of(path, self._cwd), self._copies)
            step.given, step.appends = given, appends

    def _is_the_users(self, path: Path) -> bool:
        if path.is_relative_to(self._cwd):  # which may itself be a temporary folder
            return _NOT_THE_USERS.isdisjoint(path.relative_to(self._cwd).parts)
        return _NOT_THE_USERS.isdisjoint(path.parts) and not path.is_relative_to(self._temp)


@cache
def _install() -> None:
    sys.addaudithook(_audit)  # a hook cannot be removed


def _audit(event: str, args: tuple[Any, ...]) -> None:
    if event not in ("open", "os.rename") or (writes := getattr(_here, "writes", None)) is None:
        return
    with suppress(OSError, TypeError, ValueError):  # a file descriptor, or a path that the call itself will refuse
        if event == "os.rename":
            for path in args[:2]:
                writes.note(os.fsdecode(path))
        elif args[2] & (os.O_WRONLY | os.O_RDWR):
            writes.note(os.fsdecode(args[0]), appends=bool(args[2] & os.O_APPEND))
