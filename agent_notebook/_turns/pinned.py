"""A record's code on today's data. Its words are held back until it is known that nothing differs."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from .._core import shared_loop
from .._core.errors import Failure
from .._core.limits import RESULT_CHARS, cut, one_line
from .._core.transcript import Block, Call, Notice, walk_calls
from .._records.format import StoredBlock, StoredCall, StoredContext, StoredFile
from .._records.searches import search_digest
from .._records.turn_files import TurnFile
from .._requests.lifecycle import Lifecycle
from .._requests.settings import Settings
from .._values.file_digest import TOO_LARGE, file_digest
from .outputs import same_findings
from .recorded_edits import RecordedEdits
from .replay import UNCHECKED, figures_in, run_recorded
from .toolbox import Toolbox
from .undo.files import FileCopies

NEW_CODE = "To have new code written, run this cell with --cache refresh."
_READ_LINES = 2_000  # as the CLI's Read


class PinnedTurn:
    """`differences` says why the recorded words no longer hold. It may begin with some, such as a changed input."""

    def __init__(
        self, found: TurnFile, settings: Settings, lifecycle: Lifecycle[Any], toolbox: Toolbox, differences: list[str]
    ) -> None:
        self._found, self._settings, self._toolbox = found, settings, toolbox
        self._transcript, self._record = lifecycle.transcript, found.record
        self.differences = differences
        self.not_repeated: list[str] = []
        self._today: dict[str, Call] = {}  # by id: the calls whose results hold today
        self._unchecked: set[str] = set()
        self._skipped_a_change = False

    @property
    def calls(self) -> list[Call]:
        return list(self._today.values())

    async def run(self, begun: Sequence[Block]) -> None:
        """`begun` is what a replay had shown before the user chose to pin it. Its calls are not made a second time."""
        self._transcript.set_activity("Running the recorded code")
        made = {call.id: call for call in walk_calls(begun) if call.code is not None or call.changes}
        for block in begun:
            self._transcript.remove(block)
        sent = "".join(block.text for block in self._record.blocks if isinstance(block, StoredContext))
        if (cells := self._toolbox.cells.attached) and cells.compared_with(sent) == "changed":
            self.differences.append("The cells above have changed.")
        for recorded in _stored_calls(self._record.blocks):
            if call := made.get(recorded.id):
                self._transcript.note_call(self._show(call), "")
            if self._settings.tool(recorded.name).on_replay == "run again" and recorded.ran:
                if call is None:
                    call = self._show(Call(recorded.id, recorded.name, recorded.input, "waiting"))
                    await run_recorded(call, self._found.trusted, self._settings, self._transcript, self._toolbox)
                await self._compare(recorded.restored(), call)
            elif call is None and recorded.status in ("done", "failed"):
                await self._check(recorded)
        if self._transcript.code:
            self._found.trust()

    def show_as_replay(self) -> None:
        """For where nothing differs: the recorded words go back between the calls."""
        for call in self.calls:
            self._transcript.remove(call)
        self._restore(self._record.blocks, None)
        self._transcript.set_scripted(self._record.scripted)
        self._transcript.set_model(self._record.model)
        self._transcript.mark_replayed(self._record.recorded_at.isoformat(), len(self._unchecked))

    def explain(self) -> None:
        reasons = " ".join(dict.fromkeys(self.differences))
        self._transcript.add(Notice(f"{reasons} The recorded answer is left out."))
        if self.not_repeated:
            calls = "; ".join(self.not_repeated)
            self._transcript.add(Notice(f"Not repeated, so with no result or effect today: {calls}.", warning=True))

    def _restore(self, blocks: Iterable[StoredBlock], parent: Call | None) -> None:
        for block in blocks:
            if isinstance(block, StoredCall):
                call = self._today.get(block.id) or block.restored(UNCHECKED if block.id in self._unchecked else "")
                self._transcript.add(call, parent)
                self._restore(block.children, call)
            else:
                self._transcript.add(block.restored(), parent)

    def _show(self, call: Call) -> Call:
        self._today[call.id] = call
        self._transcript.add(call)
        return call

    async def _compare(self, old: Call, new: Call) -> None:
        if new.status == "failed" and old.status != "failed":
            error = one_line((new.result or "").strip().rpartition("\n")[2], 200)
            raise Failure("replay", f"The recorded code fails on today's data ({error}). {NEW_CODE}")
        same = await shared_loop.in_thread(same_findings, old, new)
        # Code that prints nothing still tells the model of a change such as "344 → 34 rows".
        told = json.dumps(self._record.entries, ensure_ascii=False)
        resized = any("→" in change.summary and change.summary not in told for change in new.changes)
        if not same or resized or figures_in(old.outputs) != figures_in(new.outputs):
            self.differences.append("The recorded code gives other results today.")

    async def _check(self, recorded: StoredCall) -> None:
        tool = self._settings.tool(recorded.name)
        named = f"{tool.shown_name} ({one_line(tool.gist(recorded.input), 100)})"
        file = self._record.files.get(recorded.id) if tool.on_replay == "compare its file" else None
        if file and not (file.generated and self._skipped_a_change):  # then the file would hold the old figures
            return await self._read_again(recorded, file)
        if tool.asks == "its own question" or await self._finds_the_same(recorded, named):
            self._show(recorded.restored())
            return None
        if tool.file_is_copied and recorded.status == "done" and not await self._is_in_place(recorded):
            self.differences.append(f"{named} is not in its file.")
        self.not_repeated.append(named)
        self._skipped_a_change |= tool.may_change != "nothing"
        if tool.on_replay != "nothing to check":
            self._unchecked.add(recorded.id)
        return None

    async def _is_in_place(self, edit: StoredCall) -> bool:
        return await shared_loop.in_thread(
            lambda: RecordedEdits(self._record, self._settings, FileCopies(0)).is_in_place(edit)
        )

    async def _finds_the_same(self, recorded: StoredCall, named: str) -> bool:
        if search := self._record.searches.get(recorded.id):
            root = self._settings.cwd / search.path
            digest = await shared_loop.in_thread(search_digest, recorded.name, recorded.input, root, self._settings)
            changed, checked = bool(digest) and digest not in search.digests, bool(digest) and search.whole
        elif self._settings.tool(recorded.name).on_replay == "read its cells again" and recorded.outputs:
            sameness = (await self._toolbox.cells_for(recorded.input)).compared_with(recorded.outputs[0].text)
            changed, checked = sameness == "changed", sameness == "same"
        else:
            return False
        if changed:
            self.differences.append(f"{named} would find something else today.")
        return checked and not changed

    async def _read_again(self, recorded: StoredCall, file: StoredFile) -> None:
        path = self._settings.cwd / file.path
        digest = await shared_loop.in_thread(file_digest, path)
        if digest == file.digests[0] != TOO_LARGE:
            self._show(recorded.restored())
            return
        # The card and the checks must be about the path that is opened here, whatever else the record says.
        arguments = recorded.input | {"file_path": file.path}
        call = self._show(replace(recorded.restored(), input=arguments, status="waiting", result=None, outputs=[]))
        needs_approval = self._settings.tool(call.name).concern(arguments, self._settings.scope)
        if needs_approval and not (await self._toolbox.permit(call)).allowed:
            self._transcript.deny_call(call, None)
            raise Failure("replay", f"Reading {file.path} again was denied, so there is no answer for today.")
        self._transcript.end_call(call, "done", await shared_loop.in_thread(_numbered_lines, path, call))
        if digest == TOO_LARGE or digest not in file.digests:
            self.differences.append(f"The file {file.path} {'may have' if digest == TOO_LARGE else 'has'} changed.")


def _stored_calls(blocks: Iterable[StoredBlock]) -> Iterator[StoredCall]:
    for block in blocks:
        if isinstance(block, StoredCall):
            yield block
            yield from _stored_calls(block.children)


def _numbered_lines(path: Path, call: Call) -> str:
    first, count = max(int(call.input.get("offset") or 1), 1), int(call.input.get("limit") or _READ_LINES)
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            lines = list(islice(enumerate(file, 1), first - 1, first + count))
    except OSError as error:
        raise Failure("replay", f"The file {path.name} cannot be read today ({error.strerror}). Put it back.") from None
    text = "".join(f"{number}\t{line}" for number, line in lines[:count])
    if "\0" in text or path.suffix.lower() == ".pdf":
        raise Failure("replay", f"The file {path.name} has changed, and is not text. Attach it with -i instead.")
    return cut(text, RESULT_CHARS) + ("[… the file goes on …]" if len(lines) > count else "")
