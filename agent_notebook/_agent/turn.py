"""One turn of a conversation, from its place in the history to its validated answer. Runs on the worker's loop."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass, field
from typing import Any

from .._engine.contract import Exchange
from .._engine.endpoint import is_scripted
from .._errors import Failure
from .._history.conversation import Conversation, Turn
from .._kernel.context import message_content
from .._limits import plural
from .._transcript import Call, Context, Data, Notice, Text
from .process import Process
from .run import Run
from .settings import Settings
from .toolbox import Toolbox


@dataclass
class Shared:
    """What the turns of one agent have in common."""

    conversation: Conversation = field(default_factory=Conversation)
    process: Process = field(default_factory=Process)
    one_at_a_time: asyncio.Lock = field(default_factory=asyncio.Lock)
    always_allowed: set[str] = field(default_factory=set)


@dataclass
class TurnTaker:
    run: Run
    shared: Shared
    settings: Settings
    context: Context | None
    replaces: Turn | None = None

    async def take(self) -> None:
        activity, transcript = self.run._activity, self.run._transcript
        if self.shared.one_at_a_time.locked():
            transcript.set_activity("Waiting for the run before")
        async with self.shared.one_at_a_time:
            earlier = self._take_place()
            summary = {"turn": len(earlier) + 1, "scripted": is_scripted(self.settings.environ), "activity": "Starting"}
            transcript.update(transcript.summary, **summary)
            toolbox = Toolbox(activity, transcript, self.settings, self.shared.always_allowed, activity.halt)
            activity.on_halt = toolbox.cancel
            try:
                await self._ask(earlier, toolbox)
            finally:
                await toolbox.close()

    def _take_place(self) -> list[Turn]:
        conversation, turn = self.shared.conversation, self.run._turn
        old = self.replaces or (conversation.earlier_attempt(turn) if self.settings.rewind else None)
        if old and (dropped := conversation.rewind(old)):
            turn.fresh |= old is self.replaces and old.fresh
            if count := sum(bool(gone.entries) for gone in dropped):
                later = count - bool(old.entries)
                which = f"its earlier attempt and {later} later" if later and old.entries else ""
                which = which or ("later ones" if later else "its earlier attempt")
                self.run._transcript.add(Notice(f"Rewound: {plural(count, 'turn')} set aside ({which})."))
        conversation.add(turn)
        return conversation.remembered()

    async def _ask(self, earlier: list[Turn], toolbox: Toolbox) -> None:
        transcript, schema, process = self.run._transcript, self.run._schema, self.shared.process
        if self.context:
            transcript.add(self.context)
        session = await process.ready(self.settings.setup(schema.request if schema else None), earlier)
        content = message_content(transcript.prompt, self.context)
        exchange = Exchange(content, transcript, toolbox, schema.column_types if schema else None)
        refused = False
        try:
            await session.ask(exchange)
        except Failure as failure:
            refused = failure.cause == "refusal"
            raise
        finally:
            # A prompt that got nowhere is forgotten. The CLI would join it to the next one.
            answered = transcript.data or any(isinstance(block, Text | Call) for block in transcript.blocks)
            self.run._turn.entries = exchange.entries if answered and not refused else []
            if exchange.sent:
                process.knows = [*earlier, self.run._turn]
        await self._keep_answer(exchange.structured, exchange.raw_structured)

    async def _keep_answer(self, structured: Any, raw_json: str = "") -> None:
        if schema := self.run._schema:
            self.run._structured, plain = await asyncio.to_thread(schema.read, structured, raw_json)
            self.run._transcript.add(Data(schema.column_types, valid=True, value=plain))
