"""The CLI's own log of a conversation, kept turn by turn so that a new process can start from any turn."""

from __future__ import annotations

import uuid
from datetime import datetime, timezone
from typing import Any

import claude_agent_sdk as sdk

from .._core import shared_loop
from .._core.transcript import Json
from .contract import Setup
from .thinking import Prefix

_BLOCK_TYPES = {
    sdk.TextBlock: "text",
    sdk.ThinkingBlock: "thinking",
    sdk.ToolUseBlock: "tool_use",
    sdk.ToolResultBlock: "tool_result",
}


class ConversationLog:
    """The SDK's session store for one process. Resuming through a store also starts its cost total from zero."""

    def __init__(self, setup: Setup, history: list[Json]) -> None:
        self._prefix = Prefix(setup)
        self._history = _linked(self._prefix.resume(history))
        if not (setup.options.get("resume") or setup.options.get("continue_conversation")):
            self._history = [*map(_without_model, self._history)]
        self._theirs: Any = setup.options.get("session_store")  # the user's own store, which is kept up to date too
        self._seen = {entry["uuid"] for entry in history}
        self._new: list[Json] = []
        self._heard: list[Json] = []  # the same turn, made from the messages that went by

    def resume_options(self) -> Json:
        messages = [entry for entry in self._history if entry["type"] in ("user", "assistant")]
        if not messages:
            return {}
        tip = messages[-1]["uuid"]
        return {"resume": str(uuid.uuid4()), "resume_session_at": tip, "fork_session": True, "session_id": None}

    def note_prompt(self, prompt_id: str, content: str | list[Json]) -> None:
        self._note(prompt_id, {"role": "user", "content": content})

    def note_message(self, message: sdk.AssistantMessage | sdk.UserMessage) -> None:
        if message.parent_tool_use_id or not message.uuid:
            return
        content = message.content if isinstance(message.content, str) else _as_json(message.content)
        if isinstance(message, sdk.UserMessage):
            self._note(message.uuid, {"role": "user", "content": content})
        elif message.model != "<synthetic>":
            about = {"id": message.message_id, "type": "message", "model": message.model, "usage": message.usage}
            self._note(message.uuid, {"role": "assistant", "content": content, **about})

    def take_turn(self) -> list[Json]:
        """The CLI hands over only what it could write to its own folder. If that lacks a reply, our copy serves."""
        logged, heard, self._new, self._heard = self._new, self._heard, [], []
        complete = all(entry["uuid"] in self._seen for entry in heard if entry["type"] == "assistant")
        self._seen.update(entry["uuid"] for entry in heard)
        if not complete:
            self._prefix.lose_track()
        return logged if complete else heard

    def _note(self, message_id: str, message: Json) -> None:
        entry = {"type": message["role"], "uuid": message_id, "message": message, "isSidechain": False}
        parent = self._heard[-1]["uuid"] if self._heard else None
        self._heard.append(entry | {"parentUuid": parent, "timestamp": datetime.now(timezone.utc).isoformat()})

    async def append(self, key: Json, entries: list[Json]) -> None:
        for entry in entries if not key.get("subpath") else ():
            # A fork writes the inherited entries again.
            if entry.get("uuid") and entry["uuid"] not in self._seen:
                self._seen.add(entry["uuid"])
                self._new.append(self._prefix.stamp(entry))
        if self._theirs:
            await shared_loop.call_users(self._theirs.append, key, entries)

    async def load(self, key: Json) -> list[Json] | None:
        if self._history:
            return [{**entry, "sessionId": key["session_id"]} for entry in self._history]
        entries: list[Json] | None = await shared_loop.call_users(self._theirs.load, key) if self._theirs else None
        return entries


def _as_json(blocks: list[Any]) -> list[Json]:
    known = (block for block in blocks if type(block) in _BLOCK_TYPES)
    fields = ({"type": _BLOCK_TYPES[type(block)], **vars(block)} for block in known)
    return [{key: value for key, value in block.items() if value is not None} for block in fields]


def _without_model(entry: Json) -> Json:
    """Given no model, the CLI goes on with that of the last reply, so one turn's choice would hold for the next."""
    message = entry.get("message", {})
    if message.get("model") in (None, "<synthetic>"):
        return entry
    return {**entry, "message": {key: value for key, value in message.items() if key != "model"}}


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
