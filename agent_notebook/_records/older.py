"""What it takes to replay records that earlier releases wrote, beyond a default for each newer field in `format.py`."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable
from pathlib import Path

from .._values.sent.content import Content
from .._values.variables.fingerprint import fingerprint
from .dependencies import Dependencies
from .format import Record, StoredCall

UNKNOWN = "unknown"  # in place of a hash that the record does not have
KeyFor = Callable[[dict[str, str | None]], str]  # from the hashes of a turn's inputs to its key


def former_keys(dependencies: Dependencies, key_for: KeyFor) -> list[str]:
    """A `Path` used to be sent, and hashed, as its name alone: at first every one, and then all but a PDF's."""
    names = {name: fingerprint(path) for name, path in dependencies.paths.items()}
    hashes = [
        dependencies.inputs | {name: names[name] for name in chosen} for chosen in (_newly_sent(dependencies), names)
    ]
    return list(dict.fromkeys(key_for(former) for former in hashes if former != dependencies.inputs))


def used_its_files(record: Record, dependencies: Dependencies) -> bool:
    """For a record under a former key. Unless its calls name each file, the model answered from the name alone."""
    calls = [json.dumps(block.input, ensure_ascii=False) for block in record.blocks if isinstance(block, StoredCall)]
    files = _newly_sent(dependencies).items()
    return all(any(name in call or path.name in call for call in calls) for name, path in files)


def _newly_sent(dependencies: Dependencies) -> dict[str, Path]:
    by_content = {
        name: path for name, path in dependencies.paths.items() if fingerprint(path) != dependencies.inputs[name]
    }
    return {name: path for name, path in by_content.items() if Content(name, path).kind != "PDF"}


def edited_path(record: Record, call: StoredCall) -> str:
    """The record's path is from the working folder, so that the folder can move. An early one has only the call's."""
    return record.files[call.id].path if call.id in record.files else str(call.input.get("file_path"))


def edit_digests(record: Record, call: StoredCall) -> list[str | None]:
    """The file's hashes before and after a `Write` or `Edit`. Early records have none."""
    file = record.files.get(call.id)
    return file.digests if file and len(file.digests) > 1 else [UNKNOWN, UNKNOWN]


def inferred_digests(last_edit: StoredCall, reads: list[list[str | None]]) -> tuple[str | None, str | None]:
    """For an early record: the file before and after the turn, as far as its `Read` and `Write` calls tell."""
    before = reads[0][0] if reads else UNKNOWN
    if last_edit.name == "Write":
        return before, hashlib.sha256(str(last_edit.input.get("content")).encode(errors="replace")).hexdigest()
    return before, reads[0][-1] if reads and reads[0][-1] != before else UNKNOWN
