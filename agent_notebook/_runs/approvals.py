"""Whether a call may run: the allow list, the tool's own rules, the user's function, and the user."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any, NoReturn

from .. import _shared_loop as shared_loop
from .._engine.contract import Halted
from .._errors import Failure
from .._limits import one_line
from .._settings import Settings
from .._tools.tool import ALLOW, LEAVE_TO_CLI, Decision, Grant, Screening, Tool, Workbench
from .._transcript import Answer, Call, Choice, Json, Question
from .lifecycle import Lifecycle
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
            return Decision(True, input=narrowed)
        return decision

    async def _decide(self, tool: Tool, call: Call) -> Decision:
        async def relay(question: Question) -> Answer:
            return await self._ask(call, question, f"The agent asked {one_line(question.title, 100)!r}")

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
        title, need = tool.title or f"Use {tool.name}?", f"{tool.name} needs approval"
        replaces = await shared_loop.in_thread(tool.replaced_text, call.input, self._settings.scope)
        if replaces is not None:
            title = "Replace this file?"
        concern = (
            f"it is {call.note}" if call.note == FROM_ELSEWHERE else tool.concern(call.input, self._settings.scope)
        )
        if concern:
            title, need = f"{title} {concern.capitalize()}.", f"{need} ({concern})"
        grant = self._grant(tool, call, call.input)
        choices = [Choice("allow", "Allow"), Choice("always", f"Always allow {grant.label}"), Choice("deny", "Deny")]
        warnings = await self._warnings(call)
        card = Question(title, choices, call, warnings=warnings, replaces=replaces, text_label="Reason for denying")
        if preview := await tool.preview(call, self._bench):
            card = replace(card, call=None, detail=preview)
        answer = await (self._lifecycle.questioner.ask(card) if tool.can_do_without else self._ask(call, card, need))
        if answer is None:
            return Decision(False, f"{need}, and nobody can answer here. Go on without it.")
        if answer.values == ("always",):
            self._always.add(grant.name)
        return Decision(answer.values[0] != "deny", f"The user denied this call. {answer.text}".strip())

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
