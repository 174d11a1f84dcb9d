"""Which earlier thinking a new process may send back.

The service accepts a thinking block only while the tools, the system prompt and the messages before it are as they
were. Otherwise it refuses the request, and the CLI recovers in silence by dropping all thinking. So each entry that
holds thinking is stamped with a hash of what came before it, and is sent again only where that hash is the same.
"""

from __future__ import annotations

import dataclasses
import hashlib
import json
import os
from typing import Any

import claude_agent_sdk as sdk

from .._core.transcript import Json
from .contract import Setup

_STAMP = "thinkingFollows"
# Any other option is taken to change the tools or the system prompt. The environment is read from the setup.
_NOT_IN_THE_PREFIX = {"effort", "env", "max_budget_usd", "max_turns", "stderr"}


class Prefix:
    """A running hash of what one process sends: its setup, and then each entry of its log."""

    def __init__(self, setup: Setup) -> None:
        options = {name: value for name, value in setup.options.items() if name not in _NOT_IN_THE_PREFIX}
        switches = {
            name: value
            for name, value in setup.environ.items()
            if name.startswith(("ANTHROPIC_", "CLAUDE_CODE_", "ENABLE_")) and not name.endswith(("_KEY", "_TOKEN"))
        }
        start: list[Any] = [sdk.__version__, sorted(options.items()), sorted(switches.items())]
        start += [setup.schema, setup.tools, setup.append_system]
        self._hash = hashlib.sha256(json.dumps(start, default=_comparable, skipkeys=True).encode())

    def resume(self, history: list[Json]) -> list[Json]:
        """`history` without the thinking that would be refused."""
        kept = []
        for entry in history:
            if _holds_thinking(entry) and entry.get(_STAMP) != self._hash.hexdigest():
                content = [block for block in entry["message"]["content"] if not _is_thinking(block)]
                if not content:
                    continue
                entry = {**entry, "message": {**entry["message"], "content": content}}
            self._add(entry)
            kept.append(entry)
        return kept

    def stamp(self, entry: Json) -> Json:
        """Take in the next entry that the CLI logged."""
        stamped = {**entry, _STAMP: self._hash.hexdigest()} if _holds_thinking(entry) else entry
        self._add(entry)
        return stamped

    def lose_track(self) -> None:
        """The process knows something that is in no log, so no other can repeat its prefix."""
        self._hash.update(os.urandom(16))

    def _add(self, entry: Json) -> None:
        self._hash.update(f"{entry['uuid']} {_holds_thinking(entry)}\n".encode())


def _holds_thinking(entry: Json) -> bool:
    content = entry.get("message", {}).get("content")
    return isinstance(content, list) and any(map(_is_thinking, content))


def _is_thinking(block: Any) -> bool:
    return isinstance(block, dict) and block.get("type") in ("thinking", "redacted_thinking")


def _comparable(value: Any) -> Any:
    """The same in every kernel, which a `repr` with an address is not."""
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return os.fspath(value) if isinstance(value, os.PathLike) else type(value).__name__
