"""One CLI process, with a permanent reader. Everything here runs on the shared loop."""

from __future__ import annotations

import asyncio
import logging
import re
import sys
import time
import uuid
from collections import deque
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

import claude_agent_sdk as sdk

from .._core import shared_loop
from .._core.errors import Failure
from .._core.limits import one_line
from .._core.transcript import Json
from .contract import Exchange, Setup
from .endings import failure_of
from .failures import cut_off, out_of_funds, rejected_credentials
from .log import ConversationLog
from .notes import shows_reasoning
from .options import build_options
from .private_sdk import compaction_hook, take_back_command
from .refusals import without_refused
from .tool_bridge import ToolBridge
from .translate import Translator

# The SDK logs a process's death, which the run reports itself. With no handler, that would be printed in a cell.
logging.getLogger("claude_agent_sdk").addHandler(logging.NullHandler())

_STALL_SECONDS = 15
_CLEAR_SECONDS = 10
_INTERRUPT_SECONDS = 0.7
_TOKEN_TOTALS = {
    "input_tokens": "inputTokens",
    "output_tokens": "outputTokens",
    "cache_creation_input_tokens": "cacheCreationInputTokens",
    "cache_read_input_tokens": "cacheReadInputTokens",
}


class Session:
    """Starts connecting as soon as it is made. Ask one thing at a time."""

    def __init__(self, setup: Setup, history: list[Json]) -> None:
        self.setup = setup
        self.alive = True
        self.spent = 0.0  # the CLI reports one running total for its life
        self._tokens: dict[str, int] = {}  # likewise
        self._log = ConversationLog(setup, history)
        self._bridge = ToolBridge(setup)
        self._shows_reasoning = shows_reasoning(setup)
        self._stderr: deque[str] = deque(maxlen=5)
        self._translator: Translator | None = None
        self._prompt_id = self._after_compaction = ""
        self._result: asyncio.Future[sdk.ResultMessage | Failure] = asyncio.Future()
        self._turn_began = asyncio.Event()
        self._interrupting: asyncio.Task[None] | None = None
        self._heard_at = 0.0
        self._connected: asyncio.Future[Failure | None] = asyncio.Future()
        self._closing = asyncio.Event()
        self._life = asyncio.create_task(self._live())

    async def ask(self, exchange: Exchange) -> None:
        """Fill in `exchange`, or raise a `Failure`. Cancelling this interrupts the model."""
        if failure := await asyncio.shield(self._connected):
            raise failure
        transcript = exchange.transcript
        names = {spec.wire_name: spec.name for spec in self.setup.tools}
        translator = Translator(transcript, names, exchange.columns, shows_reasoning=self._shows_reasoning)
        self._translator = translator
        self._bridge.serve(translator, exchange.tools)
        transcript.begin_spending()
        transcript.set_activity("Waiting for the model")
        exchange.sent, self._after_compaction = True, exchange.after_compaction
        try:
            await self._send(exchange.content, verbatim=self.setup.options.get("verbatim_prompts", True))
            await self._wait_for_result(translator)
        finally:
            if not self._result.done() or isinstance(self._result.result(), Failure):
                await self._interrupt(translator)
            self._collect(exchange, translator)
        if translator.answer_cut_by:
            raise cut_off(translator.answer_cut_by, self.setup)
        result = self._result.result()
        if failure := result if isinstance(result, Failure) else failure_of(result, translator, self.setup):
            raise failure

    async def clear(self) -> None:
        """Be as a new process would, or end the process if it does not say that it is."""
        try:
            is_clear = await asyncio.wait_for(self._clear(), _CLEAR_SECONDS)
        except Exception:  # the SDK raises a bare Exception for a request that the CLI refuses
            is_clear = False
        if not is_clear:
            self.abandon()
        self.spent, self._tokens = 0.0, {}

    async def _clear(self) -> bool:
        # Rewinding alone would keep the shell's folder. Clearing alone would tell the model about the command.
        await self._send("/clear", verbatim=False)
        result = await asyncio.shield(self._result)
        if isinstance(result, Failure) or result.is_error:
            return False
        return await take_back_command(self._client, self._prompt_id)

    @property
    def closed(self) -> bool:
        return self._life.done()

    def abandon(self) -> None:
        self.alive = False
        self._closing.set()

    async def close(self) -> None:
        self.abandon()
        await asyncio.wait([self._life])

    async def _live(self) -> None:
        try:
            client = self._client = sdk.ClaudeSDKClient(self._options())
            await client.connect()
        except Exception as error:
            self.alive = False
            return self._connected.set_result(Failure("startup", self._startup_message(error)))
        self._connected.set_result(None)
        reader = asyncio.create_task(self._read())
        await self._closing.wait()
        if self._interrupting:
            await asyncio.wait([self._interrupting], timeout=2)
            self._interrupting.cancel()
        with suppress(Exception):
            await client.disconnect()
        reader.cancel()

    def _options(self) -> sdk.ClaudeAgentOptions:
        ours: Json = {"can_use_tool": self._bridge.can_use_tool, "stderr": self._heard_stderr}
        hooks: Json = {**self._bridge.hooks}
        if self.setup.remember:
            ours |= {"session_store": self._log, **self._log.resume_options()}
            hooks |= compaction_hook(lambda: self._after_compaction)
        return build_options(self.setup, self._bridge.run_tool, hooks, **ours)

    async def _read(self) -> None:
        reason = "it exited"
        try:
            async for message in self._client.receive_messages():
                self._heard(message)
        except Exception as error:
            reason = one_line(str(error).partition("\n")[0], 200)
        self.abandon()
        self._end(Failure("process", f"The agent's process ended ({reason}). Run again; earlier turns are kept."))

    def _heard(self, message: object) -> None:
        self._heard_at = time.monotonic()
        if isinstance(message, sdk.SystemMessage) and (hopeless := self._needless_fallback(message)):
            return self._end(hopeless)
        if self._translator:
            self._translator.feed(message)
            # The CLI would ask four more times, and each try would be paid for up to the same limit.
            if self._translator.answer_cut_by and not self._translator.stopping:
                self._end(cut_off(self._translator.answer_cut_by, self.setup))
        if isinstance(message, sdk.StreamEvent):
            return
        self._bridge.heard_message()
        if isinstance(message, sdk.AssistantMessage | sdk.UserMessage):
            if self.setup.remember:
                self._log.note_message(message)
        elif isinstance(message, sdk.ResultMessage):
            if self._prompt_id in (message.user_message_uuids or [self._prompt_id]):
                self._end(message)
        elif isinstance(message, sdk.SystemMessage):
            data = message.data
            if message.subtype == "init":
                self._turn_began.set()
            # One retry is left alone, since it may follow a refresh of the token.
            elif message.subtype == "api_retry" and data.get("error_status") == 401 and data.get("attempt", 0) > 1:
                self._end(rejected_credentials(self.setup))

    def _needless_fallback(self, message: sdk.SystemMessage) -> Failure | None:
        """Out of money, the CLI would try one older model after another."""
        error = (
            re.search(r"\((\d{3}) (.*)", message.data.get("content", ""))
            if message.subtype == "model_fallback"
            else None
        )
        return out_of_funds(int(error[1]), error[2], self.setup) if error else None

    def _end(self, result: sdk.ResultMessage | Failure) -> None:
        if not self._result.done():
            self._result.set_result(result)

    async def _send(self, content: str | list[Json], *, verbatim: bool) -> None:
        self._prompt_id, self._result, self._heard_at = str(uuid.uuid4()), asyncio.Future(), time.monotonic()
        self._turn_began.clear()
        if self.setup.remember:
            self._log.note_prompt(self._prompt_id, content)

        async def messages() -> AsyncIterator[Json]:
            # Without client_composed, "@path" in a prompt inlines that file and "/word" is a command.
            prompt = {"role": "user", "content": content}
            yield {"type": "user", "uuid": self._prompt_id, "message": prompt, "client_composed": verbatim}

        try:
            await self._client.query(messages())
        except sdk.ClaudeSDKError:
            self.abandon()
        if not self.alive:
            self._end(Failure("process", "The agent's process had ended. Run again; earlier turns are kept."))

    async def _wait_for_result(self, translator: Translator) -> None:
        transcript, before_stall = translator.transcript, None
        while not (await asyncio.wait([self._result], timeout=1))[0]:
            silence = time.monotonic() - self._heard_at
            if any(call.status in ("waiting", "running") for call in translator.calls.values()):
                self._heard_at = time.monotonic()
            elif silence > _STALL_SECONDS:
                before_stall = before_stall or transcript.summary.activity
                transcript.set_activity(f"Stalled: nothing from the model for {silence:.0f} s")
            elif before_stall and transcript.summary.activity.startswith("Stalled"):
                transcript.set_activity(before_stall)

    async def _interrupt(self, translator: Translator) -> None:
        """Drain the turn to its result, so that the process can take another; failing that, give the process up."""
        translator.stopping = True
        if not self.alive:
            return
        early = self._result.result() if self._result.done() else None
        self._result = asyncio.Future()

        async def interrupt() -> None:
            await self._turn_began.wait()  # an interrupt sent sooner is lost
            with suppress(Exception):
                await self._client.interrupt()

        self._interrupting = asyncio.create_task(interrupt())
        await asyncio.wait([self._result], timeout=_INTERRUPT_SECONDS)
        if not self._result.done():
            self.abandon()
        if early and not translator.answer_cut_by:  # a cut answer was paid for, and only the result has its cost
            self._result = asyncio.Future()
            self._end(early)

    def _collect(self, exchange: Exchange, translator: Translator) -> None:
        self._translator = None
        self._bridge.serve(None, None)
        result = self._result.result() if self._result.done() else None
        if not isinstance(result, sdk.ResultMessage):
            return self.abandon()
        total = result.total_cost_usd or self.spent
        cost, self.spent = round(total - self.spent, 10), total
        exchange.transcript.add_spent(cost, (result.usage or {}) | self._tokens_used(result))
        exchange.transcript.set_session(result.session_id)
        exchange.entries = self._log.take_turn()
        exchange.requests = translator.requests
        if translator.was_refused:
            exchange.entries = without_refused(exchange.entries, translator.retracted)
            self.abandon()  # it remembers those words, and stays on any model that it fell back to
        exchange.structured, exchange.raw_structured = result.structured_output, translator.raw_structured

    def _tokens_used(self, result: sdk.ResultMessage) -> dict[str, int]:
        """From the totals that the cost comes from. The result's own `usage` lacks stopped and refused requests."""
        if not result.model_usage:
            return {}
        models: list[Any] = list(result.model_usage.values())
        totals = {name: sum(model.get(key, 0) for model in models) for name, key in _TOKEN_TOTALS.items()}
        before, self._tokens = self._tokens, totals
        return {name: total - before.get(name, 0) for name, total in totals.items()}

    def _heard_stderr(self, line: str) -> None:
        self._stderr.append(line)
        if theirs := self.setup.options.get("stderr"):
            shared_loop.tell_user(theirs, line)

    def _startup_message(self, error: Exception) -> str:
        if sys.version_info >= (3, 14) and "nest_asyncio" in sys.modules and asyncio.current_task() is None:
            return "nest_asyncio breaks asyncio on this Python. Restart the kernel, and use nest_asyncio2 instead."
        reason = one_line(" ".join(self._stderr) or str(error), 400).rstrip(".")
        return f"The agent's process did not start ({reason}). Check the options and the schema."
