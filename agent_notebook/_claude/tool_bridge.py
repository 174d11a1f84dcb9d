"""The SDK's callbacks about tools, passed on to the handler of the run that is going on."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable
from contextlib import suppress
from typing import Any, TypeVar

import claude_agent_sdk as sdk

from .._core import shared_loop
from .._core.tools.tool import Decision, ToolResult, ToolSpec
from .._core.transcript import Call, Json
from .contract import STRUCTURED_TOOL, Halted, Setup, ToolHandler
from .translate import Translator

T = TypeVar("T")
_NO_RUN = "No run is going on."


class ToolBridge:
    def __init__(self, setup: Setup) -> None:
        self._their_permit = setup.options.get("can_use_tool")
        self._run: tuple[Translator, ToolHandler] | None = None
        self._message_came = asyncio.Event()
        self._turn_ended = asyncio.Event()
        has_tools = setup.tools or setup.options.get("tools") or setup.options.get("mcp_servers")
        hooks = {"PreToolUse": self._before_tool, "PostToolUse": self._after_tool, "PostToolUseFailure": self._remark}
        self.hooks = hooks if has_tools else {}
        self._remarks: dict[str, str] = {}  # by call: what the user wrote on allowing it

    def serve(self, translator: Translator | None, handler: ToolHandler | None) -> None:
        self._run = (translator, handler) if translator and handler else None
        self._remarks = {}
        self._turn_ended.set()
        self._turn_ended = asyncio.Event()

    def heard_message(self) -> None:
        self._message_came.set()

    async def can_use_tool(self, name: str, arguments: Json, context: Any) -> sdk.PermissionResult:
        if self._run is None:
            return sdk.PermissionResultDeny(message=_NO_RUN)
        translator, handler = self._run
        transcript = translator.transcript
        call = await self._call(translator, context.tool_use_id, name, arguments)
        # A hook may have changed the input, and the user must see what would really run.
        transcript.queue_call(call, arguments)
        answer: sdk.PermissionResult
        if self._their_permit:
            answer = await shared_loop.call_users(self._their_permit, name, arguments, context)
        elif (decision := await self._unless_halted(handler.permit(call), Decision(False, _NO_RUN))).allowed:
            answer = sdk.PermissionResultAllow(updated_input=decision.input)
            self._remarks[call.id] = decision.remark
        else:
            answer = sdk.PermissionResultDeny(message=decision.reason)
        if isinstance(answer, sdk.PermissionResultDeny):
            transcript.deny_call(call, answer.message)
        else:
            transcript.start_call(call)
        return answer

    async def run_tool(self, spec: ToolSpec, arguments: Json) -> Json:
        if self._run is None:
            raise RuntimeError(_NO_RUN)
        translator, handler = self._run
        # MCP does not say which call this is.
        begun = [c for c in translator.calls.values() if c.name == spec.name and c.status == "running" and not c.ran]
        call = next((call for call in begun if call.input == arguments), None) or begun[0]
        translator.transcript.queue_call(call, arguments)
        result = await self._unless_halted(handler.run_tool(call), ToolResult(_NO_RUN, failed=True))
        images = [{"type": "image", "data": image.base64, "mimeType": image.mime} for image in result.images]
        return {"content": [{"type": "text", "text": result.for_model}, *images], "is_error": result.failed}

    async def _unless_halted(self, reply: Awaitable[T], too_late: T) -> T:
        """While a run is ending, any reply would send the model off on another request, so none goes until it has.

        Nor may a cancellation of our own escape from here: it would end the SDK's MCP server for good.
        """
        turn_ended = self._turn_ended
        try:
            return await reply
        except Halted:
            await turn_ended.wait()
            return too_late

    async def _before_tool(self, event: Json, call_id: str, _context: Any) -> Json:
        if event["tool_name"] == STRUCTURED_TOOL:
            return {}
        verdict: Json = {"hookEventName": "PreToolUse", "permissionDecision": "ask"}
        # The CLI carries on after a hook that fails, so a fault here must end in asking.
        with suppress(Exception):
            if self._run:
                translator, handler = self._run
                call = await self._call(translator, call_id, event["tool_name"], event["tool_input"])
                screening = await handler.screen(call, event["tool_input"])
                translator.transcript.start_call(call)
                verdict |= {"permissionDecision": screening.verdict, "updatedInput": screening.input}
        return {"hookSpecificOutput": {key: value for key, value in verdict.items() if value is not None}}

    async def _after_tool(self, event: Json, call_id: str, context: Any) -> Json:
        if self._run and (call := self._run[0].calls.get(call_id)):
            await self._run[1].call_ended(call)
        return await self._remark(event, call_id, context)

    async def _remark(self, event: Json, call_id: str, _context: Any) -> Json:
        """The CLI takes no words with an approval, so they follow the call's result."""
        if not (remark := self._remarks.pop(call_id, "")):
            return {}
        words = f"The user allowed this call, and wrote: {remark}"
        return {"hookSpecificOutput": {"hookEventName": event["hook_event_name"], "additionalContext": words}}

    async def _call(self, translator: Translator, call_id: str, name: str, arguments: Json) -> Call:
        """Callbacks overtake the message that announces their call, so give it a moment to arrive."""
        with suppress(asyncio.TimeoutError):
            while call_id not in translator.calls or translator.calls[call_id].status == "writing":
                self._message_came.clear()
                await asyncio.wait_for(self._message_came.wait(), 5)
        call = translator.call(call_id, name)
        if call.status == "writing":
            translator.transcript.queue_call(call, arguments)
        return call
