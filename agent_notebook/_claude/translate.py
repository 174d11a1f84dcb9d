"""The SDK's messages for one run, turned into changes to its transcript.

Deltas are a draft and whole messages are the record. A draft that no message confirms is taken back when the
model starts again; if the run ends first, it stays as the partial answer. The words of a reply that ends in a refusal
are taken back although they were confirmed.
"""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import claude_agent_sdk as sdk

from .._core.limits import one_line
from .._core.tools.tool import without_changes
from .._core.transcript import (
    FINISHING,
    OPEN_STATUSES,
    SENT_BACK,
    Call,
    Data,
    Image,
    Json,
    Notice,
    Output,
    Text,
    Transcript,
)
from .cli_words import SUBAGENT_FAILED, reason_in
from .contract import STRUCTURED_TOOL
from .failures import ASKED_AGAIN
from .notes import writes_notes

_RETRY_REASONS = {
    "rate_limit": "Rate limited",
    "overloaded": "The API is overloaded",
    "authentication_failed": "The credentials were rejected",
    "server_error": "The API had an error",
}


@dataclass
class _Draft:
    block: Text
    confirmed: int  # how many of the block's parts came before this draft


@dataclass(frozen=True)
class _Confirmed:
    uuid: str | None
    message_id: str | None
    block: Text
    start: int  # how many of the block's parts came before


