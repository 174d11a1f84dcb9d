"""Playing a record back: its files are compared, its Python runs again, and any difference goes to the user."""

from __future__ import annotations

import asyncio
import difflib
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from .._claude.contract import Halted
from .._core import shared_loop
from .._core.errors import Failure
from .._core.limits import cut
from .._core.tools.catalog import tool_named
from .._core.tools.python import PYTHON
from .._core.transcript import Answer, Call, Choice, Notice, Output, Question, Text, Transcript, walk_calls
from .._records.format import StoredBlock, StoredCall, StoredContext, StoredFile
from .._records.recording import plotter
from .._records.searches import search_digest
from .._records.turn_files import TurnFile
from .._requests.lifecycle import Lifecycle
from .._requests.settings import Settings
from .._values.file_digest import TOO_LARGE, file_digest
from .approvals import FROM_ELSEWHERE
from .outputs import findings, kept, same_findings
from .recorded_edits import RecordedEdits
from .toolbox import Toolbox
from .tracking import IN_PLACE
from .undo.files import name_of

UNCHECKED = "not re-checked"
_PIN = "To keep the code and have only the answer rewritten, use --cache pinned."


class _AskAgain(Exception):
    pass


class ChosePinning(Exception):
    """At a difference, the user chose to go on with the recorded code and have the answer rewritten."""


