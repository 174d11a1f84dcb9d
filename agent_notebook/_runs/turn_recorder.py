"""A turn's part of the request path that replays its record, or writes one."""

from __future__ import annotations

from dataclasses import dataclass

from .. import _shared_loop as shared_loop
from .._errors import Failure
from .._records import local_log
from .._records.recording import Recording
from .conversation import Conversation, Turn
from .execute import validated
from .lifecycle import Lifecycle
from .replay import Replay
from .request import Outcome, Reply, Request
from .toolbox import Toolbox


@dataclass(frozen=True)
class TurnRecorder:
    recording: Recording
    request: Request
    lifecycle: Lifecycle[Outcome]
    toolbox: Toolbox
    conversation: Conversation
    turn: Turn

    async def replay(self) -> Outcome | None:
        outcome = await self._replayed()
        if outcome is None:
            self.recording.begin()
            self.toolbox.prints_to_fit = self.toolbox.compares_spawned = True
            self.toolbox.after_call = self.recording.note_read
        return outcome

    def save(self, reply: Reply) -> None:
        self.recording.save(self.turn.digest, self.turn.entries, reply.structured, saw_secrets=reply.saw_secrets)

    async def _replayed(self) -> Outcome | None:
        found = await shared_loop.in_thread(self.recording.find)
        if found is None:
            return None
        reply, schema = Reply(found.record.answer, found.record.structured), self.request.schema
        outcome, transcript = None, self.lifecycle.transcript
        try:
            variable = schema.variable_in(reply.structured) if schema else None
            if variable is None:
                outcome = await validated(self.request, reply, transcript)
        except Failure:
            self.recording.miss("The recorded answer no longer fits the schema.", warning=True)
            return None
        replay = Replay(found, self.request.settings, self.lifecycle, self.toolbox)

        async def fault_in_variable() -> str:
            nonlocal outcome
            try:
                outcome = await validated(self.request, reply, transcript, ran_as_shown=not replay.kept)
            except Failure as failure:
                reason = failure.message.removesuffix(" Adjust the prompt or the schema.")
                return f"Recorded Python no longer makes its answer. {reason}"
            return ""

        self.toolbox.prints_to_fit = found.record.prints_to_fit
        self.toolbox.compares_spawned = found.record.compares_spawned
        if not await replay.play(None if variable is None else fault_in_variable):
            if replay.unrestored:
                self.recording.forgo(f"it began with a replay's changes to {replay.unrestored}")
            return None
        if replay.kept:
            self.conversation.mark_stale(self.turn)
        self.recording.note_resized(found.record)
        entries = await shared_loop.in_thread(local_log.entries_of, found, self.request.settings.cwd)
        self.conversation.settle(self.turn, entries, found.record.digest)
        return outcome
