"""Agent code, run as a cell would be, but outside the history and with its output captured."""

from __future__ import annotations

import ast
import asyncio
import inspect
from collections.abc import Awaitable, Callable
from contextlib import nullcontext, suppress
from types import CodeType
from typing import Any, cast

from .._core.limits import RESULT_CHARS, cut
from .._core.transcript import Json, Output
from . import errands
from .capture import Capture
from .host import Host
from .printing import Printer
from .private_asyncio import due_callbacks_replaced
from .spawned import Spawned


class Execution:
    """Other threads may read `capture` while one of the `run_` methods is going."""

    def __init__(
        self, host: Host, *, prints_to_fit: bool = False, to_cell: Callable[[str, Json], bool] = lambda *_: False
    ) -> None:
        """`to_cell` gets what the code's threads and subprocesses put out after it has ended."""
        self._host = host
        self._printing = Printer().fitting if prints_to_fit else nullcontext
        self.capture = Capture(has_page=host.has_page)
        self._spawned = self.capture.spawned = Spawned(self.capture, to_cell)

    def run_code(self, code: str, namespace: Json, before: Callable[[str], None]) -> None:
        """`before` is given the plain Python, just before that runs."""
        self._guarded(lambda: self._evaluate(code, namespace, before))

    def run_function(self, function: Callable[[], Any], as_text: Callable[[Any], str | None]) -> None:
        def call() -> None:
            value = function()
            value = _await(value, self._host) if inspect.isawaitable(value) else value
            if (text := as_text(value)) is None:
                self.capture.display(self._host.bundle(value))
            else:
                self.capture.add(Output(cut(text, RESULT_CHARS)))

        self._guarded(call)

    def _guarded(self, work: Callable[[], None]) -> None:
        try:
            with self._host.capturing(self.capture):
                try:
                    work()
                finally:
                    self._spawned.end_call()
        except BaseException as error:
            self.capture.error(error)

    def _evaluate(self, code: str, namespace: Json, before: Callable[[str], None]) -> None:
        source, filename = self._host.to_python(code)
        statements = ast.parse(source, "<agent>").body
        steps = [_compiled(statement, filename, last=statement is statements[-1]) for statement in statements]
        value = None
        before(source)
        for step in steps:
            if errands.was_interrupted():  # IPython swallows an interrupt of !command or %run
                raise KeyboardInterrupt
            with self._printing():  # for each statement, since the one before may have imported a library
                value = eval(step, namespace)
                if step.co_flags & inspect.CO_COROUTINE:
                    value = _await(value, self._host)
        if value is not None and not source.rstrip().endswith(";"):
            with self._printing():
                self.capture.display(self._host.bundle(value))


def _compiled(statement: ast.stmt, filename: str, *, last: bool) -> CodeType:
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    if last and isinstance(statement, ast.Expr):
        return cast(CodeType, compile(ast.Expression(statement.value), filename, "eval", flags, dont_inherit=True))
    return cast(CodeType, compile(ast.Module([statement], []), filename, "exec", flags, dont_inherit=True))


def _await(awaitable: Awaitable[Any], host: Host) -> Any:
    async def guarded() -> tuple[Any, BaseException | None]:
        try:
            return await awaitable, None
        except (SystemExit, KeyboardInterrupt) as error:  # from a task, these would stop the kernel's loop
            return None, error

    loop, own = _loop_for_await(host)
    try:
        with due_callbacks_replaced(loop):
            task = loop.create_task(guarded())
            try:
                value, error = loop.run_until_complete(task)
            finally:
                task.cancel()
    finally:
        if own:
            loop.close()
    if error:
        raise error
    return value


def _loop_for_await(host: Host) -> tuple[asyncio.AbstractEventLoop, bool]:
    """The kernel's own loop, so that the user's async objects work; otherwise a new one, to be closed."""
    with suppress(RuntimeError):
        loop = asyncio.get_running_loop()
        # Re-entering the kernel's loop under the original nest_asyncio loses the cells that are queued.
        if loop.run_until_complete.__module__ != "nest_asyncio":
            import nest_asyncio2

            nest_asyncio2.apply(loop)
            if host.cell_is_running():  # between cells, turning the kernel's loop would run the next cell in here
                return loop, False
    return asyncio.new_event_loop(), True
