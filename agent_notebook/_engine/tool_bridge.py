"""The SDK's callbacks about tools, passed on to the host of the run that is going on."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from typing import Any

import claude_agent_sdk as sdk

from .._transcript import Call, Json
from .contract import Host, Setup, ToolSpec
from .translate import STRUCTURED_TOOL, Translator

_NO_RUN = "No run is going on."


class ToolBridge:
    def __init__(self, setup: Setup) -> None:
        self._their_permit = setup.options.get("can_use_tool")
        self._run: tuple[Translator, Host] | None = None
        self._message_came = asyncio.Event()
        has_tools = setup.tools or setup.options.get("tools") or setup.options.get("mcp_servers")
        self.hooks = {"PreToolUse": self._before_tool, "PostToolUse": self._after_tool} if has_tools else {}

    def serve(self, translator: Translator | None, host: Host | None) -> None:
        self._run = (translator, host) if translator and host else None

    def heard_message(self) -> None:
        self._message_came.set()

    async def can_use_tool(self, name: str, arguments: Json, context: Any) -> sdk.PermissionResult:
        if self._run is None:
            return sdk.PermissionResultDeny(message=_NO_RUN)
        translator, host = self._run
        transcript = translator.transcript
        call = await self._call(translator, context.tool_use_id, name, arguments)
        # A hook may have changed the input, and the user must see what would really run.
        transcript.queue_call(call, arguments)
        answer: sdk.PermissionResult
        if self._their_permit:
            answer = await self._their_permit(name, arguments, context)
        elif (decision := await host.permit(call)).allowed:
            answer = sdk.PermissionResultAllow(updated_input=decision.input)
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
        translator, host = self._run
        # MCP does not say which call this is.
        begun = [c for c in translator.calls.values() if c.name == spec.name and c.status == "running" and not c.ran]
        call = next((call for call in begun if call.input == arguments), None) or begun[0]
        translator.transcript.queue_call(call, arguments)
        result = await host.run_tool(call, arguments)
        images = [{"type": "image", "data": image.base64, "mimeType": image.mime} for image in result.images]
        return {"content": [{"type": "text", "text": result.text}, *images], "is_error": result.failed}

    async def _before_tool(self, event: Json, call_id: str, _context: Any) -> Json:
        if event["tool_name"] == STRUCTURED_TOOL:
            return {}
        verdict: Json = {"hookEventName": "PreToolUse", "permissionDecision": "ask"}
        # The CLI carries on after a hook that fails, so a fault here must end in asking.
        with suppress(Exception):
            if self._run:
                translator, host = self._run
                call = await self._call(translator, call_id, event["tool_name"], event["tool_input"])
                screening = await host.screen(call, event["tool_input"])
                translator.transcript.start_call(call)
                verdict |= {"permissionDecision": screening.verdict, "updatedInput": screening.input}
        return {"hookSpecificOutput": {key: value for key, value in verdict.items() if value is not None}}

    async def _after_tool(self, _event: Json, call_id: str, _context: Any) -> Json:
        if self._run and (call := self._run[0].calls.get(call_id)):
            await self._run[1].call_ended(call)
        return {}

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
