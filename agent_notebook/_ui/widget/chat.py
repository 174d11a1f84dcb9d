"""A whole conversation as the subject of a widget, with a prompt box."""

from __future__ import annotations

import re
import uuid
from collections.abc import Callable
from dataclasses import replace

from ..._core.errors import BadInput
from ..._core.limits import plural
from ..._core.transcript import Json, Notice
from ..._hosts import errands
from ..._output.live import painter
from ..._output.live.displays import send_late_outputs, show_in_cell_once
from ..._output.live.panels import RunPanel
from ..._output.render.page import Page
from ..._output.render.parts import button_html, dollars, footer_html, notice_html, prompt_html
from ..._runner import RunArguments, Runner
from ..._turns.run import Run, lifecycle_of
from .last_error import LastError


class ChatPanel:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self.id = f"anb-{uuid.uuid4().hex[:12]}"
        self._changed: Callable[[bool], None] = lambda urgent: None
        self._notices: list[Notice] = []
        self._waiting: list[tuple[errands.Errand, str]] = []
        self.anchor = runner.host.anchor()  # the cell that shows it
        self._send_to_cell = runner.host.cell_sender()
        self.last_error = LastError(runner.host)
        self.last_error.skip_this_cell()

    def ask(self, arguments: RunArguments) -> Run:
        place, error = self.last_error.unsent()
        run = self._anchored(self._runner.start(replace(arguments, in_cell=False, error=error)))
        if error and self._runner.settings(arguments.overrides).context:
            self.last_error.sent(place, run, self._runner.runs[run])
        return run

    def retry(self) -> Run:
        return self._anchored(self._runner.retry())

    def open(self, page: Page, changed: Callable[[bool], None]) -> Callable[[], bool]:
        self._changed = changed
        shown: dict[Run, Callable[[], bool]] = {}
        page.put("turns", "", '<div class="anb mathjax_ignore tex2jax_ignore" role=log aria-live=off data-slot></div>')

        def refresh() -> bool:
            for number, (run, turn) in enumerate(self._runner.runs.copy().items()):
                key = f"t{number}_"
                if turn.set_aside:
                    page.drop(key)
                    shown.pop(run, None)
                elif run not in shown:
                    page.put(key, "turns", "<div data-slot></div>")
                    page.put(f"{key}p", key, prompt_html(lifecycle_of(run).transcript.prompt))
                    shown[run] = self._panel_of(run).open(page, changed, key=f"{key}r", parent=key)
            running = sum(refresh_run() for refresh_run in shown.values()) > 0
            page.put("total", "", f"<div class=anb>{self._total_html(len(shown), running=running)}</div>")
            return running

        return refresh

    def act(self, message: Json) -> None:
        if message.get("action") == "ask":
            self._between_cells(lambda: self.ask(RunArguments(message["text"], display=False)), message["text"])
        elif message.get("action") == "retry":
            self._between_cells(self.retry, "")
        elif message.get("action") == "undo":
            self._between_cells(lambda: self._show(*self._runner.undo(1)), "")
        elif message.get("action") == "cannot-draw":
            painter.schedule(self._show_displays_in_cell, 0)
        elif message.get("action") == "stop" and (queued := self._queued_run(str(message.get("key")))):
            lifecycle_of(queued).stop()
        else:
            if message.get("action") == "stop":
                self._withdraw()
            for run in reversed(self._runner.runs.copy()):  # a queued run is stopped before it can begin
                self._panel_of(run).act(message)

    def text(self) -> str:
        runs = [run for run, turn in self._runner.runs.copy().items() if not turn.set_aside]
        return "\n\n".join(f"> {lifecycle_of(run).transcript.prompt}\n{self._panel_of(run).text()}" for run in runs)

    def _queued_run(self, key: str) -> Run | None:
        """The run that this piece of the page belongs to, if it waits behind another."""
        runs = list(self._runner.runs.copy())
        if not (match := re.match(r"t(\d+)_", key)) or (number := int(match[1])) >= len(runs):
            return None
        return None if all(lifecycle_of(run).has_ended for run in runs[:number]) else runs[number]

    def _anchored(self, run: Run) -> Run:
        lifecycle_of(run).anchor = self.anchor
        if self._send_to_cell:
            send_late_outputs(lifecycle_of(run).transcript, self._send_to_cell)
        return run

    def _show_displays_in_cell(self) -> None:
        for run, turn in self._runner.runs.copy().items():
            if self._send_to_cell and not turn.set_aside:
                show_in_cell_once(lifecycle_of(run), self._send_to_cell)

    def _panel_of(self, run: Run) -> RunPanel:
        return RunPanel(lifecycle_of(run), self._runner.host)

    def _between_cells(self, work: Callable[[], object], typed: str) -> None:
        """A run describes the variables and an undo restores them, and only the main thread may touch those."""

        def errand() -> None:
            try:
                self._show()
                work()
            except BadInput as error:
                self._show(Notice(f"Not sent. {error}" if typed else str(error), warning=True, detail=typed))

        self._show(Notice("Waiting for the kernel."))
        self._waiting = [
            *((j, text) for j, text in self._waiting if not j.future.done()),
            (errands.Errand(errand, self), typed),
        ]
        self._runner.host.submit(self._waiting[-1][0])

    def _withdraw(self) -> None:
        if unsent := [typed for errand, typed in self._waiting if errand.future.cancel()]:
            self._show(Notice("Not sent.", detail="\n\n".join(unsent)))
        self._waiting = []

    def _show(self, *notices: Notice) -> None:
        self._notices = list(notices)
        self._changed(False)

    def _total_html(self, turns: int, *, running: bool) -> str:
        buttons = button_html("Retry the last turn", "retry") + " " + button_html("Undo the last turn", "undo")
        facts = [plural(turns, "turn"), f"est. {dollars(self._runner.cost_usd)} in all"]
        return "".join(map(notice_html, self._notices)) + footer_html(
            "total", "Conversation", facts, buttons if turns and not running else ""
        )
