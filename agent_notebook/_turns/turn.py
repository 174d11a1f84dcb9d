"""One turn: it takes its place in the conversation, and goes down the request path. Runs on the shared loop."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from .._claude.endpoint import is_scripted
from .._core.errors import Failure
from .._core.transcript import Call, Remark, Text, walk_calls
from .._records.dependencies import Dependencies, asking_key, asking_parts
from .._records.folder import digest_of
from .._requests.execute import Recorder, execute
from .._requests.lifecycle import Lifecycle
from .._requests.request import Outcome, Reply, Request
from .._values.variables.context import all_outlines, with_section, without_known, words_in
from .._values.variables.known import known_outlines
from .conversation import Conversation, Origin, Turn
from .earlier_attempts import EarlierAttempts
from .exchanges import exchange_for, reply_to
from .process import WarmProcess
from .stale import with_stale_warning
from .taking_back import Journals
from .toolbox import Toolbox

_REMAINS = "Earlier turns were taken back, and you no longer see them. Of what they did, this remains:"


class AgentMemory:
    """What an agent keeps from one turn to the next."""

    def __init__(self, *, sees_cells: bool) -> None:
        self.journals = Journals(sees_cells=sees_cells)
        self.conversation = Conversation(self.journals.set_aside)
        self.process = WarmProcess()
        self.always_allowed: set[str] = set()
        self.rejected: dict[Origin, str | None] = {}  # turns that were undone, and by which cell


class Prepared(NamedTuple):
    """A turn's request and what its record depends on, from the variables as they are at one moment."""

    request: Request
    dependencies: Dependencies


async def take_turn(
    turn: Turn,
    prepared: Prepared,
    prepare_again: Callable[[], Prepared],
    memory: AgentMemory,
    lifecycle: Lifecycle[Outcome],
) -> Outcome:
    transcript, settings = lifecycle.transcript, prepared.request.settings

    def restore() -> None:
        nonlocal prepared
        if memory.journals.rewind(turn, transcript):
            prepared = prepare_again()

    async with memory.conversation.place(turn, transcript) as earlier:
        if memory.journals.needs_variables(turn):
            transcript.set_activity("Waiting for the kernel")
            await lifecycle.perform_whole(restore)
        else:
            restore()
        request, dependencies = prepared
        outlines = all_outlines(request.context)
        if settings.context:
            known = known_outlines(entry for before in earlier for entry in before.entries)
            request = replace(request, context=without_known(request.context, known))
        if remains := memory.journals.to_tell():
            context = with_section(request.context, "what was not taken back", "\n".join([_REMAINS, *remains]))
            request = replace(request, context=context)
        transcript.set_turn(len(earlier) + 1)
        transcript.set_scripted(is_scripted(settings.environ))
        transcript.set_activity("Starting")
        request = with_stale_warning(request, earlier, transcript)
        key = _key(request, dependencies.inputs, dependencies.error, turn)
        attempts = EarlierAttempts(turn, key, memory.journals, settings, lifecycle)
        await attempts.clear_what_code_changed()
        turn.journal.reads |= words_in(request.prompt) | dependencies.inputs.keys()
        async with Toolbox(request, lifecycle, memory.always_allowed, turn.journal, attempts) as toolbox:
            recorder: Recorder | None = None
            if settings.cache != "off":
                from .._records.recording import Recording  # pydantic is slow to import
                from .turn_recorder import TurnRecorder

                recording = Recording(key, dependencies, settings, transcript, first=not earlier)
                recording.edits = toolbox.edits
                recording.created, recording.created_in_record = toolbox.created, toolbox.created_in_record
                schema = request.schema.source if request.schema else None
                recording.explain_misses_by(asking_parts(settings, schema), turn.follows)
                recording.also_look_under(lambda inputs: _key(request, inputs, dependencies.error, turn))
                recorder = TurnRecorder(recording, request, lifecycle, toolbox, memory.conversation, turn)
            engine = _TurnEngine(turn, key, earlier, memory, toolbox, attempts, outlines)
            return await execute(request, lifecycle, engine, recorder)


def _key(request: Request, inputs: dict[str, str | None], error: str, turn: Turn) -> str:
    schema = request.schema.source if request.schema else None
    return asking_key(request.settings, schema, request.prompt, inputs, error, turn.follows)


@dataclass(frozen=True)
class _TurnEngine:
    """Asks the agent's own CLI process, which knows the earlier turns."""

    turn: Turn
    key: str
    earlier: list[Turn]
    memory: AgentMemory
    toolbox: Toolbox
    attempts: EarlierAttempts
    outlines: str  # all of them, though the request has only those that are news

    async def ask(self, request: Request, lifecycle: Lifecycle[Any]) -> Reply:
        transcript, process = lifecycle.transcript, self.memory.process
        if not request.correction:
            await self.attempts.clear_files()
        exchange = exchange_for(request, transcript, self.toolbox, remembers=True)
        exchange.after_compaction = self.outlines
        setup = request.settings.setup(request.schema.request if request.schema else None)
        if request.correction:
            session = await process.going_on(setup, [*self.earlier, self.turn])
        else:
            session = await process.ready(setup, self.earlier)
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
            entries = [*self.turn.entries, *exchange.entries] if done or (answered and not refused) else []
            calls = [[call.name, call.input, call.result] for call in walk_calls(transcript.blocks)]
            remarks = [block.text for block in transcript.blocks if isinstance(block, Remark)]
            digest = digest_of(self.key, transcript.text, calls, exchange.structured, *remarks)
            self.memory.conversation.settle(self.turn, entries, digest)
            if exchange.sent and not request.correction:
                process.heard(self.turn)
                if entries:
                    self.memory.journals.told(self.turn.journal)
        return reply_to(request, exchange)
