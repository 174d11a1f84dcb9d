"""Agent code, run as a cell would be, but outside the history and with its output captured."""

from __future__ import annotations

import ast
import asyncio
import inspect
from collections.abc import Awaitable, Callable
from contextlib import nullcontext, suppress
from types import CodeType
from typing import Any, cast

from .._limits import RESULT_CHARS, cut
from .._transcript import Json, Output
from . import errands
from .capture import Capture
from .cells import cell_is_running, current_shell

_MISSING = object()


class Execution:
    """Other threads may read `capture` while one of the `run_` methods is going."""

    def __init__(self) -> None:
        self._shell = current_shell()
        self.capture = Capture(self._shell)
        self.created: list[str] = []
        self.rebound: list[str] = []

    def run_code(self, code: str, namespace: Json) -> None:
        before = dict(namespace)
        try:
            self._guarded(lambda: self._evaluate(code, namespace))
        finally:
            for name, value in list(namespace.items()):
                if not name.startswith("_") and before.get(name, _MISSING) is not value and not inspect.ismodule(value):
                    (self.rebound if name in before else self.created).append(name)

    def run_function(self, function: Callable[[], Any], as_text: Callable[[Any], str | None]) -> None:
        def call() -> None:
            value = function()
            value = _await(value) if inspect.isawaitable(value) else value
            if (text := as_text(value)) is None:
                self.capture.show(value)
            else:
                self.capture.add(Output(cut(text, RESULT_CHARS)))

        self._guarded(call)

    def _guarded(self, work: Callable[[], None]) -> None:
        try:
            with self.capture.active():
                work()
        except BaseException as error:
            self.capture.error(error)

    def _evaluate(self, code: str, namespace: Json) -> None:
        shell = self._shell
        source = shell.transform_cell(code) if shell else code
        filename = shell.compile.cache(source, raw_code=code) if shell else "<agent>"
        statements = ast.parse(source, "<agent>").body
        steps = [_compiled(statement, filename, last=statement is statements[-1]) for statement in statements]
        value = None
        with shell.builtin_trap if shell else nullcontext():
            for step in steps:
                if errands.was_interrupted():  # IPython swallows an interrupt of !command or %run
                    raise KeyboardInterrupt
                value = eval(step, namespace)
                if step.co_flags & inspect.CO_COROUTINE:
                    value = _await(value)
        if value is not None and not source.rstrip().endswith(";"):
            self.capture.show(value)


def _compiled(statement: ast.stmt, filename: str, *, last: bool) -> CodeType:
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    if last and isinstance(statement, ast.Expr):
        return cast(CodeType, compile(ast.Expression(statement.value), filename, "eval", flags, dont_inherit=True))
    return cast(CodeType, compile(ast.Module([statement], []), filename, "exec", flags, dont_inherit=True))


def _await(awaitable: Awaitable[Any]) -> Any:
    async def guarded() -> tuple[Any, BaseException | None]:
        try:
            return await awaitable, None
        except (SystemExit, KeyboardInterrupt) as error:  # from a task, these would stop the kernel's loop
            return None, error

    loop, own = _loop_for_await()
    due = len(getattr(loop, "_ready", ()))
    task = loop.create_task(guarded())
    try:
        value, error = loop.run_until_complete(task)
    finally:
        task.cancel()
        # The pass of the loop that we are inside has counted its callbacks, and crashes if we have used them up.
        for _ in range(due):
            loop.call_soon(lambda: None)
        if own:
            loop.close()
    if error:
        raise error
    return value


def _loop_for_await() -> tuple[asyncio.AbstractEventLoop, bool]:
    """The kernel's own loop, so that the user's async objects work; otherwise a new one, to be closed."""
    with suppress(RuntimeError):
        loop = asyncio.get_running_loop()
        # Re-entering the kernel's loop under the original nest_asyncio loses the cells that are queued.
        if loop.run_until_complete.__module__ != "nest_asyncio":
            import nest_asyncio2

            nest_asyncio2.apply(loop)
            if cell_is_running():  # between cells, turning the kernel's loop would run the next cell inside this code
                return loop, False
    return asyncio.new_event_loop(), True
