"""Noting in a turn's journal what each of its tool calls changes."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from .. import _shared_loop as shared_loop
from .._settings import Settings
from .._transcript import Call, Json, Transcript, walk_calls
from .._undo.effects import effects_in
from .._undo.files import FileStep, name_of
from .._undo.journal import Journal
from .._undo.variables import Watch
from .._variables.context import words_in


class Tracker:
    def __init__(
        self, journal: Journal, settings: Settings, transcript: Transcript, on_edit: Callable[[Call, FileStep], None]
    ) -> None:
        self._on_edit = on_edit
        self._journal, self._settings, self._transcript = journal, settings, transcript
        self._watches: dict[Call, Watch] = {}
        self._files: dict[Call, FileStep] = {}
        self._tracked: set[Call] = set()

    async def warnings(self, call: Call) -> list[str]:
        """For the call's approval card: what could not be undone."""
        code = self._settings.tool(call.name).code(call.input)
        if code is None or not self._settings.undo:
            return []
        with suppress(SyntaxError):
            code = self._settings.host.to_python(code)[0]
        return await shared_loop.in_thread(self._journal.copies.warnings, code, self._variables())

    def before_code(self, call: Call, source: str, namespace: Json) -> None:
        """This and `after_code` are for the thread that runs it."""
        self._tracked.add(call)
        self._watches[call] = self._journal.copies.watch(source, namespace, self._variables)
        self._journal.namespace = namespace
        self._journal.reads |= words_in(source)
        self._journal.effects += effects_in(source, namespace)

    def after_code(self, call: Call) -> None:
        if watch := self._watches.pop(call, None):
            self._journal.steps.append(step := watch.finish())
            self._journal.effects += [f"anything done to or through {name}" for name in step.unwatched]
            self._transcript.show_changes(call, step.changes, can_undo=self._settings.undo)

    async def before_call(self, call: Call, arguments: Json) -> None:
        """Called again once the call is approved, since the user may have edited the file meanwhile."""
        tool, cwd = self._settings.tool(call.name), self._settings.cwd
        if not (tool.file_is_copied and (given := tool.file(arguments))):
            return
        path = cwd / os.path.expanduser(given)
        name = name_of(path, cwd)
        if earlier := self._files.pop(call, None):
            earlier.discard()
        self._tracked.add(call)
        self._files[call] = await shared_loop.in_thread(FileStep, path, name, self._journal.file_copies)

    def not_approved(self, call: Call) -> None:
        """Whatever happens to its file now is not the agent's doing."""
        if step := self._files.pop(call, None):
            step.discard()

    async def after_call(self, call: Call) -> None:
        step = self._files.pop(call, None)
        if step is None:
            return
        changed = await shared_loop.in_thread(step.finish)
        self._on_edit(call, step)
        if changed:
            self._journal.steps.append(step)
            self._transcript.show_changes(call, [step.change], can_undo=self._settings.undo)

    async def finish(self) -> None:
        for call in list(self._files):
            if call.status in ("failed", "denied"):
                self.not_approved(call)
            await self.after_call(call)  # a stop may have come between the write and the news of it
        for call in walk_calls(self._transcript.blocks):
            tool = self._settings.tool(call.name)
            began = call.started is not None or call.duration is not None
            if began and call.status != "denied" and tool.may_change != "nothing" and call not in self._tracked:
                self._journal.effects.append(f"{call.name} ({tool.gist(call.input)})")

    def _variables(self) -> Mapping[str, Any]:
        return self._settings.variables
