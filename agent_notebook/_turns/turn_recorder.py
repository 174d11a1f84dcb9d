"""A turn's part of the request path that replays its record, or writes one."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from .._claude.endpoint import is_scripted
from .._core import shared_loop
from .._core.errors import Failure
from .._core.transcript import Block
from .._records import local_log
from .._records.dependencies import asking_key
from .._records.format import Record
from .._records.pinned_records import PinnedRecords
from .._records.recording import Recording
from .._records.turn_files import TurnFile
from .._requests.execute import validated
from .._requests.lifecycle import Lifecycle
from .._requests.request import Outcome, Reply, Request
from .conversation import Conversation, Turn
from .pinned import NEW_CODE, PinnedTurn
from .replay import ChosePinning, Replay
from .rewriting import rewrite
from .toolbox import Toolbox

_OTHER_VALUES = "The recorded code hands over other values today."


@dataclass(frozen=True)
class TurnRecorder:
    recording: Recording
    request: Request
    lifecycle: Lifecycle[Outcome]
    toolbox: Toolbox
    conversation: Conversation
    turn: Turn

    @property
    def earlier(self) -> list[Turn]:
        return self.conversation.remembered(without_cells=self.turn.below)

    @property
    def pinned_records(self) -> PinnedRecords:
        request, dependencies = self.request, self.recording.dependencies
        schema = request.schema.source if request.schema else None
        rest = request.prompt, sorted(dependencies.inputs), dependencies.error, self.turn.follows
        return PinnedRecords(
            self.recording.key, asking_key(request.settings, schema, *rest), dependencies, request.settings
        )

    async def replay(self) -> Outcome | None:
        is_pinned = self.request.settings.cache == "pinned" or self._follows_pinned
        outcome = await (self._pinned_if_recorded() if is_pinned else self._replayed())
        if outcome is None:
            self.recording.begin()
            self.toolbox.prints_to_fit = self.toolbox.compares_spawned = True
            self.toolbox.after_call = self.recording.note_read
        return outcome

    def save(self, reply: Reply) -> None:
        turn, held = self.turn, self._hash_of_computed(reply.structured) if self.lifecycle.transcript.answer else None
        self.recording.save(
            turn.digest, turn.entries, reply.structured, saw_secrets=reply.saw_secrets, handed_over=held
        )
        self.pinned_records.note_key()

    def _hash_of_computed(self, structured: Any) -> str | None:
        schema, namespace = self.request.schema, self.request.settings.namespace or {}
        name = schema.variable_in(structured) if schema else None
        if name is None or name not in namespace:
            return None
        from .._values.tables.content_hash import content_hash  # pandas is slow to import

        return content_hash(namespace[name])

    async def _computed_differs(self, record: Record) -> bool:
        """Code may hand over other values and print the same, and the recorded words are about the old ones."""
        now = record.handed_over and await shared_loop.in_thread(self._hash_of_computed, record.structured)
        return bool(now) and now != record.handed_over

    @property
    def _follows_pinned(self) -> bool:
        """Whether an earlier turn has other results than those which this turn's record was written after."""
        return any(turn.transcript and turn.transcript.summary.pinned_at for turn in self.earlier)

    async def _pinned_if_recorded(self) -> Outcome | None:
        mode, cell = self.request.settings.cache, self.pinned_records.dependencies.cell
        if mode == "only":
            raise Failure("replay", "An earlier turn has new results, so this one cannot replay. Use --cache pinned.")
        found, problems = await shared_loop.in_thread(self.pinned_records.find)
        if found and (mode == "pinned" or not (mode == "refresh" or (cell and cell.repeated))):
            return await self._pinned(found, [])
        if mode == "pinned":
            reason = problems[0] if problems else "This turn has no record, or its prompt or options have changed."
            advice = "To make one, run the notebook with --cache update (or AGENT_NOTEBOOK_CACHE=update)."
            raise Failure("replay", f'{reason} The cache mode is "pinned", which writes no new code. {advice}')
        # A pinned turn keeps its record's digest, so a record made now would later replay after the old results.
        self.recording.forgo("it rests on the results of a pinned turn")
        return None

    async def _pinned(self, found: TurnFile, begun: list[Block], chosen: str = "") -> Outcome:
        request, record, transcript = self.request, found.record, self.lifecycle.transcript
        self.recording.note_created(record)
        differences = self.pinned_records.news(record)
        if self._follows_pinned:
            differences.append("An earlier turn has new results.")
        self.toolbox.prints_to_fit, self.toolbox.compares_spawned = record.prints_to_fit, record.compares_spawned
        pinned = PinnedTurn(found, request.settings, self.lifecycle, self.toolbox, differences)
        await pinned.run(begun)
        if chosen and not pinned.differences:  # a replay checks some things that a pinned turn leaves alone
            pinned.differences.append(chosen)
        reply, outcome = Reply(record.answer, record.structured), None
        is_computed = request.schema is not None and request.schema.variable_in(record.structured) is not None
        if is_computed or not pinned.differences:
            outcome = await self._checked(reply, f"The recorded answer does not fit today. {{}} {NEW_CODE}")
        if await self._computed_differs(record):
            pinned.differences.append(_OTHER_VALUES)
        if outcome and not pinned.differences:
            pinned.show_as_replay()
            entries = await shared_loop.in_thread(local_log.entries_of, found, request.settings.cwd)
        else:
            pinned.explain()
            transcript.mark_pinned(record.recorded_at.isoformat(), len(pinned.not_repeated))
            history = [entry for turn in self.earlier for entry in turn.entries]
            asked = replace(request, schema=None) if is_computed else request
            reply, entries = await rewrite(asked, pinned, history, transcript)
            outcome = outcome or await self._checked(reply, "The rewritten answer was refused. {} Run again.")
        self.conversation.settle(self.turn, entries, record.digest)  # by which the later turns find their records
        return outcome

    async def _checked(self, reply: Reply, complaint: str) -> Outcome:
        try:
            return await validated(self.request, reply, self.lifecycle.transcript)
        except Failure as failure:
            reason = failure.message.removesuffix(" Adjust the prompt or the schema.")
            raise Failure("replay", complaint.format(reason)) from None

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

        async def check_variable() -> None:
            nonlocal outcome
            try:
                outcome = await validated(self.request, reply, transcript, ran_as_shown=not replay.kept)
            except Failure as failure:
                reason = failure.message.removesuffix(" Adjust the prompt or the schema.")
                await replay.differs(f"Recorded Python no longer makes its answer. {reason}", "", can_keep=False)
            if await self._computed_differs(found.record):
                await replay.differs(_OTHER_VALUES, "")

        self.toolbox.prints_to_fit = found.record.prints_to_fit
        self.toolbox.compares_spawned = found.record.compares_spawned
        await shared_loop.in_thread(self.pinned_records.note_key)
        before = len(transcript.blocks)
        try:
            played = await replay.play(None if variable is None else check_variable)
        except ChosePinning as difference:
            transcript.set_scripted(is_scripted(self.request.settings.environ))
            return await self._pinned(found, transcript.blocks[before:], str(difference))
        if not played:
            if replay.unrestored:
                self.recording.forgo(f"it began with a replay's changes to {replay.unrestored}")
            return None
        if replay.kept:
            self.conversation.mark_stale(self.turn)
        self.recording.note_resized(found.record)
        entries = await shared_loop.in_thread(local_log.entries_of, found, self.request.settings.cwd)
        self.conversation.settle(self.turn, entries, found.record.digest)
        return outcome