class Replay:
    def __init__(self, found: TurnFile, settings: Settings, lifecycle: Lifecycle[Any], toolbox: Toolbox) -> None:
        self._found, self._settings, self._lifecycle, self._toolbox = found, settings, lifecycle, toolbox
        self._transcript, self._record = lifecycle.transcript, found.record
        self._trusted = found.trusted
        self._edits: RecordedEdits
        self.unrestored = ""  # variables that still have the replay's changes as the model is asked again
        self.kept = False  # in spite of a difference

    async def play(self, check_answer: Callable[[], Awaitable[None]] | None = None) -> bool:
        """False if the model is to be asked again. What ran has then been taken back, and only notices remain.

        `check_answer` checks an answer that exists only once the code has run.
        """
        transcript, record = self._transcript, self._record
        before, scripted = len(transcript.blocks), transcript.summary.scripted
        transcript.set_activity("Replaying")
        transcript.set_scripted(record.scripted)
        journal = self._toolbox.journal
        self._edits = await shared_loop.in_thread(RecordedEdits, record, self._settings, journal.file_copies)
        journal.steps += self._edits.found  # so that they are taken out before the model is asked again
        try:
            self._compare_attached_cells()
            for file in record.files.values():
                if not file.generated:
                    await self._compare(file)
            await self._play(record.blocks, None)
            if check_answer:
                await check_answer()
        except _AskAgain as difference:
            self.unrestored = self._beyond_undo()
            ran, restored = self._already_ran(), await self._toolbox.take_back()
            for block in transcript.blocks[before:]:
                transcript.remove(block)
            transcript.add(Notice(f"{difference} Asking the model.", detail=ran))
            for notice in restored:
                transcript.add(notice)
            transcript.set_scripted(scripted)
            return False
        if transcript.code and not self._trusted:
            self._found.trust()
        if self.kept and transcript.code:
            note = "The results above are the recorded ones. The code ran again, so its variables hold today's values."
            if record.structured is not None and check_answer is None:
                note += " The typed answer is the recorded one, also where -o binds it."
            transcript.add(Notice(note, warning=True))
        unchecked = sum(UNCHECKED in call.note for call in walk_calls(transcript.blocks))
        transcript.set_model(record.model)
        transcript.mark_replayed(record.recorded_at.isoformat(), unchecked)
        return True

    def _compare_attached_cells(self) -> None:
        """They are an input, so a change needs no question."""
        if (now := self._toolbox.cells.attached) is None:
            return
        sameness = now.compared_with("".join(b.text for b in self._record.blocks if isinstance(b, StoredContext)))
        what = "The cells above have changed since this turn was recorded."
        if sameness == "changed" and self._settings.cache == "only":
            raise Failure("replay", f'{what} The cache mode is "only"; to ask the model, use --cache auto.')
        if sameness == "changed":
            raise _AskAgain(what)
        if sameness != "same":
            self._transcript.add(
                Notice(f"Of the cells above, what the kernel has not seen, such as Markdown, was {UNCHECKED}.")
            )

    async def _read_cells_again(self, call: StoredCall) -> bool:
        if not (call.ran and call.outputs):
            return True
        sameness = (await self._toolbox.cells_for(call.input)).compared_with(call.outputs[0].text)
        if sameness == "changed":
            await self.differs("The cells that the agent read have changed since this turn was recorded.", "")
        return sameness != "same as far as the kernel knows"

    async def _compare(self, file: StoredFile) -> None:
        if await shared_loop.in_thread(self._edits.holds_result, file.path):
            return
        if await shared_loop.in_thread(file_digest, self._settings.cwd / file.path) not in file.digests:
            await self.differs(f"The file {file.path} has changed since this turn was recorded.", "")

    async def _play(self, blocks: Sequence[StoredBlock], parent: Call | None) -> None:
        for block in blocks:
            if not isinstance(block, StoredCall):
                self._transcript.add(block.restored(), parent)
            elif tool_named(block.name).on_replay == "run again" and block.ran:
                await self._run_again(block, parent)
            elif block in self._edits:
                await self._edit_again(block, parent)
            else:
                unchecked = not await self._check(block)
                call = block.restored(UNCHECKED if unchecked and block.status in ("done", "failed") else "")
                self._transcript.add(call, parent)
                await self._play(block.children, call)

    async def _check(self, call: StoredCall) -> bool:
        """Compare what the call read, where that can be done. Returns whether it could."""
        on_replay = tool_named(call.name).on_replay
        if on_replay == "search again":
            return await self._search_again(call)
        if on_replay == "read its cells again":
            return await self._read_cells_again(call)
        file = self._record.files.get(call.id)
        if file and (file.generated or self._transcript.code):  # the code may have just written it
            await self._compare(file)
        return on_replay != "unchecked" and not (file and TOO_LARGE in file.digests)

    async def _search_again(self, call: StoredCall) -> bool:
        if (search := self._record.searches.get(call.id)) is None:
            return False
        root = self._settings.cwd / search.path
        digest = await shared_loop.in_thread(search_digest, call.name, call.input, root, self._settings)
        if digest and digest not in search.digests:
            pattern = cut(str(call.input.get("pattern")), 200)
            await self.differs(f"The files that {call.name} searched for {pattern} have changed.", "")
        return bool(digest) and search.whole

    async def _edit_again(self, recorded: StoredCall, parent: Call | None) -> None:
        edits, path = self._edits, self._edits.path_of(recorded)
        if await shared_loop.in_thread(edits.is_in_place, recorded):
            return self._transcript.add(recorded.restored(IN_PLACE), parent)
        # The card must name the file that is written, which a record from elsewhere gives twice.
        call = Call(recorded.id, recorded.name, recorded.input | {"file_path": str(path)}, "waiting")
        name = name_of(path, self._settings.scope.real_path("."))
        content = await shared_loop.in_thread(edits.result_of, recorded)
        if content is None:
            await self.differs(f"The file {name} has changed, so the recorded edit cannot be made.", "")
        self._transcript.add(call, parent)
        if content is None:
            return self._transcript.end_call(call, "failed", "Not made: the file has changed since this was recorded.")
        if not edits.was_made_here(recorded):
            self._transcript.note_call(call, FROM_ELSEWHERE)
            if not (await self._toolbox.permit(call)).allowed:
                self._transcript.deny_call(call, None)
                raise Failure("replay", "The recorded edit was denied. To ask the model instead, use --cache refresh.")
            if content != await shared_loop.in_thread(edits.result_of, recorded):
                self._transcript.end_call(call, "failed", "Not made.")
                raise Failure("replay", f"The file {name} changed while you were asked. Run the cell again.")
        try:
            await self._toolbox.edit_here(call, lambda: edits.write(recorded, content))
        except OSError as error:
            self._transcript.end_call(call, "failed", "Not made.")
            raise Failure("replay", f"The file {name} could not be written: {error.strerror}.") from None
        self._transcript.end_call(call, "done", recorded.result or "")
        self._transcript.note_call(call, "")

    async def _run_again(self, recorded: StoredCall, parent: Call | None) -> None:
        call = Call(recorded.id, recorded.name, recorded.input, "waiting")
        self._transcript.add(call, parent)
        await run_recorded(call, self._trusted, self._settings, self._transcript, self._toolbox)
        old = recorded.restored()
        if diff := await shared_loop.in_thread(_difference, old, call):
            what = "Recorded Python now gives another result."
        elif figures_in(old.outputs) == figures_in(call.outputs):
            return
        elif self._record.plotter == plotter():
            what = "Recorded Python now draws another figure."
        else:
            self._transcript.note_call(call, f"figure {UNCHECKED}")
            if self._transcript.summary.stale:
                self._transcript.show_outputs(call, old.outputs)
            return
        self._transcript.note_call(call, "differs from the record")
        await self.differs(what, cut(diff, 4000))
        self._show_as_recorded(call, old)

    def _show_as_recorded(self, call: Call, old: Call) -> None:
        """The words around it are about the old result, so the new one must not stand beside them."""
        now = "fails" if call.status == "failed" and old.status != "failed" else "gives another result"
        self._transcript.show_as_recorded(call, old)
        self._transcript.note_call(call, f"as recorded; it now {now}")

    async def differs(self, what: str, detail: str, *, can_keep: bool = True) -> None:
        if self.kept and can_keep:
            return
        if self._settings.cache == "update":
            if names := self._beyond_undo():  # the model would make the same change a second time
                advice = "Run the cells above again, and then this one with --cache refresh."
                raise Failure("replay", f"{what} The replay's changes to {names} cannot be taken back. {advice}")
            raise _AskAgain(what)
        shown, answer = f"{detail}\n\n{self._already_ran() or 'Nothing has run yet.'}".strip(), None
        if self._settings.cache != "only":
            other = Choice("keep", "Keep the record") if can_keep else Choice("fail", "Leave it unanswered")
            choices = [Choice("ask", "Ask again"), other, *([Choice("pin", "Pin the code")] if can_keep else [])]
            has_code = any(call.name == PYTHON.name for call in self._record.blocks if isinstance(call, StoredCall))
            explained = f"{self._choices(can_keep)}\n\n{shown}" if has_code else shown
            answer = await self._ask(Question(what, choices, detail=explained))
        if answer is None or (not can_keep and answer.values != ("ask",)):
            self._transcript.add(Notice(what, warning=True, detail=shown))
            raise Failure("replay", f"{what} To ask the model again, use --cache refresh, or --cache update. {_PIN}")
        if answer.values == ("ask",):
            raise _AskAgain(what)
        if answer.values == ("pin",):
            raise ChosePinning(what)
        self.kept = True
        self._transcript.mark_stale()
        self._transcript.add(Notice(f"{what} You kept the record, so this answer may be out of date.", True, detail))

    async def _ask(self, question: Question) -> Answer | None:
        try:
            return await self._lifecycle.questioner.ask(question)
        except (asyncio.CancelledError, Halted):  # Stop accepts none of the choices, so the replay is not to count
            for block in [block for block in self._transcript.blocks if isinstance(block, Text)]:
                self._transcript.remove(block)
            for notice in await self._toolbox.take_back() if self._transcript.code or self._toolbox.edits else ():
                self._transcript.add(notice)
            raise

    def _choices(self, can_keep: bool) -> str:
        ask = "Ask again first restores the variables that the replay changed."
        if names := self._beyond_undo():
            ask = f"Ask again cannot restore {names}, so the replay's change may be made twice."
        if not can_keep:
            return ask
        keep = "Keep the record shows it as it was, and runs the rest of its code on today's data."
        return f"{ask}\n{keep}\nPin the code runs the rest too, and has the answer rewritten from today's results."

    def _beyond_undo(self) -> str:
        if self._transcript.code and not self._settings.undo:  # with no copies, a change in place may go unseen
            return "any variable (undo is off)"
        changes = [change for call in walk_calls(self._transcript.blocks) for change in call.changes]
        created = {change.name for change in changes if change.summary == "created"}
        return ", ".join(sorted({change.name for change in changes if not change.undoable} - created))

    def _already_ran(self) -> str:
        return f"This code has already run:\n{self._transcript.code}" if self._transcript.code else ""


async def run_recorded(call: Call, trusted: bool, settings: Settings, transcript: Transcript, toolbox: Toolbox) -> None:
    if settings.namespace is None:
        raise Failure("replay", "The record holds Python, and this agent has no namespace. Pass namespace=.")
    if not trusted:
        transcript.note_call(call, FROM_ELSEWHERE)
        if not (await toolbox.permit(call)).allowed:
            transcript.deny_call(call, None)
            raise Failure("replay", "The recorded code was denied. To ask the model instead, use --cache refresh.")
    result = await toolbox.run_tool(call)
    transcript.end_call(call, "failed" if result.failed else "done", result.text)
    transcript.note_call(call, "")


def _difference(old: Call, new: Call) -> str:
    if same_findings(old, new):
        return ""
    old_failed, new_failed = old.status == "failed", new.status == "failed"
    then, now = findings(kept(old.outputs), failed=old_failed), findings(new.outputs, failed=new_failed)
    return "\n".join(difflib.unified_diff(then, now, "recorded", "now", lineterm="", n=2))


def figures_in(outputs: list[Output]) -> list[str]:
    return [output.image.base64 for output in outputs if output.image and not output.spawned]
