"""Agent code, run as a cell would be, but outside the history and with its output captured."""

from __future__ import annotations

import ast
import asyncio
import inspect
import re
import traceback
from collections.abc import Awaitable, Callable
from contextlib import nullcontext, suppress
from typing import Any

from .._limits import RESULT_CHARS, cut
from .._transcript import Json, Output
from .capture import Capture
from .shell import current_shell

_MISSING = object()


class Execution:
    """Other threads may read `capture` while one of the `run_` methods is going."""

    def __init__(self) -> None:
        self._shell = current_shell()
        self.capture = Capture(self._shell)
        self.began = self.failed = False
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
        self.began = True
        try:
            with self.capture.active():
                work()
        except BaseException as error:
            self.failed = True
            self.capture.add(Output(error_text(error), stderr=True))

    def _evaluate(self, code: str, namespace: Json) -> None:
        shell = self._shell
        source = shell.transform_cell(code) if shell else code
        filename = shell.compile.cache(source, raw_code=code) if shell else "<agent>"
        statements = ast.parse(source, "<agent>").body
        last = statements[-1] if statements else None
        parts: list[tuple[Any, str]] = [(ast.Module(statements, []), "exec")]
        if isinstance(last, ast.Expr):
            parts = [(ast.Module(statements[:-1], []), "exec"), (ast.Expression(last.value), "eval")]
        value = None
        with shell.builtin_trap if shell else nullcontext():
            for tree, mode in parts:
                compiled = compile(tree, filename, mode, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
                value = eval(compiled, namespace)
                if compiled.co_flags & inspect.CO_COROUTINE:
                    value = _await(value)
        if value is not None and not source.rstrip().endswith(";"):
            self.capture.show(value)


def error_text(error: BaseException) -> str:
    """A short traceback with no paths or cell numbers, so that the same error always reads the same."""
    lines = []
    frames = [
        traceback.FrameSummary(frame.f_code.co_filename, number, frame.f_code.co_name)
        for frame, number in traceback.walk_tb(error.__traceback__)
        if not re.match(r"agent_notebook\.|IPython\.|asyncio\.|nest_asyncio|ast$", frame.f_globals.get("__name__", ""))
    ]
    if frames:
        where = frames[0]
        lines.append(f"Line {where.lineno}: {where.line}" if where.line else f"Line {where.lineno}")
    message = traceback.format_exception_only(type(error), error)
    lines += [line.rstrip("\n") for line in message if not line.startswith('  File "')]
    return cut("\n".join(lines), RESULT_CHARS // 6)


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
            return loop, False
    return asyncio.new_event_loop(), True
