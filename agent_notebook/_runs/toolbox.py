"""The tools of one run: who may use them, and carrying out those that live in this process."""

from __future__ import annotations

import asyncio
import inspect
import os
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any, TypeVar

from .._engine.contract import Decision, Screening, ToolResult
from .._errors import Failure
from .._functions import result_text
from .._hosts import errands
from .._hosts.execution import Execution
from .._limits import RESULT_CHARS, RESULT_IMAGES, cut, one_line
from .._render.safe import encodable, without_colours
from .._run import ToolCall
from .._settings import Settings
from .._tools import policy
from .._transcript import Call, Choice, Json, Output
from .lifecycle import Lifecycle
from .questioner import question

T = TypeVar("T")
_UNATTENDED_CODE_SECONDS = 600
_TITLES = {
    "python": "Run this Python in your notebook?",
    "Bash": "Run this shell command?",
    "Edit": "Make this edit?",
    "Write": "Write this file?",
    "Read": "Read this file?",
    "Grep": "Search these files?",
    "Glob": "List these files?",
    "WebSearch": "Search the web?",
    "WebFetch": "Fetch this page?",
}


class Toolbox:
    """`always` holds the tools that the user allowed for good. Use it in `async with`, for the length of the run."""

    def __init__(self, lifecycle: Lifecycle, settings: Settings, always: set[str]) -> None:
        self._lifecycle, self._transcript = lifecycle, lifecycle.transcript
        self._settings, self._always = settings, always
        self._tasks: set[asyncio.Task[Any]] = set()
        self._cancelled = False
        self._one_question = asyncio.Lock()
        self.after_call: Callable[[Call], None] | None = None

    async def screen(self, call: Call, arguments: Json) -> Screening:
        return policy.screen(call.name, arguments, self._settings, self._always)

    async def permit(self, call: Call) -> Decision:
        return await self._own_task(self._decide(call))

    async def run_tool(self, call: Call, arguments: Json) -> ToolResult:
        if call.name == "propose_cell":
            if not self._lifecycle.blocks_a_cell:
                return ToolResult("No cell can be added now. The user sees the code in your reply, and can copy it.")
            self._lifecycle.proposals.append(arguments["code"])
            return ToolResult("The code will be in a new cell below. It has not been run.")
        return await self._own_task(self._execute(call, arguments))

    async def call_ended(self, call: Call) -> None:
        if self.after_call:
            await asyncio.to_thread(self.after_call, call)

    def _cancel(self) -> None:
        """Withdraw any question, interrupt any code, and start no more."""
        if not self._cancelled:
            self._cancelled = True
            for task in self._tasks:
                task.cancel()

    async def __aenter__(self) -> Toolbox:
        self._lifecycle.on_halt = self._cancel
        return self

    async def __aexit__(self, *_: object) -> None:
        self._cancel()
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=2)

    async def _own_task(self, work: Coroutine[Any, Any, T]) -> T:
        if self._cancelled:
            work.close()
            raise asyncio.CancelledError
        # The SDK's tasks are cancelled too bluntly to let interrupted code hand in its output.
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)
        return await asyncio.shield(task)

    async def _decide(self, call: Call) -> Decision:
        async with self._one_question:
            if self._settings.allows(call.name) or call.name in self._always:
                return Decision(True)
            if self._settings.sdk.get("permission_mode") == "dontAsk":
                return Decision(False, "This call is not on the allow list.")
            if call.name == "AskUserQuestion":
                return await self._relay_questions(call)
            if self._settings.approve:
                return await self._ask_function(self._settings.approve, call)
            reason = policy.concern(call.name, call.input, self._settings)
            reason = reason or (f"it is {call.note}" if call.note else "")
            title = _TITLES.get(call.name, f"Use {call.name}?") + (f" {reason.capitalize()}." if reason else "")
            choices = {"allow": "Allow", "always": f"Always allow {call.name}", "deny": "Deny"}
            answer = await self._lifecycle.questioner.ask(
                question(title, choices, call=call, text_label="Reason for denying")
            )
            if answer is None:
                return self._nobody(call, f"{call.name} needs approval{f' ({reason})' * bool(reason)}")
            if answer.values == ("always",):
                self._always.add(call.name)
            return Decision(answer.values[0] != "deny", f"The user denied this call. {answer.text}".strip())

    async def _ask_function(self, approve: Callable[..., Any], call: Call) -> Decision:
        def decide() -> Any:
            try:
                return approve(ToolCall._of(call))
            except SystemExit as error:
                raise RuntimeError("SystemExit") from error

        try:
            verdict = await asyncio.to_thread(decide)
            verdict = await verdict if inspect.isawaitable(verdict) else verdict
            if verdict not in (True, False, None):
                raise TypeError(f"it returned {one_line(repr(verdict), 40)}, not True or False")
        except Exception as error:
            message = f"Your approve function failed on {call.name} ({type(error).__name__}: {error}). Mend it."
            return self._refuse(call, Failure("approval", message))
        return Decision(bool(verdict), "The user's rules denied this call.")

    async def _relay_questions(self, call: Call) -> Decision:
        answers = {}
        for item in call.input.get("questions", ()):
            choices = [Choice(o["label"], o["label"], o.get("description", "")) for o in item.get("options", ())]
            how = {"multiple": bool(item.get("multiSelect")), "text_label": "Your own answer", "text_is_answer": True}
            answer = await self._lifecycle.questioner.ask(question(item["question"], choices, **how))
            if answer is None:
                return self._nobody(call, f"The agent asked {one_line(item['question'], 100)!r}")
            answers[item["question"]] = ", ".join(filter(None, [*answer.values, answer.text]))
        return Decision(True, input={**call.input, "answers": answers})

    def _nobody(self, call: Call, need: str) -> Decision:
        fix = f"To go on without asking, use --allow {call.name} (in Python, allowed_tools=[{call.name!r}])."
        return self._refuse(call, Failure("approval", f"{need}, and nobody can answer here. {fix}"))

    def _refuse(self, call: Call, failure: Failure) -> Decision:
        self._transcript.deny_call(call, failure.message)
        self._lifecycle.halt(failure)
        # Any reply would send the model off on another request before the interrupt lands.
        raise asyncio.CancelledError

    async def _execute(self, call: Call, arguments: Json) -> ToolResult:
        execution, settings = Execution(), self._settings
        if call.name == "python":
            assert settings.namespace is not None
            work = partial(execution.run_code, arguments["code"], settings.namespace)
        else:
            work = partial(execution.run_function, partial(settings.functions[call.name].call, arguments), result_text)

        def begin() -> None:
            self._transcript.start_call_here(call, arguments["code"] if call.name == "python" else None)
            work()

        running = asyncio.create_task(errands.perform(errands.Errand(begin, self._lifecycle, self._lifecycle.stop)))
        limit, waited = self._time_limit(), 0.0
        notes: list[Output] = []
        try:
            while not (await asyncio.wait([running], timeout=0.2))[0]:
                self._show(call, execution, notes)
                waited += 0.2 * execution.began
                if waited > limit and not notes:
                    notes.append(Output(f"The code was stopped after {limit:g} s.", stderr=True))
                    running.cancel()
        except asyncio.CancelledError:
            running.cancel()
            await asyncio.wait([running])
            raise
        finally:
            self._show(call, execution, notes)
        return _for_model(
            call.outputs, failed=execution.capture.failed or running.cancelled() or bool(running.exception())
        )

    def _show(self, call: Call, execution: Execution, notes: list[Output]) -> None:
        self._transcript.show_outputs(call, execution.capture.outputs() + notes)
        self._transcript.show_bindings(call, execution.created.copy(), execution.rebound.copy())

    def _time_limit(self) -> float:
        """Where somebody is watching, they decide how long is too long."""
        default = "inf" if self._lifecycle.questioner.attended else _UNATTENDED_CODE_SECONDS
        return float(os.environ.get("AGENT_NOTEBOOK_CODE_SECONDS") or default)


def _for_model(outputs: list[Output], *, failed: bool) -> ToolResult:
    images = [output.image for output in outputs if output.image]
    texts = [output.text.removesuffix("\n") for output in outputs]
    if len(images) > RESULT_IMAGES:
        texts.append(f"[… {len(images) - RESULT_IMAGES} images cut …]")
    text = cut(encodable(without_colours("\n".join(texts))), RESULT_CHARS)
    return ToolResult(text or "(no output)", tuple(images[:RESULT_IMAGES]), failed)
