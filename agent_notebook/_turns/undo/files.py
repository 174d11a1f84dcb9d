"""Copies of the files that `Write`, `Edit` and agent code change, and putting them back."""

from __future__ import annotations

import math
import os
import threading
from contextlib import suppress
from pathlib import Path

from ..._core.transcript import Change
from ..._values.file_digest import file_digest
from .report import CHANGED_SINCE, NO_COPY


class FileCopies:
    """One for each agent. Past the budget, the oldest copies are dropped."""

    def __init__(self, budget_bytes: int) -> None:
        self.budget_bytes = budget_bytes
        self._held: dict[object, bytes] = {}
        self._lock = threading.Lock()

    def keep(self, owner: object, content: bytes) -> None:
        with self._lock:
            self._held[owner] = content
            while sum(map(len, self._held.values())) > self.budget_bytes:
                del self._held[next(iter(self._held))]

    def has(self, owner: object) -> bool:
        return owner in self._held

    def take(self, owner: object) -> bytes | None:
        with self._lock:
            return self._held.pop(owner, None)


class FileStep:
    """Make one just before a call may change `path`, and `finish` it just after."""

    def __init__(self, path: Path, name: str, copies: FileCopies) -> None:
        self.name, self.path, self._copies = name, Path(os.path.realpath(path)), copies
        self._new_folders = [folder for folder in self.path.parents if not os.path.exists(folder)]
        self._existed = os.path.exists(self.path)
        self.before = self.after = digest(self.path)
        self._open = bool(copies.budget_bytes)
        with suppress(OSError):
            if self._open and self.before and self.path.stat().st_size <= copies.budget_bytes:
                copies.keep(self, self.path.read_bytes())

    @classmethod
    def found(cls, path: Path, name: str, before: str | None, after: str | None, copies: FileCopies) -> FileStep:
        """An edit that an earlier kernel made. It has no copy unless `copies` is given one for it."""
        step = cls(path, name, FileCopies(0))
        step.before, step.after, step._existed, step._open = before, after, before is not None, True
        step._copies = copies
        return step

    @property
    def is_as_before(self) -> bool:
        return digest(self.path) == self.before

    @property
    def may_hold_change(self) -> bool:
        """A new file that is as it was written would only be written again."""
        now = digest(self.path)
        return now not in (None, self.before) and (self._existed or now != self.after)

    @property
    def change(self) -> Change:
        undoable = self._open and (not self._existed or self._copies.has(self))
        return Change(self.name, "changed" if self._existed else "created", undoable)

    def finish(self) -> bool:
        """Whether the file has changed."""
        self.after = digest(self.path)
        if self.after == self.before:
            self.discard()
        return self.after != self.before

    def discard(self) -> None:
        self._open = False
        self._copies.take(self)

    def restore(self) -> str:
        """Empty if it worked, and otherwise the reason why the file is kept as it is."""
        undoable, content = self.change.undoable, self._copies.take(self)
        self._open = False
        if not undoable:
            return NO_COPY
        if digest(self.path) != self.after:
            return CHANGED_SINCE
        try:
            if content is None:
                self._remove()
            else:
                self._write_back(content)
        except OSError as error:
            return f"it could not be written: {error.strerror}"
        return ""

    def _remove(self) -> None:
        self.path.unlink()
        with suppress(OSError):  # a folder that has other files by now stays
            for folder in self._new_folders:
                folder.rmdir()

    def _write_back(self, content: bytes) -> None:
        """In place, which keeps its owner, mode and links. It is not emptied first, in case the disk is full."""
        with self.path.open("r+b") as file:
            file.write(content)
            file.truncate()


class WrittenFile(FileStep):
    """One that agent code wrote over or added to. A re-run does not restore it: a cell above may have read it since."""

    given = ""  # its path as the code gave it
    appends = False

    @property
    def may_hold_change(self) -> bool:
        return digest(self.path) not in (None, self.before)

    def finish(self) -> bool:
        changed = super().finish()
        if self.after is None:  # it was moved away or deleted, which undo names as an effect
            self.discard()
            return False
        return changed or self.appends  # what was added to a file that is still open may not be on disk yet

    def is_named_in(self, effect: str) -> bool:
        return repr(self.given) in effect


def name_of(path: Path, cwd: Path) -> str:
    return os.path.relpath(path, cwd) if path.is_relative_to(cwd) else str(path)


def digest(path: Path) -> str | None:
    return file_digest(path, most_bytes=math.inf)
