"""Finding the record of a turn, and writing one when the turn is done."""

from __future__ import annotations

import os
import platform
import sys
import time
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from .._errors import Failure
from .._settings import Settings
from .._transcript import Block, Call, Json, Notice, Transcript, walk_calls
from .._variables.context import words_in
from . import local_log, turn_files
from .dependencies import Dependencies, holds_secret, names_in_code, source_of
from .folder import SCRIPTED, file_digest
from .format import Record, StoredFile, portable, stored


def plotter() -> str:
    """Figures can be compared only if this is the same."""
    version = getattr(sys.modules.get("matplotlib"), "__version__", "")
    return f"{sys.platform} {platform.machine()} {version}"


class Recording:
    def __init__(
        self, key: str, dependencies: Dependencies, settings: Settings, transcript: Transcript, *, first: bool
    ) -> None:
        self.key, self._dependencies, self._settings, self._transcript = key, dependencies, settings, transcript
        self._source = source_of(settings.environ)
        self._files: dict[str, StoredFile] = {}
        self._began = time.time()
        self._first_block = 0
        reasons = [
            f"The input {name} cannot be hashed cheaply" for name, held in dependencies.inputs.items() if not held
        ]
        if first and "resume" in settings.sdk:
            reasons.append("It resumes a session that records do not hold")
        self._unrecordable = f"{reasons[0]}, so this turn has no record." if reasons else ""

    def find(self) -> turn_files.TurnFile | None:
        """The record to replay, if the cache mode wants one. A miss that could surprise is labelled."""
        mode, cell = self._settings.cache, self._dependencies.cell
        if self._unrecordable:
            return self.miss(self._unrecordable)
        if mode == "refresh" or (mode in ("auto", "update") and cell and cell.repeated):
            return None
        candidates, problems = turn_files.find(
            self._settings.cache_dir, self.key, self._source, any_source=mode == "only"
        )
        changes = [self._changed_variable(found.record) for found in candidates]
        if None in changes:
            return candidates[changes.index(None)]
        if problems:
            return self.miss(problems[0], warning=True)
        if changes:
            return self.miss(f"The variable {changes[0]} is not what it was when this turn was recorded.")
        return self.miss("This turn has no record, or something in it changed.") if mode == "only" else None

    def note_resized(self, record: Record) -> None:
        """A frame's length is no part of a turn, but the model was told it."""
        for name, then in record.sizes.items():
            if (now := self._dependencies.sizes.get(name, then)) != then:
                self._transcript.add(Notice(f"{name} had {then} when this was recorded, and has {now} now.", True))

    def miss(self, reason: str, *, warning: bool = False) -> turn_files.TurnFile | None:
        if self._settings.cache == "only":
            raise Failure("replay", f'{reason} The cache mode is "only"; to ask the model, use --cache auto.')
        self._transcript.add(Notice(f"{reason} Asking the model.", warning))
        return None

    def begin(self) -> None:
        """The model is about to be asked. What the transcript has so far is about this attempt, not of the turn."""
        self._first_block = len(self._transcript.blocks)

    def note_read(self, call: Call) -> None:
        if self._settings.tool(call.name).on_replay == "compare its file" and (name := self._path_of(call)):
            path, generated = self._settings.cwd / name, False
            with suppress(OSError, ValueError):
                generated = path.stat().st_mtime >= self._began
            self._files[call.id] = StoredFile(path=name, digests=[file_digest(path)], generated=generated)

    def _path_of(self, call: Call) -> str | None:
        """From the working folder where it can be, so that the folder can move."""
        if (given := self._settings.tool(call.name).file(call.input)) is None:
            return None
        path = Path(os.path.normpath(self._settings.cwd / os.path.expanduser(given)))
        return (path.relative_to(self._settings.cwd) if path.is_relative_to(self._settings.cwd) else path).as_posix()

    def _may_have_changed(self, call: Call, file: StoredFile) -> bool:
        reach = self._settings.tool(call.name).may_change
        in_reach = reach == "anything" or (reach == "its file" and self._path_of(call) == file.path)
        return in_reach and call.status in ("done", "failed")

    def save(self, digest: str, entries: list[Json], structured: Any, *, saw_secrets: bool) -> None:
        if self._unrecordable:
            return
        blocks = self._transcript.blocks[self._first_block :]
        calls = list(walk_calls(blocks))
        for at, call in enumerate(calls):
            if call.status == "failed":
                self.note_read(call)
            file = self._files.get(call.id)
            if file and any(self._may_have_changed(later, file) for later in calls[at + 1 :]):
                file.digests.append(file_digest(self._settings.cwd / file.path))
        try:
            record = self._record(digest, entries, blocks, structured)
            if saw_secrets or holds_secret(turn_files.encode(record), self._settings.environ):
                return self._transcript.add(Notice("This turn was not recorded, because it may hold a credential."))
            found = turn_files.save(self._settings.cache_dir, record, self._source)
        except (OSError, ValueError) as error:
            reason = error.strerror if isinstance(error, OSError) else type(error).__name__
            return self._transcript.add(Notice(f"This turn could not be recorded ({reason}).", warning=True))
        local_log.keep(found, self._settings.cwd, entries, self._settings.environ)
        if self._transcript.code:
            found.trust()

    def _record(self, digest: str, entries: list[Json], blocks: list[Block], structured: Any) -> Record:
        summary, prompt = self._transcript.summary, self._transcript.prompt
        read, made = names_in_code(call.code for call in walk_calls(blocks) if call.code is not None)
        named = read | (words_in(prompt) - made - {self._dependencies.out})
        return Record(
            format=2,
            key=self.key,
            digest=digest,
            recorded_at=datetime.now(timezone.utc),
            scripted=self._source == SCRIPTED,
            prompt=prompt,
            model=summary.model,
            cost_usd=summary.cost_usd,
            usage=summary.usage,
            files=self._files,
            variables={name: known for name, known in self._dependencies.variables.items() if name in named},
            sizes={name: size for name, size in self._dependencies.sizes.items() if name in named},
            made=sorted(made),
            plotter=plotter(),
            blocks=[*map(stored, blocks)],
            structured=structured,
            entries=portable(entries),
        )

    def _changed_variable(self, record: Record) -> str | None:
        now, in_prompt = (
            self._dependencies.variables,
            words_in(record.prompt) - set(record.made) - {self._dependencies.out},
        )
        for name, then in record.variables.items():
            # If only the code named it, running that code shows whether its absence matters.
            if now.get(name, None if name in in_prompt else then) != then:
                return name
        new, cell = (in_prompt & now.keys()) - record.variables.keys(), self._dependencies.cell
        if cell and cell.lead_up is not None:
            new &= words_in(cell.lead_up)  # in a second Run All, the others are left over from later cells
        return min(new, default=None)
