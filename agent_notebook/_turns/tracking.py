"""Noting in a turn's journal what each of its tool calls changes."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from .._core import shared_loop
from .._core.transcript import Call, Json, Transcript, walk_calls
from .._requests.settings import Settings
from .._values.variables.context import words_in
from .earlier_attempts import EarlierAttempts
from .undo.code_writes import CodeWrites
from .undo.effects import effects_in
from .undo.files import FileStep, WrittenFile, name_of
from .undo.journal import Journal
from .undo.variables import VariableWatch

IN_PLACE = "already in the file"


class Tracker:
    def __init__(
        self,
        journal: Journal,
        settings: Settings,
        transcript: Transcript,
        on_edit: Callable[[Call, FileStep], None],
        attempts: EarlierAttempts | None,
    ) -> None:
        self._on_edit, self._attempts = on_edit, attempts
        self.created: set[Path] = set()  # the files that this run's code made afresh
        self.created_in_record: set[Path] = set()
        self._writes: dict[Call, CodeWrites] = {}
        self._journal, self._settings, self._transcript = journal, settings, transcript
        self._watches: dict[Call, VariableWatch] = {}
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
        if self._attempts:
            own = self._attempts.files_created() | self.created_in_record | self._new_files()
            self._writes[call] = CodeWrites(self._settings.cwd, self._journal.file_copies, own)

    def after_code(self, call: Call) -> None:
        written = self._finish_writes(call)
        if watch := self._watches.pop(call, None):
            self._journal.steps.append(step := watch.finish())
            self._journal.effects += [f"anything done to or through {name}" for name in step.unwatched]
            changes = [*step.changes, *(file.change for file in written)]
            self._transcript.show_changes(call, changes, can_undo=self._settings.undo)

    def _finish_writes(self, call: Call) -> list[WrittenFile]:
        if not (self._attempts and (writes := self._writes.pop(call, None))):
            return []
        created, written = writes.finish()
        for step in written:
            if step.path in self._new_files():  # begun afresh by an earlier call, so adding to it repeats nothing
                step.discard()
        written = [step for step in written if step.path not in self._new_files()]
        self._attempts.note_writes(set(created) - self._attempts.files_created() if created else set(), written)
        self.created.update(created)
        self._journal.steps += written
        return written

    def _new_files(self) -> set[Path]:
        by_tools = {step.path for step in self._journal.steps if type(step) is FileStep and step.before is None}
        return self.created | by_tools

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
            # A replay that finds its edit in the file makes no call, and has put the step in the journal itself.
            if (
                began
                and IN_PLACE not in call.note
                and call.status != "denied"
                and tool.may_change != "nothing"
                and call not in self._tracked
            ):
                self._journal.effects.append(f"{call.name} ({tool.gist(call.input)})")

    def _variables(self) -> Mapping[str, Any]:
        return self._settings.variables