class Translator:
    def __init__(
        self,
        transcript: Transcript,
        names: dict[str, str],
        columns: dict[str, str] | None,
        *,
        shows_reasoning: bool = True,
    ) -> None:
        self.transcript = transcript
        self.calls: dict[str, Call] = {}
        self.api_error: str | None = None
        self.retries_left = True
        self.stopping = False
        self.requests = 0  # that the model began to answer
        self.refusal_category: str | None = None
        self.was_refused = False
        self.retracted: set[str] = set()  # the ids of messages in the CLI's log
        self.raw_structured = ""
        self.answer_cut_by = ""  # the stop reason, where a limit ended the structured answer
        self._shows_reasoning = shows_reasoning
        self._notes: dict[Call | None, tuple[sdk.AssistantMessage, str]] = {}  # held until the next block begins
        self._after_thinking = False
        self._unparsed: str | None = None  # the id of the latest structured answer, if it is no JSON
        self._retry_reason = ""
        self._names = names  # the names that users know our own tools by
        self._columns = columns
        self._message_id: str | None = None
        self._streaming: dict[int, Call | Data] = {}
        self._drafts: dict[int, _Draft] = {}
        self._blank = ""
        self._confirmed: list[_Confirmed] = []
        self._attempts: dict[str, Data] = {}

    def feed(self, message: object) -> None:
        if isinstance(message, sdk.StreamEvent):
            if message.parent_tool_use_id is None:
                self._event(message.event)
        elif isinstance(message, sdk.AssistantMessage):
            self._assistant(message)
        elif isinstance(message, sdk.UserMessage):
            self._user(message)
        elif isinstance(message, sdk.SystemMessage):
            self._system(message.subtype, message.data)
        elif isinstance(message, sdk.RateLimitEvent) and message.rate_limit_info.status != "allowed":
            reached = message.rate_limit_info.status == "rejected"
            self._notice(f"Your usage limit {'is reached' if reached else 'is near'}.", warning=True)
        elif isinstance(message, sdk.ResultMessage):
            self._result(message)

    def call(self, call_id: str, name: str, parent: Call | None = None) -> Call:
        if call_id not in self.calls:
            self.calls[call_id] = Call(call_id, self._names.get(name, name))
            self.transcript.add(self.calls[call_id], parent)
        return self.calls[call_id]

    def _event(self, event: Json) -> None:
        kind = event.get("type")
        if kind == "content_block_delta":
            self._delta(event.get("index", 0), event.get("delta") or {})
        elif kind == "content_block_start":
            self._block_start(event.get("index", 0), event.get("content_block") or {})
        elif kind == "message_start":
            self._begin_message(event.get("message", {}).get("id"))
            self.transcript.set_model(event.get("message", {}).get("model"))
        elif kind == "message_delta":
            self.refusal_category = (event.get("delta", {}).get("stop_details") or {}).get("category")
            self._reply_ended(event.get("delta", {}).get("stop_reason"))
        elif kind == "message_stop":
            self._close_cut_calls()

    def _reply_ended(self, stop_reason: str | None) -> None:
        if stop_reason == "refusal":
            self._refused()
        elif stop_reason == "end_turn":
            self.transcript.set_activity(FINISHING)
        elif stop_reason in ("max_tokens", "model_context_window_exceeded") and self._unparsed:
            self.answer_cut_by = stop_reason

    def _begin_message(self, message_id: str | None) -> None:
        self._take_back_drafts()
        if self._unparsed and not self.answer_cut_by:
            self._notice("The structured answer was not valid JSON, and was sent back.")
        self._unparsed, self._retry_reason = None, ""
        self._notes.pop(None, None)
        self._message_id = message_id
        self.requests += 1
        self.retries_left = True

    def _refused(self, also: Iterable[str] = ()) -> None:
        """Take back the words of the current reply, and of the messages with these ids."""
        self._take_back_drafts()
        self.retracted.update(also)
        for said in reversed(self._confirmed.copy()):
            if said.message_id == self._message_id or said.uuid in self.retracted:
                self._confirmed.remove(said)
                self.retracted.add(said.uuid or "")
                self._cut_back(said.block, said.start)
        if not self.was_refused:
            self._notice("The service refused a reply partway, and its words were taken back.", warning=True)
        self.was_refused = True

    def _block_start(self, index: int, block: Json) -> None:
        kind, self._blank = block.get("type"), ""
        is_thinking = kind in ("thinking", "redacted_thinking")
        self._release_note(None, before_call=kind in ("tool_use", "server_tool_use"))
        self._after_thinking |= is_thinking
        self.transcript.set_activity("Thinking" if is_thinking else "Writing")
        if kind == "tool_use" and block["name"] == STRUCTURED_TOOL:
            self._streaming[index] = self._attempt(block["id"])
        elif kind in ("tool_use", "server_tool_use"):
            self._streaming[index] = self.call(block["id"], block["name"])
        elif block.get("tool_use_id") in self.calls:
            self._server_result(block["tool_use_id"], block.get("content"))

    def _delta(self, index: int, delta: Json) -> None:
        kind = delta.get("type")
        if kind == "input_json_delta" and index in self._streaming:
            self.transcript.append(self._streaming[index], delta.get("partial_json", ""))
        elif kind == "thinking_delta" and self._may_be_note(self.transcript.summary.model):
            return
        elif kind in ("text_delta", "thinking_delta") and (text := delta.get(kind.removesuffix("_delta"))):
            if index not in self._drafts:
                # The CLI confirms no block of white space alone, so none is begun.
                text = self._blank = self._blank + text
                if text.isspace():
                    return
                block = self._text_block(thinking=kind == "thinking_delta")
                self._drafts[index] = _Draft(block, len(block.parts))
            self.transcript.append(self._drafts[index].block, text)

    def _may_be_note(self, model: str | None) -> bool:
        return not self._shows_reasoning and writes_notes(model)

    def _release_note(self, parent: Call | None, *, before_call: bool) -> None:
        """Only what leads up to a call is a note, so a gateway that does send reasoning cannot put it in the answer."""
        if held := self._notes.pop(parent, None):
            self._confirm_text(*held, parent, thinking=not before_call)

    def _text_block(self, *, thinking: bool) -> Text:
        """Adjacent blocks are one text: citations and continuations split it in mid-sentence."""
        last = self.transcript.blocks[-1] if self.transcript.blocks else None
        is_parted, self._after_thinking = self._after_thinking and not thinking, thinking
        if isinstance(last, Text) and last.thinking == thinking and not is_parted:
            return last
        self.transcript.add(block := Text(thinking=thinking))
        return block

    def _attempt(self, call_id: str) -> Data:
        if call_id not in self._attempts:
            self._attempts[call_id] = Data(self._columns)
            self.transcript.add(self._attempts[call_id])
        return self._attempts[call_id]

    def _assistant(self, message: sdk.AssistantMessage) -> None:
        if message.model == "<synthetic>":
            if message.parent_tool_use_id is None:
                self.api_error = message.error or self.api_error
            return
        parent = self.calls.get(message.parent_tool_use_id or "")
        if parent is None:
            self.transcript.set_model(message.model)
            if message.message_id != self._message_id:
                self._begin_message(message.message_id)
        for block in message.content:
            self._release_note(parent, before_call=isinstance(block, sdk.ToolUseBlock | sdk.ServerToolUseBlock))
            if isinstance(block, sdk.TextBlock):
                self._confirm_text(message, block.text, parent, thinking=False)
            elif isinstance(block, sdk.ThinkingBlock):
                self._after_thinking |= parent is None
                if self._may_be_note(message.model):
                    self._notes[parent] = message, block.thinking.strip()
                else:
                    self._confirm_text(message, block.thinking, parent, thinking=True)
            elif isinstance(block, sdk.ToolUseBlock | sdk.ServerToolUseBlock):
                self._confirm_call(block, parent)
            elif isinstance(block, sdk.ServerToolResultBlock) and block.tool_use_id in self.calls:
                self._server_result(block.tool_use_id, block.content)

        if parent is None:
            self._reply_ended(message.stop_reason)  # only a reply that was not streamed has one

    def _confirm_text(self, message: sdk.AssistantMessage, text: str, parent: Call | None, *, thinking: bool) -> None:
        if not text:
            return
        if parent:
            return self.transcript.add(Text([text], thinking), parent)
        drafts = [index for index, draft in self._drafts.items() if draft.block.thinking == thinking]
        if drafts:
            draft = self._drafts.pop(drafts[0])
            block, start = draft.block, draft.confirmed
        else:
            block = self._text_block(thinking=thinking)
            start = len(block.parts)
            self.transcript.append(block, text)
        self._confirmed.append(_Confirmed(message.uuid, message.message_id, block, start))
        if "".join(block.parts[start:]) != text:
            self.transcript.replace_text(block, [*block.parts[:start], text])

    def _confirm_call(self, block: sdk.ToolUseBlock | sdk.ServerToolUseBlock, parent: Call | None) -> None:
        if block.name == STRUCTURED_TOOL:
            self._unparsed = block.id if parent is None and "__unparsedToolInput" in block.input else None
            if parent is None and not self._attempt(block.id).parts:
                self.transcript.append(self._attempt(block.id), json.dumps(block.input))
            return
        call = self.call(block.id, block.name, parent)
        if "__unparsedToolInput" in block.input:
            self.transcript.cut_call(call)
        elif call.status in ("writing", "incomplete"):
            self.transcript.queue_call(call, block.input)
            if isinstance(block, sdk.ServerToolUseBlock):
                self.transcript.start_call(call)

    def _user(self, message: sdk.UserMessage) -> None:
        # The CLI also writes user messages of its own. They are not the user's words, and are not shown.
        blocks = [sdk.TextBlock(message.content)] if isinstance(message.content, str) else message.content
        for block in blocks:
            if isinstance(block, sdk.ToolResultBlock):
                self._tool_result(block)
            elif isinstance(block, sdk.TextBlock) and block.text.startswith("[structured-output-enforce]"):
                self._notice(ASKED_AGAIN)

    def _tool_result(self, block: sdk.ToolResultBlock) -> None:
        text, images = _split_result(block.content)
        if attempt := self._attempts.get(block.tool_use_id):
            if not block.is_error:
                self.raw_structured = "".join(attempt.parts)
            elif not self.stopping and block.tool_use_id != self._unparsed:
                self._notice(SENT_BACK, detail=text)
        elif (call := self.calls.get(block.tool_use_id)) and call.status in OPEN_STATUSES:
            if block.is_error and self.stopping:
                return self.transcript.end_call(call, "stopped")
            if block.is_error and text.startswith(SUBAGENT_FAILED):
                text = f"The subagent's request to the model failed ({reason_in(text)})."
            if not call.ran:
                self.transcript.show_outputs(call, [Output("", image=image) for image in images])
            self.transcript.end_call(
                call, "failed" if block.is_error else "done", without_changes(text) if call.ran else text
            )

    def _server_result(self, call_id: str, content: Any) -> None:
        failed = isinstance(content, dict) and "error_code" in content
        if isinstance(content, list):
            result = "\n".join(f"{item.get('title', '')} {item.get('url', '')}".strip() for item in content)
        else:
            result = json.dumps(content, ensure_ascii=False)
        self.transcript.end_call(self.calls[call_id], "failed" if failed else "done", result=result)

    def _system(self, subtype: str, data: Json) -> None:
        if subtype == "init":
            self.transcript.set_session(data.get("session_id"))
            for server in data.get("mcp_servers", ()):
                if server.get("status") in ("failed", "needs-auth"):
                    self._notice(f"The MCP server {server.get('name')!r} did not connect.", warning=True)
        elif subtype == "status" and data.get("status") in ("requesting", "compacting"):
            self.transcript.set_activity("Compacting" if data["status"] == "compacting" else "Waiting for the model")
        elif subtype == "api_retry":
            self._retrying(data)
        elif subtype == "compact_boundary":
            self._notice("The earlier conversation was summarised to make room.")
        elif subtype == "model_fallback":
            self._fell_back(data, "failed")
        elif subtype == "model_refusal_fallback":
            self._refused(data.get("retracted_message_uuids") or ())
            self._fell_back(data, "refused")
        elif subtype == "model_refusal_no_fallback":
            self._refused()
        elif subtype == "permission_denied":
            self._denied(data.get("tool_use_id"), one_line(str(data.get("message", "")), 300))

    def _retrying(self, data: Json) -> None:
        """No number of retries is promised: after some errors, such as 529, the CLI stops short of its own."""
        self.retries_left = data.get("attempt", 0) < data.get("max_retries", 0)
        fallback = f"The API answered {data['error_status']}" if data.get("error_status") else None
        error = "overloaded" if data.get("error_status") == 529 else data.get("error", "")
        reason = _RETRY_REASONS.get(error, fallback) if fallback else "The connection failed"
        if reason != self._retry_reason:
            self._retry_reason = reason
            self._notice(f"{reason}, so the request is sent again.")
        self.transcript.set_activity(f"Retry {data.get('attempt')} after {data.get('retry_delay_ms', 0) / 1000:.1f} s")

    def _fell_back(self, data: Json, why: str) -> None:
        chosen, substitute = data.get("original_model", "The model"), data.get("fallback_model", "another model")
        self.transcript.set_substitute(substitute)
        self._notice(
            f"{chosen} {why}, so {substitute} was asked instead.", warning=True, detail=data.get("content", "")
        )

    def _result(self, result: sdk.ResultMessage) -> None:
        if not result.is_error:
            self._take_back_drafts()
        for denial in result.permission_denials or ():
            if not self.stopping:
                self._denied(denial.get("tool_use_id"), None)

    def _denied(self, call_id: str | None, reason: str | None) -> None:
        if (call := self.calls.get(call_id or "")) and call.status != "denied":
            self.transcript.deny_call(call, call.result or reason)

    def _take_back_drafts(self) -> None:
        self._close_cut_calls()
        for draft in reversed(self._drafts.values()):
            self._cut_back(draft.block, draft.confirmed)
        self._drafts.clear()

    def _cut_back(self, block: Text, parts: int) -> None:
        if parts:
            self.transcript.replace_text(block, block.parts[:parts])
        else:
            self.transcript.remove(block)

    def _close_cut_calls(self) -> None:
        for part in self._streaming.values():
            if isinstance(part, Call) and part.status == "writing":
                self.transcript.cut_call(part)
        self._streaming.clear()

    def _notice(self, text: str, *, warning: bool = False, detail: str = "") -> None:
        self.transcript.add(Notice(text, warning, detail))


def _split_result(content: str | list[Json] | None) -> tuple[str, list[Image]]:
    items: list[Json] = content if isinstance(content, list) else [{"type": "text", "text": content or ""}]
    text = "\n".join(item["text"] for item in items if item.get("type") == "text")
    sources = [item["source"] for item in items if item.get("type") == "image" and "data" in item.get("source", ())]
    text = text.removeprefix("<tool_use_error>").removesuffix("</tool_use_error>")
    return text, [Image(source["media_type"], source["data"]) for source in sources]
