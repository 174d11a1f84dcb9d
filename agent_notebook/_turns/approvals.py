"""Whether a call may run: the allow list, the tool's own rules, the user's function, and the user."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any, NoReturn

from .._claude.contract import Halted
from .._core import shared_loop
from .._core.errors import Failure
from .._core.limits import one_line
from .._core.tools.tool import ALLOW, LEAVE_TO_CLI, Decision, FileChange, Grant, Screening, Tool, Workbench
from .._core.transcript import Answer, Call, Choice, Json, Notice, Question, Remark
from .._requests.lifecycle import Lifecycle
from .._requests.settings import Settings
from .tool_call import tool_call_of

FROM_ELSEWHERE = "from a record made elsewhere"


class Approvals:
    """`always` holds the names of the grants that the user made for good, and is added to."""

    def __init__(
        self,
        lifecycle: Lifecycle[Any],
        settings: Settings,
        always: set[str],
        warnings: Callable[[Call], Awaitable[list[str]]],
        bench: Workbench,
    ) -> None:
        self._lifecycle, self._settings, self._always, self._warnings = lifecycle, settings, always, warnings
        self._bench = bench
        self._one_at_a_time = asyncio.Lock()

    async def screen(self, call: Call, arguments: Json) -> Screening:
        tool = self._settings.tool(call.name)
        if tool.asks == "its own question":
            return LEAVE_TO_CLI
        if self._settings.scope.allows(tool.name):
            return ALLOW
        if tool.asks != "never" and self._settings.sdk.get("permission_mode") == "bypassPermissions":
            return LEAVE_TO_CLI
        granted = self._grant(tool, call, arguments).name in self._always
        screening = ALLOW if granted else tool.screen(arguments, self._settings.scope)
        if screening.verdict == "ask":  # the card shows the call as the model wrote it
            return screening
        return Screening(screening.verdict, await self._narrowed(tool, call, arguments) or screening.input)

    async def decide(self, call: Call) -> Decision:
        tool = self._settings.tool(call.name)
        if self._settings.scope.allows(tool.name):
            return Decision(True)
        decision = await self._decide(tool, call)
        if decision.allowed and (narrowed := await self._narrowed(tool, call, call.input)):
            return replace(decision, input=narrowed)
        return decision

    async def _decide(self, tool: Tool, call: Call) -> Decision:
        async def relay(question: Question) -> Answer:
            answer = await self._ask(call, question, f"The agent asked {one_line(question.title, 100)!r}")
            said = f"You answered: {answer.words}" if answer.words else "You did not answer."
            transcript = self._lifecycle.transcript
            is_just_above = transcript.blocks[-1:] == [call] and question.title == tool.gist(call.input)
            transcript.add(Remark(said if is_just_above else f"{question.title} {said}"))
            return answer

        async with self._one_at_a_time:
            if self._grant(tool, call, call.input).name in self._always:
                return Decision(True)
            if self._settings.sdk.get("permission_mode") == "dontAsk":
                return Decision(False, "This call is not on the allow list.")
            if tool.asks == "its own question":
                return await tool.put_to_user(call.input, relay)
            if self._settings.approve:
                return await self._ask_function(self._settings.approve, call)
            return await self._ask_user(tool, call)

    def _grant(self, tool: Tool, call: Call, arguments: Json) -> Grant:
        if call.note == FROM_ELSEWHERE:
            return Grant(name := f"{tool.name} from records", name)
        return tool.grant(arguments, self._settings.scope)

    async def _narrowed(self, tool: Tool, call: Call, arguments: Json) -> Json | None:
        narrowed = await tool.narrowed(arguments, self._settings.scope)
        if narrowed is None:
            return None
        if narrowed.note:
            self._lifecycle.transcript.note_call(call, narrowed.note)
        return narrowed.input

    async def _ask_user(self, tool: Tool, call: Call) -> Decision:
        concern = self._concern(tool, call)
        need = f"{tool.name} needs approval" + (f" ({concern})" if concern else "")
        grant, card = self._grant(tool, call, call.input), await self._card(tool, call)
        answer = await (self._lifecycle.questioner.ask(card) if tool.can_do_without else self._ask(call, card, need))
        if answer is None:
            return Decision(False, f"{need}, and nobody can answer here. Go on without it.")
        allowed = answer.values != ("deny",)
        if answer.text:
            verb = "allowed" if allowed else "denied"
            self._lifecycle.transcript.add(Remark(f"You {verb} {tool.shown_name}, and wrote: {answer.text}"))
        if allowed and (change := await self._file_change(tool, call)) and change.lines != card.diff:
            self._lifecycle.transcript.add(Notice("The file changed while you were asked, so you are asked again."))
            again = await self._ask_user(tool, call)
            return replace(again, remark=f"{answer.text}\n{again.remark}".strip())
        if answer.values == ("always",):
            self._always.add(grant.name)
        return Decision(allowed, f"The user denied this call. {answer.text}".strip(), remark=answer.text)

    def _concern(self, tool: Tool, call: Call) -> str:
        return f"it is {call.note}" if call.note == FROM_ELSEWHERE else tool.concern(call.input, self._settings.scope)

    async def _file_change(self, tool: Tool, call: Call) -> FileChange | None:
        return await shared_loop.in_thread(tool.file_change, call.input, self._settings.scope)

    async def _card(self, tool: Tool, call: Call) -> Question:
        change = await self._file_change(tool, call) or FileChange(tool.title or f"Use {tool.shown_name}?", [])
        concern, grant = self._concern(tool, call), self._grant(tool, call, call.input)
        preview = await tool.preview(call, self._bench)
        link = self._link_warning(tool.file(call.input)) if tool.is_built_in else ""
        return Question(
            f"{change.title} {concern.capitalize()}." if concern else change.title,
            [Choice("allow", "Allow"), Choice("always", f"Always allow {grant.label}"), Choice("deny", "Deny")],
            None if preview else call,
            detail=preview,
            warnings=list(filter(None, [link, change.warning, *await self._warnings(call)])),
            diff=change.lines,
            # No model takes part in a replay, so words would reach nobody.
            text_label="" if call.note == FROM_ELSEWHERE else "Note for the agent (Enter denies)",
        )

    def _link_warning(self, given: str | None) -> str:
        if given is None:
            return ""
        scope = self._settings.scope
        real = scope.real_path(given)
        return "" if str(real) == os.path.normpath(scope.cwd / os.path.expanduser(given)) else f"It leads to {real}"

    async def _ask_function(self, approve: Callable[..., Any], call: Call) -> Decision:
        try:
            verdict = await shared_loop.call_users(approve, tool_call_of(call))
            if verdict not in (True, False, None):
                raise TypeError(f"it returned {one_line(repr(verdict), 40)}, not True or False")
        except Exception as error:
            self._refuse(
                call, f"Your approve function failed on {call.name} ({type(error).__name__}: {error}). Mend it."
            )
        return Decision(bool(verdict), "The user's rules denied this call.")

    async def _ask(self, call: Call, question: Question, need: str) -> Answer:
        if answer := await self._lifecycle.questioner.ask(question):
            return answer
        fix = f"To go on without asking, use --allow {call.name} (in Python, allowed_tools=[{call.name!r}])."
        self._refuse(call, f"{need}, and nobody can answer here. {fix}")

    def _refuse(self, call: Call, message: str) -> NoReturn:
        self._lifecycle.transcript.deny_call(call, message)
        self._lifecycle.halt(Failure("approval", message))
        raise Halted
