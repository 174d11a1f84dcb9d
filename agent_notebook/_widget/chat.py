"""A whole conversation as the subject of a widget, with a prompt box."""

from __future__ import annotations

import uuid
from collections.abc import Callable

from .._agent import Agent
from .._errors import BadInput
from .._hosts import errands
from .._limits import plural
from .._live.panels import RunPanel
from .._render.page import Page
from .._render.parts import button_html, dollars, footer_html, notice_html, prompt_html
from .._run import Run
from .._transcript import Json, Notice


class ChatPanel:
    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        self.id = f"anb-{uuid.uuid4().hex[:12]}"
        self._changed: Callable[[bool], None] = lambda urgent: None
        self._notice: Notice | None = None
        self._waiting: list[tuple[errands.Errand, str]] = []

    def runs(self) -> list[Run]:
        return [run for run in self.agent.runs if not run._turn.set_aside]

    def ask(self, prompt: str) -> Run:
        return self.agent._start(prompt, None, None, False, {}, in_cell=False)

    def open(self, page: Page, changed: Callable[[bool], None]) -> Callable[[], bool]:
        self._changed = changed
        shown: dict[Run, Callable[[], bool]] = {}
        page.put("turns", "", '<div class="anb mathjax_ignore tex2jax_ignore" role=log aria-live=off data-slot></div>')

        def refresh() -> bool:
            for number, run in enumerate(self.agent.runs):
                key = f"t{number}_"
                if run._turn.set_aside:
                    page.drop(key)
                    shown.pop(run, None)
                elif run not in shown:
                    page.put(key, "turns", "<div data-slot></div>")
                    page.put(f"{key}p", key, prompt_html(run._transcript.prompt))
                    shown[run] = RunPanel(run._lifecycle).open(page, changed, key=f"{key}r", parent=key)
            running = sum(refresh_run() for refresh_run in shown.values()) > 0
            page.put("total", "", f"<div class=anb>{self._total_html(len(shown), running=running)}</div>")
            return running

        return refresh

    def act(self, message: Json) -> None:
        if message.get("action") == "ask":
            self._between_cells(lambda: self.ask(message["text"]), message["text"])
        elif message.get("action") == "retry":
            self._between_cells(self.agent._retry, "")
        else:
            if message.get("action") == "stop":
                self._withdraw()
            for run in reversed(self.agent.runs):  # a queued run is stopped before it can begin
                RunPanel(run._lifecycle).act(message)

    def text(self) -> str:
        return "\n\n".join(f"> {run._transcript.prompt}\n{RunPanel(run._lifecycle).text()}" for run in self.runs())

    def _between_cells(self, start: Callable[[], Run], typed: str) -> None:
        """A run begins by describing the variables, which only the main thread may touch."""

        def job() -> None:
            try:
                start()
                self._show(None)
            except BadInput as error:
                self._show(Notice(f"Not sent. {error}", warning=True, detail=typed))

        self._show(Notice("Waiting for the kernel."))
        self._waiting = [
            *((j, text) for j, text in self._waiting if not j.future.done()),
            (errands.Errand(job, self), typed),
        ]
        errands.submit(self._waiting[-1][0])

    def _withdraw(self) -> None:
        if unsent := [typed for job, typed in self._waiting if job.future.cancel()]:
            self._show(Notice("Not sent.", detail="\n\n".join(unsent)))
        self._waiting = []

    def _show(self, notice: Notice | None) -> None:
        self._notice = notice
        self._changed(False)

    def _total_html(self, turns: int, *, running: bool) -> str:
        retry = button_html("Retry the last turn", "retry") if turns and not running else ""
        facts = [plural(turns, "turn"), f"est. {dollars(self.agent.cost_usd)} in all"]
        return (notice_html(self._notice) if self._notice else "") + footer_html("total", "Conversation", facts, retry)
