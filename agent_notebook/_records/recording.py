"""Finding the record of a turn, and writing one when the turn is done."""

from __future__ import annotations

import os
import platform
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, Protocol

from .._core.errors import Failure
from .._core.transcript import Block, Call, Json, Notice, Transcript, walk_calls
from .._requests.settings import Settings
from .._values.file_digest import file_digest
from .._values.variables.context import words_in
from . import local_log, older, turn_files
from .dependencies import Dependencies, holds_secret, is_tuned_alike, names_in_code, source_of, tuning_of
from .folder import SCRIPTED, mark_used
from .format import Record, StoredFile, StoredSearch, portable, stored
from .last_asked import LastAsked
from .searches import covers, folder_searched, search_digest

_CREATED = "created "  # begins the key of such a file, where other files have the id of a call


class EditedFile(Protocol):
    """The hashes of a file around a call."""

    path: Path
    before: str | None
    after: str | None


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
        self.edits: Mapping[str, EditedFile] = {}  # by the id of the call
        self.created: set[Path] = set()  # the files that the turn's code made afresh
        self.created_in_record: set[Path] = set()
        self._searches: dict[str, StoredSearch] = {}
        self._began = time.time()
        self._first_block = 0
        self._forgone = ""
        self._former_keys: list[str] = []
        self._last_asked: LastAsked | None = None
        reasons = [
            f"The input {name} cannot be hashed cheaply" for name, held in dependencies.inputs.items() if not held
        ]
        if first and "resume" in settings.sdk:
            reasons.append("It resumes a session that records do not hold")
        self._unrecordable = f"{reasons[0]}, so this turn has no record." if reasons else ""

    @property
    def dependencies(self) -> Dependencies:
        return self._dependencies

    def also_look_under(self, key_for: older.KeyFor) -> None:
        """Finds a record under the key that an earlier release gave this turn, too. Nothing is saved under it."""
        self._former_keys = older.former_keys(self._dependencies, key_for)

    def explain_misses_by(self, parts: Json, earlier_turns: str | None) -> None:
        """`parts` are those of the key that come from the settings."""
        given = {f"the input {name}": held for name, held in self._dependencies.inputs.items()}
        rest = {"the error of the cell before": self._dependencies.error, "the turns before it": earlier_turns}
        folder, prompt = self._settings.cache_dir, self._transcript.prompt
        self._last_asked = LastAsked(folder, prompt, self._source, parts | given | rest)

    def find(self) -> turn_files.TurnFile | None:
        """The record to replay, if the cache mode wants one. A miss that could surprise is labelled."""
        mode, cell = self._settings.cache, self._dependencies.cell
        if self._unrecordable:
            return self.miss(self._unrecordable)
        if mode == "refresh" or (mode in ("auto", "update") and cell and cell.repeated):
            return None
        folder, any_source = self._settings.cache_dir, mode == "only"
        candidates, problems = turn_files.find(folder, self.key, self._source, any_source=any_source)
        for key in self._former_keys:
            if not (candidates or problems):
                candidates, problems = turn_files.find(folder, key, self._source, any_source=any_source)
                candidates = [it for it in candidates if older.used_its_files(it.record, self._dependencies)]
        for candidate in candidates:
            self.note_created(candidate.record)
        tuning = tuning_of(self._settings)
        alike = [it for it in candidates if is_tuned_alike(it.record.tuning, tuning, any_source=any_source)]
        if candidates and not alike:
            names = {name for name, _ in (candidates[0].record.tuning or {}).items() ^ tuning.items()}
            return self.miss(f"Changed since this prompt was recorded: {', '.join(sorted(names))}.")
        candidates = alike
        changes = [self._changed_variable(found.record) for found in candidates]
        if None in changes:
            if self._last_asked and mode != "only":
                self._last_asked.note()
            found = candidates[changes.index(None)]
            mark_used(found.path)
            return found
        if problems:
            return self.miss(problems[0], warning=True)
        if changes:
            return self.miss(f"The variable {changes[0]} is not what it was when this turn was recorded.")
        if self._last_asked and (changed := self._last_asked.what_changed()):
            return self.miss(changed)
        return self.miss("This turn has no record, or something in it changed.") if mode == "only" else None

    def note_created(self, record: Record) -> None:
        """On another machine, only the record tells the turn's own files from the user's."""
        paths = [self._settings.cwd / file.path for key, file in record.files.items() if key.startswith(_CREATED)]
        self.created_in_record |= {Path(os.path.realpath(path)) for path in paths}

    def note_resized(self, record: Record) -> None:
        """A frame's length is no part of a turn, but the model was told it."""
        for name, then in record.sizes.items():
            if name not in self._leftovers() and (now := self._dependencies.sizes.get(name, then)) != then:
                self._transcript.add(Notice(f"{name} had {then} when this was recorded, and has {now} now.", True))

    def miss(self, reason: str, *, warning: bool = False) -> turn_files.TurnFile | None:
        if self._settings.cache == "only":
            raise Failure("replay", f'{reason} The cache mode is "only"; to ask the model, use --cache auto.')
        self._transcript.add(Notice(f"{reason} Asking the model.", warning))
        return None

    def forgo(self, reason: str) -> None:
        self._forgone = reason

    def begin(self) -> None:
        """The model is about to be asked. What the transcript has so far is about this attempt, not of the turn."""
        self._first_block = len(self._transcript.blocks)

    def note_read(self, call: Call) -> None:
        if self._settings.tool(call.name).on_replay == "compare its file" and (name := self._path_of(call)):
            path, generated = self._settings.cwd / name, False
            with suppress(OSError, ValueError):
                generated = path.stat().st_mtime >= self._began
            self._files[call.id] = StoredFile(path=name, digests=[file_digest(path)], generated=generated)
        elif self._settings.tool(call.name).on_replay == "search again":
            folder = self._from_cwd(folder_searched(call.name, call.input))
            if digest := search_digest(call.name, call.input, self._settings.cwd / folder, self._settings):
                self._searches[call.id] = StoredSearch(path=folder, digests=[digest], whole=True)

    def _finish_search(self, call: Call, search: StoredSearch, later_calls: list[Call]) -> None:
        search.whole = covers(call.name, call.input, call.result or "", self._settings)
        if any(self._settings.tool(later.name).may_change != "nothing" for later in later_calls):
            at_end = search_digest(call.name, call.input, self._settings.cwd / search.path, self._settings)
            search.digests += [at_end] if at_end else []

    def _path_of(self, call: Call) -> str | None:
        given = self._settings.tool(call.name).file(call.input)
        return None if given is None else self._from_cwd(given)

    def _from_cwd(self, given: str) -> str:
        """From the working folder where it can be, so that the folder can move."""
        path = Path(os.path.normpath(self._settings.cwd / os.path.expanduser(given)))
        return (path.relative_to(self._settings.cwd) if path.is_relative_to(self._settings.cwd) else path).as_posix()

    def _may_have_changed(self, call: Call, file: StoredFile) -> bool:
        reach = self._settings.tool(call.name).may_change
        in_reach = reach == "anything" or (reach == "its file" and self._path_of(call) == file.path)
        return in_reach and call.status in ("done", "failed")

    def save(
        self, digest: str, entries: list[Json], structured: Any, *, saw_secrets: bool, handed_over: str | None
    ) -> None:
        if self._unrecordable:
            return
        if self._transcript.summary.stale:  # or it would replay as fresh, once the stale record fits again
            self.forgo("it rests on a stale record")
        if self._forgone:
            return self._transcript.add(Notice(f"This turn was not recorded, because {self._forgone}."))
        blocks = self._transcript.blocks[self._first_block :]
        calls = list(walk_calls(blocks))
        for at, call in enumerate(calls):
            if (edit := self.edits.get(call.id)) and (name := self._path_of(call)):
                self._files[call.id] = StoredFile(path=name, digests=[edit.before, edit.after], generated=True)
            if call.status == "failed":
                self.note_read(call)
            file = self._files.get(call.id)
            if file and any(self._may_have_changed(later, file) for later in calls[at + 1 :]):
                file.digests.append(file_digest(self._settings.cwd / file.path))
            if search := self._searches.get(call.id):
                self._finish_search(call, search, calls[at + 1 :])
        real_cwd = os.path.realpath(self._settings.cwd)
        for path in sorted(path for path in self.created if path.is_relative_to(real_cwd)):
            name = path.relative_to(real_cwd).as_posix()
            self._files[_CREATED + name] = StoredFile(path=name, digests=[], generated=True)
        try:
            record = self._record(digest, entries, blocks, structured)
            record.handed_over = handed_over
            encoded = turn_files.encode(record)
            if saw_secrets or holds_secret(encoded, self._settings.environ):
                return self._transcript.add(Notice("This turn was not recorded, because it may hold a credential."))
            found = turn_files.save(self._settings.cache_dir, record, encoded, self._source)
        except (OSError, ValueError) as error:
            reason = error.strerror if isinstance(error, OSError) else type(error).__name__
            return self._transcript.add(Notice(f"This turn could not be recorded ({reason}).", warning=True))
        if self._last_asked:
            self._last_asked.note()
        local_log.keep(found, self._settings.cwd, entries, self._settings.environ)
        if self._transcript.code:
            found.trust()

    def _record(self, digest: str, entries: list[Json], blocks: list[Block], structured: Any) -> Record:
        summary, prompt = self._transcript.summary, self._transcript.prompt
        read, made = names_in_code(call.code for call in walk_calls(blocks) if call.code is not None)
        named = read | (words_in(prompt) - made - {self._dependencies.out})
        cell = self._dependencies.cell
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
            searches=self._searches,
            optional=sorted((named - read) & cell.maybe_left_over) if cell else [],
            sizes={name: size for name, size in self._dependencies.sizes.items() if name in named},
            made=sorted(made),
            plotter=plotter(),
            prints_to_fit=True,
            compares_spawned=True,
            tuning=tuning_of(self._settings),
            blocks=[*map(stored, blocks)],
            structured=structured,
            entries=portable(entries),
        )

    def _leftovers(self) -> frozenset[str]:
        """The variables that a fresh kernel would not have at this cell."""
        cell = self._dependencies.cell
        if cell is None:
            return frozenset()
        if cell.lead_up is None:
            return cell.left_by_agents
        return cell.maybe_left_over - words_in(cell.lead_up)

    def _changed_variable(self, record: Record) -> str | None:
        now, leftovers = self._dependencies.variables, self._leftovers()
        in_prompt = words_in(record.prompt) - set(record.made) - {self._dependencies.out}
        for name, then in record.variables.items():
            # If only the code named it, running that code shows whether its absence matters.
            may_be_missing = name not in in_prompt or name in record.optional
            missing = name not in now or name in leftovers
            if now.get(name) != then and not (missing and may_be_missing):
                return name
        new, cell = (in_prompt & now.keys()) - record.variables.keys() - leftovers, self._dependencies.cell
        if cell and cell.lead_up is not None:
            new &= words_in(cell.lead_up)  # in a second Run All, the others are left over from later cells
        return min(new, default=None)
