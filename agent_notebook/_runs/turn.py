"""One turn of a conversation, from its place in the history to its validated answer. Runs on the shared loop."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from .. import _shared_loop as shared_loop
from .._engine.contract import Exchange
from .._engine.endpoint import is_scripted
from .._errors import Failure
from .._records.dependencies import Dependencies, asking_key
from .._records.folder import digest_of
from .._run import Run
from .._settings import Settings
from .._transcript import Call, Context, Data, Notice, Text, walk_calls
from .._variables.context import message_content
from .conversation import Conversation, Turn
from .process import Process
from .toolbox import Toolbox

if TYPE_CHECKING:
    from .._records.recording import Recording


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
    dependencies: Dependencies

    async def take(self) -> None:
        lifecycle, transcript = self.run._lifecycle, self.run._transcript
        if self.shared.one_at_a_time.locked():
            transcript.set_activity("Waiting for the run before")
        async with self.shared.one_at_a_time:
            earlier = self._take_place()
            transcript.set_turn(len(earlier) + 1)
            transcript.set_scripted(is_scripted(self.settings.environ))
            transcript.set_activity("Starting")
            async with Toolbox(lifecycle, self.settings, self.shared.always_allowed) as toolbox:
                await self._answer(earlier, toolbox)

    def _take_place(self) -> list[Turn]:
        conversation, turn = self.shared.conversation, self.run._turn
        if rewound := conversation.make_room(turn, rewind=self.settings.rewind):
            self.run._transcript.add(Notice(rewound))
        conversation.add(turn)
        return conversation.remembered()

    async def _answer(self, earlier: list[Turn], toolbox: Toolbox) -> None:
        transcript, turn, schema, dependencies = (
            self.run._transcript,
            self.run._turn,
            self.run._schema,
            self.dependencies,
        )
        asked = transcript.prompt, dependencies.inputs, dependencies.error, earlier[-1].digest if earlier else None
        key = asking_key(self.settings, schema.source if schema else None, *asked)
        if self.settings.cache == "off":
            await self._ask(key, earlier, toolbox)
            return
        from .._records.recording import Recording

        recording = Recording(key, dependencies, self.settings, transcript, first=not earlier)
        if await self._replay(recording, toolbox):
            return
        toolbox.after_call, own_notices = recording.note_read, len(transcript.blocks)
        structured = await self._ask(key, earlier, toolbox)
        await shared_loop.in_thread(recording.save, turn, transcript.blocks[own_notices:], structured)

    async def _replay(self, recording: Recording, toolbox: Toolbox) -> bool:
        from .replay import Replay

        found = await shared_loop.in_thread(recording.find)
        if found is None:
            return False
        try:
            answer = await self._checked(found.record.structured)
        except Failure:
            recording.miss("The recorded answer no longer fits the schema.", warning=True)
            return False
        if not await Replay(found, self.settings, self.run._lifecycle, toolbox).play():
            return False
        recording.note_resized(found.record)
        self.run._turn.entries, self.run._turn.digest = found.record.entries, found.record.digest
        self._keep(answer)
        return True

    async def _ask(self, key: str, earlier: list[Turn], toolbox: Toolbox) -> Any:
        """Ask the model, and return its structured answer as it came."""
        transcript, schema, process = self.run._transcript, self.run._schema, self.shared.process
        if self.context:
            transcript.add(self.context)
        session = await process.ready(self.settings.setup(schema.request if schema else None), earlier)
        content = message_content(transcript.prompt, self.context)
        exchange = Exchange(content, transcript, toolbox, schema.column_types if schema else None)
        done = refused = False
        try:
            await session.ask(exchange)
            done = True
        except Failure as failure:
            refused = failure.cause == "refusal"
            raise
        finally:
            # A prompt that got nowhere is forgotten. The CLI would join it to the next one.
            answered = transcript.data or any(isinstance(block, Text | Call) for block in transcript.blocks)
            self.run._turn.entries = exchange.entries if done or (answered and not refused) else []
            calls = [[call.name, call.input, call.result] for call in walk_calls(transcript.blocks)]
            self.run._turn.digest = digest_of(key, transcript.text, calls, exchange.structured)
            if exchange.sent:
                process.knows = [*earlier, self.run._turn]
        self._keep(await self._checked(exchange.structured, exchange.raw_structured))
        return exchange.structured

    async def _checked(self, structured: Any, raw_json: str = "") -> tuple[Any, Any] | None:
        schema = self.run._schema
        return await shared_loop.in_thread(schema.read, structured, raw_json) if schema else None

    def _keep(self, answer: tuple[Any, Any] | None) -> None:
        if answer and self.run._schema:
            self.run._structured, plain = answer
            self.run._transcript.add(Data(self.run._schema.column_types, valid=True, value=plain))
