"""How each prompt was last recorded, so that a turn that must be asked again can say what changed. Only a hint."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path

from .._core.transcript import Json
from .folder import PROMPTS, digest_of, prepare, write_atomically


class LastAsked:
    """`parts` are what the turn's key is made of, each under the words that name it. Only their hashes are stored."""

    def __init__(self, folder: Path, prompt: str, source: str, parts: Json) -> None:
        self._folder, self._name = folder, f"{digest_of(prompt)}.{source}.json"
        self._parts = {name: digest_of(part)[:12] for name, part in parts.items() if part}

    def what_changed(self) -> str:
        """Empty for a prompt that is new."""
        then = self._read()
        if then is None:
            return ""
        names = [name for name in self._parts | then if self._parts.get(name) != then.get(name)]
        return f"Changed since this prompt was recorded: {', '.join(names)}." if names else ""

    def note(self) -> None:
        if self._read() != self._parts:
            with suppress(OSError):
                write_atomically(prepare(self._folder, PROMPTS) / self._name, json.dumps(self._parts).encode())

    def _read(self) -> Json | None:
        try:
            return dict(json.loads((self._folder / PROMPTS / self._name).read_bytes()))
        except (OSError, ValueError, TypeError):
            return None
