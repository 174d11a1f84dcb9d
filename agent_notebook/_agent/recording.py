"""Finding the record of a turn, and writing one when the turn is done."""

from __future__ import annotations

import os
import platform
import sys
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from .._errors import Failure
from .._history import records
from .._history.conversation import Turn
from .._history.folder import SCRIPTED, file_digest
from .._history.format import Record, portable, stored
from .._kernel.context import words_in
from .._transcript import Block, Call, Notice, Transcript, walk_calls
from . import policy
from .basis import Basis, names_in_code, secret_pattern, source_of
from .settings import Settings

# For each key that this kernel has seen: the cell that ran just before it.
_came_after: dict[str, str] = {}


def plotter() -> str:
    """Figures can be compared only if this is the same."""
    version = getattr(sys.modules.get("matplotlib"), "__version__", "")
    return f"{sys.platform} {platform.machine()} {version}"


class Recording:
    def __init__(self, key: str, basis: Basis, settings: Settings, transcript: Transcript) -> None:
        self.key, self._basis, self._settings, self._transcript = key, basis, settings, transcript
        self._source = source_of(settings.environ)
        self._files: dict[str, str | None] = {}
        self._unhashable = [name for name, digest in basis.inputs.items() if digest is None]

    def find(self) -> records.Found | None:
        """The record to replay, if the cache mode wants one. A miss that could surprise is labelled."""
        mode, cell = self._settings.cache, self._basis.cell
        same_place = cell is not None and _came_after.get(self.key) == cell.previous_source
        if cell and not cell.repeated:
            _came_after[self.key] = cell.previous_source
        if self._unhashable:
            return self.miss(f"The input {self._unhashable[0]} cannot be hashed cheaply, so this turn has no record.")
        if mode == "refresh" or (mode == "auto" and cell and cell.repeated):
            return None
        try:
            found = records.find(self._settings.cache_dir, self.key, self._source, any_source=mode == "only")
        except records.Damaged as damage:
            return self.miss(str(damage), warning=True)
        if found is None:
            return self.miss("This turn has no record, or something in it changed.") if mode == "only" else None
        if changed := self._changed_variable(found.record, same_place=same_place):
            return self.miss(f"The variable {changed} is not what it was when this turn was recorded.")
        return found

    def miss(self, reason: str, *, warning: bool = False) -> records.Found | None:
        if self._settings.cache == "only":
            raise Failure("replay", f'{reason} The cache mode is "only"; to ask the model, use --cache auto.')
        self._transcript.add(Notice(f"{reason} Asking the model.", warning))
        return None

    def note_call(self, call: Call) -> None:
        """Hash a file as it was read, and again if the agent itself then changes it."""
        if not isinstance(given := call.input.get("file_path"), str):
            return
        path = Path(os.path.normpath(self._settings.cwd / os.path.expanduser(given)))
        name = (path.relative_to(self._settings.cwd) if path.is_relative_to(self._settings.cwd) else path).as_posix()
        if (call.name == "Read" and name not in self._files) or (call.name != "Read" and name in self._files):
            try:
                self._files[name] = file_digest(path)
            except OverflowError:
                self._files[name] = "too large"

    def save(self, turn: Turn, blocks: list[Block], structured: Any) -> None:
        if self._unhashable:
            return
        calls = list(walk_calls(blocks))
        for call in calls:
            if call.name == "Read" and call.status == "failed":
                self.note_call(call)
        try:
            record = self._record(turn, blocks, structured)
            if policy.saw_secrets(calls, self._settings) or secret_pattern(self._settings.environ).search(
                records.encode(record)
            ):
                return self._transcript.add(Notice("This turn was not recorded, because it may hold a credential."))
            found = records.save(self._settings.cache_dir, record, self._source)
        except (OSError, ValueError) as error:
            reason = error.strerror if isinstance(error, OSError) else type(error).__name__
            return self._transcript.add(Notice(f"This turn could not be recorded ({reason}).", warning=True))
        if self._transcript.code:
            found.trust()

    def _record(self, turn: Turn, blocks: list[Block], structured: Any) -> Record:
        summary, prompt = self._transcript.summary, self._transcript.prompt
        read, made = names_in_code(c.input["code"] for c in walk_calls(blocks) if c.name == "python" and c.ran)
        named = read | (words_in(prompt) - made - {self._basis.out})
        return Record(
            format=1,
            key=self.key,
            digest=turn.digest,
            recorded_at=datetime.now(timezone.utc).replace(microsecond=0),
            scripted=self._source == SCRIPTED,
            prompt=prompt,
            model=summary.model,
            cost_usd=summary.cost_usd,
            usage=summary.usage,
            files=self._files,
            variables={name: known for name, known in self._basis.variables.items() if name in named},
            made=sorted(made),
            plotter=plotter(),
            blocks=[*map(stored, blocks)],
            structured=structured,
            entries=portable(turn.entries),
        )

    def _changed_variable(self, record: Record, *, same_place: bool) -> str | None:
        now, in_prompt = self._basis.variables, words_in(record.prompt) - set(record.made) - {self._basis.out}
        for name, then in record.variables.items():
            # If only the code named it, running that code shows whether its absence matters.
            if now.get(name, None if name in in_prompt else then) != then:
                return name
        # In a second Run All, a name that is new comes from a later cell, and means nothing to this one.
        new = set() if same_place else (in_prompt & now.keys()) - record.variables.keys()
        return min(new, default=None)
