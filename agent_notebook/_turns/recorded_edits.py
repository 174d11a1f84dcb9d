"""A record's `Write` and `Edit` calls: which of them the files already hold, and making the rest."""

from __future__ import annotations

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from .._core.tools.catalog import tool_named
from .._records.format import Record, StoredBlock, StoredCall
from .._records.older import UNKNOWN, edit_digests, edited_path, inferred_digests
from .._records.past_changes import Edit, known_edits
from .._requests.settings import Settings
from .undo.files import FileCopies, FileStep, digest, name_of


class RecordedEdits:
    """It reads files, so it is not for the shared loop."""

    def __init__(self, record: Record, settings: Settings, copies: FileCopies) -> None:
        self._record, self._cwd = record, settings.cwd
        self._calls: dict[Path, list[StoredCall]] = {}
        self._paths: dict[str, Path] = {}
        for call in _edits_in(record.blocks):
            self._paths[call.id] = self._real(edited_path(record, call))
            self._calls.setdefault(self._paths[call.id], []).append(call)
        self._known = known_edits() if self._calls else []
        self._in_place: dict[Path, str | None] = {}
        self._made: set[Path] = set()
        self.found = [step for path in self._calls if (step := self._find(path, copies))]

    def __contains__(self, call: StoredCall) -> bool:
        return call.id in self._paths

    def path_of(self, call: StoredCall) -> Path:
        return self._paths[call.id]

    def holds_result(self, given: str) -> bool:
        path = self._real(given)
        return path in self._in_place and self._in_place[path] == digest(path)

    def is_in_place(self, call: StoredCall) -> bool:
        path = self.path_of(call)
        return self.holds_result(str(path)) or digest(path) == self._digests(call)[1]

    def was_made_here(self, call: StoredCall) -> bool:
        """Whether this very change to this very file was allowed on this machine before."""
        return Edit(str(self.path_of(call)), *self._digests(call)[:2]) in self._known

    def result_of(self, call: StoredCall) -> bytes | None:
        """What the call would leave in its file; None unless the file is as the call found it then."""
        path, (before, after, *_) = self.path_of(call), self._digests(call)
        now = digest(path)
        if before == UNKNOWN:
            fits = now is None or path in self._made or now in [reads[0] for reads in self._reads(path)]
        else:
            fits = now == before or (now is None and call.name == "Write")
        with suppress(OSError, UnicodeError):
            if fits and (content := _applied(call, path.read_bytes() if now else b"")) is not None:
                forms = [content, content.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")]
                return next((form for form in forms if after in (UNKNOWN, _sha(form))), None)
        return None

    def write(self, call: StoredCall, content: bytes) -> None:
        self._made.add(path := self.path_of(call))
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("r+b" if path.exists() else "xb") as file:  # not emptied first, in case the disk is full
            file.write(content)
            file.truncate()

    def _find(self, path: Path, copies: FileCopies) -> FileStep | None:
        """The turn's change to `path`, if the file holds it, also beneath the edits of later turns."""
        calls, now = self._calls[path], digest(path)
        before, (_, after, *at_end) = self._digests(calls[0])[0], self._digests(calls[-1])
        if after == UNKNOWN:
            before, after = inferred_digests(calls[-1], self._reads(path))
        results = {after, *at_end}
        for edit in self._known:
            if edit.path == str(path) and edit.before in results:
                results.add(edit.after)
        if now is None or now == before or now not in results:
            return None
        self._in_place[path] = now
        step = FileStep.found(path, name_of(path, self._real(".")), before, after, copies)
        with suppress(OSError):
            old = path.read_bytes()
            for call in reversed(calls):  # an edit run backwards gives undo its copy, if the hash agrees
                if call.input.get("new_string"):
                    old = old.replace(_bytes_of(call, "new_string", old), _bytes_of(call, "old_string", old))
            if _sha(old) == before:
                copies.keep(step, old)
        return step

    def _digests(self, call: StoredCall) -> list[str | None]:
        return edit_digests(self._record, call)

    def _reads(self, path: Path) -> list[list[str | None]]:
        files = [file for call, file in self._record.files.items() if call not in self._paths]
        return [file.digests for file in files if file.digests and self._real(file.path) == path]

    def _real(self, given: str) -> Path:
        return Path(os.path.realpath(self._cwd / os.path.expanduser(given)))


def _edits_in(blocks: list[StoredBlock]) -> list[StoredCall]:
    edits = []
    for call in blocks:
        if isinstance(call, StoredCall):
            edits += [call] if tool_named(call.name).file_is_copied and call.status == "done" else []
            edits += _edits_in(call.children)
    return edits


def _applied(call: StoredCall, content: bytes) -> bytes | None:
    if call.name == "Write":
        return str(call.input.get("content")).encode()
    old, new = _bytes_of(call, "old_string", content), _bytes_of(call, "new_string", content)
    if not old:  # it makes a new file
        return None if content else new
    if not new and not old.endswith(b"\n"):  # the CLI deletes the line's end too
        old = next((old + end for end in (b"\r\n", b"\n") if old + end in content), old)
    return content.replace(old, new, -1 if call.input.get("replace_all") else 1) if old in content else None


def _bytes_of(call: StoredCall, key: str, content: bytes) -> bytes:
    """With the line ends of `content`."""
    text = str(call.input.get(key, "")).encode(errors="replace")
    return text.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n") if b"\r\n" in content else text


def _sha(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
