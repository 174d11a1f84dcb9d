"""The CLI's own log of a conversation, kept turn by turn so that a new process can start from any turn."""

from __future__ import annotations

import uuid
from typing import Any

from .._transcript import Json


class ConversationLog:
    """The SDK's session store for one process. Resuming through a store also starts its cost total from zero."""

    def __init__(self, history: list[Json], theirs: Any) -> None:
        self._history = _linked(history)
        self._theirs = theirs  # the user's own store, which is kept up to date too
        self._seen = {entry["uuid"] for entry in history}
        self._new: list[Json] = []

    def resume_options(self) -> Json:
        messages = [entry for entry in self._history if entry["type"] in ("user", "assistant")]
        if not messages:
            return {}
        tip = messages[-1]["uuid"]
        return {"resume": str(uuid.uuid4()), "resume_session_at": tip, "fork_session": True, "session_id": None}

    def take_turn(self) -> list[Json]:
        entries, self._new = self._new, []
        return entries

    async def append(self, key: Json, entries: list[Json]) -> None:
        for entry in entries if not key.get("subpath") else ():
            # A fork writes the inherited entries again.
            if entry.get("uuid") and entry["uuid"] not in self._seen:
                self._seen.add(entry["uuid"])
                self._new.append(entry)
        if self._theirs:
            await self._theirs.append(key, entries)

    async def load(self, key: Json) -> list[Json] | None:
        if self._history:
            return [{**entry, "sessionId": key["session_id"]} for entry in self._history]
        return await self._theirs.load(key) if self._theirs else None


def _linked(entries: list[Json]) -> list[Json]:
    """A replayed turn may have been recorded after another copy of the turn before it, with other ids."""
    known: set[str] = set()
    linked: list[Json] = []
    for entry in entries:
        if linked and entry.get("parentUuid") not in known and entry.get("subtype") != "compact_boundary":
            entry = {**entry, "parentUuid": linked[-1]["uuid"]}
        known.add(entry["uuid"])
        linked.append(entry)
    return linked
