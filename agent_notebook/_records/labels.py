"""A person's labels: a file of JSON lines that is only ever appended to. docs/reference/review.md has the format.

Every line stands alone and has its time, so lines may be merged in any order, and a damaged one costs no other.
"""

from __future__ import annotations

import json
import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from .._core.errors import AgentError, BadInput

FORMAT = 1
_OPENING = '{"labels":'
_LINE_START = re.compile(rf"\n|(?={re.escape(_OPENING)})")  # a torn line may have the next one joined to it
_NOT_DAMAGE = re.compile(r"\s*|([<=>|])\1{6}.*\s*")  # blank, or a mark that git left in a merge


class Label(BaseModel):
    labels: Literal[1] = 1  # the format
    at: AwareDatetime
    kind: Literal["random", "picked"]
    columns: tuple[str, ...]  # by which the row is known
    row: Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")]  # their values' hash
    others: tuple[str, ...] = ()  # further inputs, which tell apart rows that have that hash
    whole: Annotated[str, Field(pattern=r"^([0-9a-f]{16})?$")] = ""  # the hash with those too
    shared: bool = False  # a row that differed in `others` had the same `row`
    nth: int = 0  # among the rows that are alike in all of these
    seed: int | None = None
    sample: int | None = None
    values: dict[str, Any] = {}
    skipped: tuple[str, ...] = ()  # fields
    disagreed: tuple[str, ...] = ()  # the fields in which the model had another answer
    note: str | None = None  # None leaves an earlier note as it is

    @property
    def key(self) -> tuple[str, int]:
        return self.whole or self.row, self.nth


class LabelFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.damaged = 0  # lines
        self._seen: tuple[int, int, int] | None = (-1, -1, -1)

    def read_if_changed(self) -> list[Label] | None:
        """Oldest first. None if nobody else has written since the last call."""
        try:
            if (state := self._state()) == self._seen:
                return None
            text = self.path.read_text("utf-8-sig", errors="replace") if state else ""
        except OSError as error:
            raise BadInput(f"The labels in {self.path} cannot be read: {error.strerror}. Name another file.") from None
        lines = [line for line in _LINE_START.split(text) if not _NOT_DAMAGE.fullmatch(line)]
        labels = [label for line in lines if (label := self._parsed(line))]
        if lines and not labels and not any(_OPENING.startswith(line[: len(_OPENING)]) for line in lines):
            raise BadInput(f"{self.path} holds something other than labels. Name another file.")
        self._seen, self.damaged = state, len(lines) - len(labels)
        return sorted(labels, key=lambda label: label.at)

    def append(self, label: Label) -> None:
        """When this returns, the label is on the disk."""
        fields = {"labels": FORMAT} | label.model_dump(mode="json", exclude_defaults=True)
        line = json.dumps(fields, separators=(",", ":")).encode() + b"\n"
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            before = self._state()
            with self.path.open("a+b") as file:
                if file.tell():
                    file.seek(-1, os.SEEK_END)
                    line = line if file.read(1) == b"\n" else b"\n" + line
                file.write(line)
                file.flush()
                os.fsync(file.fileno())
            if before is None and os.name == "posix":
                _sync_folder(self.path.parent)
            after = self._state()
        except OSError as error:
            raise AgentError(
                f"The label was not saved to {self.path}: {error.strerror}. Mend that, and give it again."
            ) from None
        if before == self._seen and after and after[1] == (before[1] if before else 0) + len(line):
            self._seen = after

    def _state(self) -> tuple[int, int, int] | None:
        try:
            stat = self.path.stat()
        except FileNotFoundError:
            return None
        return stat.st_ino, stat.st_size, stat.st_mtime_ns

    def _parsed(self, line: str) -> Label | None:
        try:
            return Label.model_validate(json.loads(line))
        except ValidationError as error:
            if any(it["loc"] == ("labels",) and isinstance(it["input"], int) for it in error.errors()):
                raise BadInput(f"{self.path} has labels from a newer agent-notebook. Upgrade it.") from None
        except (ValueError, RecursionError):
            pass
        return None


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
