"""The tools of one run, as the engine calls on them, and the workbench of those that run in this process."""

from __future__ import annotations

import asyncio
import math
from collections.abc import Callable, Coroutine
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from .._claude.contract import Halted
from .._core import shared_loop
from .._core.limits import RESULT_CHARS, RESULT_IMAGES, cut
from .._core.tools.read_cells import extent_of
from .._core.tools.tool import Decision, NewCell, Screening, ToolResult
from .._core.transcript import Call, Json, Notice, Output
from .._hosts import errands
from .._hosts.execution import Execution
from .._output.live.displays import send_to_cell
from .._output.render.safe import encodable, without_colours
from .._requests.cell_reader import CellReader, CellsRead
from .._requests.lifecycle import Lifecycle
from .._requests.request import Request
from .._values.sent.displayed import with_displayed
from .approvals import Approvals
from .earlier_attempts import EarlierAttempts
from .outputs import kept
from .tracking import Tracker
from .undo.files import FileStep
from .undo.journal import Journal

T = TypeVar("T")
_UNATTENDED_CODE_SECONDS = 600
_OUTPUT_SECONDS = 0.2  # between looks at what running code has shown


class Toolbox:
    """Use it in `async with`, for the length of the run. Leaving it waits until no code of the run is going on."""

    def __init__(
        self,
        request: Request,
        lifecycle: Lifecycle[Any],
        always_allowed: set[str],
        journal: Journal,
        attempts: EarlierAttempts | None = None,
    ) -> None:
        self.journal, self._attempts = journal, attempts  # a row of a map has no attempts
        self.edits: dict[str, FileStep] = {}  # by the id of the call
        self._lifecycle, self._transcript, self._settings = lifecycle, lifecycle.transcript, request.settings
        self._code_seconds = request.code_seconds
        self._tracker = Tracker(journal, request.settings, lifecycle.transcript, self._note_edit, attempts)
        self.created, self.created_in_record = self._tracker.created, self._tracker.created_in_record
        self._approvals = Approvals(lifecycle, request.settings, always_allowed, self._tracker.warnings, self)
        self.cells = request.cells or CellReader(lifecycle.host)
        self._named_cells: dict[str, CellsRead] = {}  # by call, so that what is sent is what its card named
        self._tasks: set[asyncio.Future[Any]] = set()
        self._halted = False
        self.after_call: Callable[[Call], None] | None = None
        self.prints_to_fit = True  # a record's code must print as it did when it was recorded
        self.compares_spawned = True

    async def __aenter__(self) -> Toolbox:
        self._lifecycle.on_halt = self._halt
        return self

    async def __aexit__(self, *_: object) -> None:
        self._halt()
        if self._tasks:
            self._transcript.set_activity("Stopping")
            await asyncio.wait(self._tasks)
        await self._tracker.finish()

    async def screen(self, call: Call, arguments: Json) -> Screening:
        screening = await self._approvals.screen(call, arguments)
        await self._tracker.before_call(call, arguments)
        if self._halted:
            raise Halted
        return screening

    async def permit(self, call: Call) -> Decision:
        self._tracker.not_approved(call)
        decision = await self._in_own_task(self._approvals.decide(call))
        if decision.allowed:
            await self._tracker.before_call(call, call.input)
        return decision

    async def run_tool(self, call: Call) -> ToolResult:
        return await self._in_own_task(self._run_tool(call))

    async def _run_tool(self, call: Call) -> ToolResult:
        result = await self._settings.tool(call.name).run(call, self)
        if not result.images:
            return result
        text, images = await shared_loop.in_thread(with_displayed, result.text, result.images, self._settings.long_edge)
        return replace(result, text=text, images=tuple(images))

    async def edit_here(self, call: Call, edit: Callable[[], None]) -> None:
        """For a replay, where no CLI changes the call's file."""
        await self._tracker.before_call(call, call.input)
        edit()  # not in a thread, which a stop would leave running
        await self._tracker.after_call(call)

    async def call_ended(self, call: Call) -> None:
        await self._tracker.after_call(call)
        if self.after_call:
            await shared_loop.in_thread(self.after_call, call)

    async def run_code(self, call: Call, code: str) -> ToolResult:
        execution = self._execution(prints_to_fit=self.prints_to_fit)
        namespace = self._settings.namespace
        assert namespace is not None
        before = partial(self._tracker.before_code, call, namespace=namespace)
        return await self._carry_out(call, execution, lambda: execution.run_code(code, namespace, before), code)

    async def take_back(self) -> list[Notice]:
        """Restore what this run has changed, so that it can begin again. The notices say so."""
        notices: list[Notice] = []
        if attempts := self._attempts:
            await self._lifecycle.perform_whole(lambda: notices.extend(attempts.begin_again()))
        return notices

    async def run_function(
        self, call: Call, function: Callable[[], Any], as_text: Callable[[Any], str | None]
    ) -> ToolResult:
        execution = self._execution(prints_to_fit=False)
        return await self._carry_out(call, execution, lambda: execution.run_function(function, as_text), None)

    async def name_cells(self, call: Call) -> str:
        read = self._named_cells[call.id] = await self.cells_for(call.input)
        return "\n".join([read.label, "", *read.names])

    async def read_cells(self, call: Call) -> ToolResult:
        self._transcript.start_call_here(call, None)
        read = self._named_cells.pop(call.id, None) or await self.cells_for(call.input)
        self._transcript.note_call(call, read.label)
        self._transcript.show_outputs(call, [Output(read.text), *(Output("", image=image) for image in read.images)])
        return ToolResult(read.text, tuple(read.images))

    async def cells_for(self, arguments: Json) -> CellsRead:
        return await shared_loop.in_thread(self.cells.read, *extent_of(arguments), RESULT_CHARS)

    async def propose_cell(self, call: Call, code: str) -> NewCell:
        outcome = await self._lifecycle.propose_cell(code)
        self._transcript.note_call(call, "not added; copy it from here" if outcome == "not added" else outcome)
        return outcome

    def _note_edit(self, call: Call, step: FileStep) -> None:
        self.edits[call.id] = step
        if self._attempts and step.before != step.after:
            self._attempts.note_edit(step)

    def _execution(self, *, prints_to_fit: bool) -> Execution:
        to_cell = partial(send_to_cell, self._transcript)
        return Execution(self._lifecycle.host, prints_to_fit=prints_to_fit, to_cell=to_cell)

    def _halt(self) -> None:
        """Withdraw any question, interrupt any code, and start no more."""
        if not self._halted:
            self._halted = True
            for task in self._tasks:
                task.cancel()

    async def _in_own_task(self, work: Coroutine[Any, Any, T]) -> T:
        """The SDK's tasks are cancelled too bluntly to let interrupted code hand in its output."""
        if self._halted:
            work.close()
            raise Halted
        self._tasks.add(task := self._lifecycle.spawn(work))
        task.add_done_callback(self._forget)
        await asyncio.wait([task])
        if self._halted or task.cancelled():
            raise Halted
        result: T = task.result()
        return result

    def _forget(self, task: asyncio.Future[Any]) -> None:
        self._tasks.remove(task)
        if not task.cancelled():
            task.exception()  # or asyncio would print it, where the caller has been cancelled

    async def _carry_out(
        self, call: Call, execution: Execution, work: Callable[[], None], code: str | None
    ) -> ToolResult:
        def begin() -> None:
            self._transcript.start_call_here(call, code)
            work()

        limit, elapsed = self._time_limit(), 0.0
        notes: list[Output] = []
        errand = errands.Errand(begin, self._lifecycle, self._lifecycle.stop, partial(self._tracker.after_code, call))
        running = asyncio.create_task(errands.perform(errand, self._lifecycle.host.submit))
        try:
            while not (await asyncio.wait([running], timeout=_OUTPUT_SECONDS))[0]:
                self._transcript.show_outputs(call, execution.capture.outputs() + notes)
                if call.ran:
                    elapsed += _OUTPUT_SECONDS
                if elapsed > limit and not notes:
                    notes.append(Output(f"The code was stopped after {limit:g} s.", stderr=True))
                    running.cancel()
        except asyncio.CancelledError:
            if not notes:  # a second cancellation would end the wait for the code
                running.cancel()
            await asyncio.wait([running])
            raise
        finally:
            outputs = execution.capture.outputs() + notes
            unordered = execution.capture.unordered() if self.compares_spawned else []
            self._transcript.show_outputs(call, kept(unordered + outputs))
        failed = execution.capture.failed or running.cancelled() or bool(running.exception())
        return replace(_for_model(outputs, failed=failed), changes=tuple(call.changes))

    def _time_limit(self) -> float:
        """Where somebody is watching, they decide how long is too long."""
        return self._code_seconds or (math.inf if self._lifecycle.questioner.attended else _UNATTENDED_CODE_SECONDS)


def _for_model(outputs: list[Output], *, failed: bool) -> ToolResult:
    images = [output.image for output in outputs if output.image]
    texts = [output.words.removesuffix("\n") for output in outputs]
    if len(images) > RESULT_IMAGES:
        texts.append(f"[… {len(images) - RESULT_IMAGES} images cut …]")
    text = cut(encodable(without_colours("\n".join(texts))), RESULT_CHARS)
    return ToolResult(text or "(no output)", tuple(images[:RESULT_IMAGES]), failed)
