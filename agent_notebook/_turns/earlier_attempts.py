"""One turn's dealings with what its earlier attempts changed, in this kernel or in one before it."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from .._core import shared_loop
from .._core.transcript import Notice
from .._records import past_changes
from .._records.folder import digest_of
from .._requests.lifecycle import Lifecycle
from .._requests.settings import Settings
from .conversation import Turn
from .debts import Debt, ask_to_run_over, edit_of, paid_of
from .overwriting import ask_to_overwrite
from .taking_back import Journals
from .undo.files import FileCopies, FileStep, WrittenFile, name_of
from .undo.journal import Unrestored
from .undo.report import NO_COPY


class EarlierAttempts:
    def __init__(self, turn: Turn, key: str, journals: Journals, settings: Settings, lifecycle: Lifecycle[Any]) -> None:
        self._turn, self._journals, self._cwd, self._lifecycle = turn, journals, settings.cwd, lifecycle
        # A script that keeps no records means each of its runs as a new request.
        self._is_repeatable = turn.rewinds and (turn.cell_id is not None or settings.cache != "off")
        self._asker = digest_of(settings.cwd, turn.cell_id or key)
        self._attempt = f"{os.getpid()} {turn.execution}"
        cell = digest_of(settings.cwd, turn.cell_id) if turn.cell_id else None
        self._writer = past_changes.Writer(cell, digest_of(settings.cwd, turn.origin.prompt))

    async def clear_what_code_changed(self) -> None:
        """Before anything runs. Raises `Failure` unless the earlier change is gone, or the user goes on over it."""
        variables = [debt for debt in self._journals.debts_of(self._turn) if not debt.is_file]
        await self._ask(variables + await shared_loop.in_thread(self._write_debts))
        await ask_to_overwrite(self._journals.reworked_of(self._turn), self._turn, self._lifecycle)
        self._journals.let_overwrite(self._turn)

    async def clear_files(self) -> None:
        """Likewise, but only before the model is asked, since a replay leaves an edit that it finds in place."""
        await self._ask(await shared_loop.in_thread(self._file_debts))

    def note_edit(self, step: FileStep) -> None:
        past_changes.note_edit(edit_of(step), self._asker, self._attempt)

    def files_created(self) -> set[Path]:
        return past_changes.created_by(self._writer)

    def note_writes(self, created: set[Path], written: list[WrittenFile]) -> None:
        for path in created:
            past_changes.note_created(path, self._writer)
        for step in written:
            past_changes.note_write(edit_of(step), self._writer, self._attempt)

    def begin_again(self) -> list[Notice]:
        return self._journals.begin_again(self._turn)

    def _file_debts(self) -> list[Debt]:
        edits = past_changes.standing_edits(self._asker, self._attempt) if self._is_repeatable else []
        debts = [self._debt(FileStep, edit, NO_COPY) for edit in edits]
        return self._unpaid(debts + [debt for debt in self._journals.debts_of(self._turn) if debt.is_file])

    def _write_debts(self) -> list[Debt]:
        is_retry = self._turn.replaces is not None  # which may share its cell's execution with the turn it replaces
        if not (self._is_repeatable or is_retry):
            return []
        writes = past_changes.standing_writes(self._writer, None if is_retry else self._attempt)
        return self._unpaid([self._debt(WrittenFile, edit, "its code wrote to the file") for edit in writes])

    def _debt(self, kind: type[FileStep], edit: past_changes.Edit, reason: str) -> Debt:
        step = kind.found(path := Path(edit.path), name_of(path, self._cwd), edit.before, edit.after, FileCopies(0))
        return Debt(self._turn.origin, Unrestored(step.name, reason, step, {}, 0))

    def _unpaid(self, debts: list[Debt]) -> list[Debt]:
        self._journals.forgive(paid := paid_of(debts, sees_cells=True))
        return [debt for debt in debts if debt not in paid]

    async def _ask(self, debts: list[Debt]) -> None:
        if debts:
            await ask_to_run_over(debts, self._lifecycle, self._turn.cell_id)
            self._journals.forgive(debts)
