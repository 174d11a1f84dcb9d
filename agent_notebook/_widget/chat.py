"""A whole conversation as the subject of a widget, with a prompt box."""

from __future__ import annotations

import uuid
from collections.abc import Callable

from .._agent.agent import Agent
from .._agent.run import Run
from .._errors import BadInput
from .._kernel import jobs
from .._limits import plural
from .._render.page import Page
from .._render.parts import button_html, dollars, footer_html, notice_html, prompt_html
from .._transcript import Json, Notice
from .faces import RunFace


class ChatFace:
    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        self.id = f"anb-{uuid.uuid4().hex[:12]}"
        self._changed: Callable[[bool], None] = lambda urgent: None
        self._notice: Notice | None = None
        self._waiting: list[tuple[jobs.Job, str]] = []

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
                    shown[run] = RunFace(run._activity).open(page, changed, key=f"{key}r", parent=key)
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
                RunFace(run._activity).act(message)

    def text(self) -> str:
        return "\n\n".join(f"> {run._transcript.prompt}\n{RunFace(run._activity).text()}" for run in self.runs())

    def _between_cells(self, start: Callable[[], Run], typed: str) -> None:
        """A run begins by describing the variables, which only the main thread may touch."""

        def job() -> None:
            try:
                start()
                self._show(None)
            except BadInput as error:
                self._show(Notice(f"Not sent. {error}", warning=True, detail=typed))

        self._show(Notice("Waiting for the kernel."))
        self._waiting = [*((j, text) for j, text in self._waiting if not j.future.done()), (jobs.Job(job, self), typed)]
        jobs.submit(self._waiting[-1][0])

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
