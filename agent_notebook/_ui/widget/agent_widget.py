"""`AgentWidget`: a run, or a whole conversation, as an ipywidgets widget."""

from __future__ import annotations

from functools import partial
from typing import Any

from ..._agent import Agent, runner_of
from ..._core.errors import BadInput
from ..._core.transcript import Json
from ..._output.live import painter
from ..._output.live.cell_output import CellOutput
from ..._output.live.displays import show_in_cell_once
from ..._output.live.mirror import Mirror
from ..._output.live.output import RunOutput
from ..._output.live.panels import RunPanel
from ..._output.live.place import Place
from ..._output.live.widget import LiveWidget
from ..._runner import Inputs, RunArguments
from ..._turns.run import Run, lifecycle_of
from .chat import ChatPanel


class AgentWidget(LiveWidget):
    """The live view of a `Run`; or, of an `Agent`, its conversation with a prompt box. It fits in any `Box`."""

    def __init__(self, subject: Run | Agent, **traits: Any) -> None:
        self._copies: list[CellOutput] = []
        self._subject: Run | Agent
        self._panel: RunPanel | ChatPanel
        if isinstance(subject, Run):
            lifecycle = lifecycle_of(subject)
            self._subject, self._host, self._panel = subject, lifecycle.host, RunPanel(lifecycle, lifecycle.host)
            self._send_to_cell = self._host.cell_sender()
            super().__init__(Mirror(self._panel, lifecycle), Place(self._host), self._host, **traits)
            lifecycle.at_end(self._save)
            lifecycle.transcript.watch_revisions(lambda: painter.schedule(self._revise, 0))
        elif isinstance(subject, Agent):
            runner = runner_of(subject)
            self._subject, self._host, self._panel = subject, runner.host, ChatPanel(runner)
            super().__init__(
                Mirror(self._panel, None), Place(self._host), self._host, _chat_id=self._panel.id, **traits
            )
            runner.watchers.append(self._follow)
            runner.undo_watchers.append(self._save)
            for run in subject.runs:
                if run.status == "running":
                    self._follow(run)
        else:
            raise BadInput(f"AgentWidget takes a Run or an Agent, not a {type(subject).__name__}.")

    def ask(
        self,
        prompt: str,
        *,
        inputs: Inputs = None,
        schema: Any = None,
        cells: int | str | None = None,
        display: bool = False,
        **overrides: Any,
    ) -> Run:
        """Send a prompt, as the prompt box does, with the arguments of `Agent.run`. Returns at once.

        The run shows in this widget; with `display`, in the cell's output as well.
        """
        return self._chat().ask(RunArguments(prompt, inputs, schema, display, overrides, cells=cells))

    def retry(self) -> Run:
        """Replace the last turn with a new attempt at it. Returns at once."""
        return self._chat().retry()

    def stop(self) -> None:
        """Stop what is running, as the Stop button does. Returns at once."""
        self._panel.act({"action": "stop"})

    def close(self) -> None:
        subject = vars(self).get("_subject")
        if isinstance(subject, Agent) and self._follow in runner_of(subject).watchers:
            runner_of(subject).watchers.remove(self._follow)
            runner_of(subject).undo_watchers.remove(self._save)
        super().close()

    def _receive(self, message: Json) -> None:
        super()._receive(message)
        if message.get("action") == "cannot-draw" and isinstance(self._subject, Run) and self._send_to_cell:
            painter.schedule(partial(show_in_cell_once, lifecycle_of(self._subject), self._send_to_cell), 0)

    def _chat(self) -> ChatPanel:
        if not isinstance(self._panel, ChatPanel):
            raise BadInput("This widget shows one run. For a conversation, use AgentWidget(agent).")
        return self._panel

    def _follow(self, run: Run) -> None:
        lifecycle = lifecycle_of(run)

        def revised() -> None:
            if not lifecycle.transcript.summary.set_aside:  # that needs no new drawing of the rest
                painter.schedule(self._revise, 0)

        lifecycle.add_screen(self._mirror)
        lifecycle.at_end(self._save)
        lifecycle.transcript.watch_revisions(revised)
        self._mirror.changed()

    def _revise(self) -> None:
        self._mirror.redraw()
        self._save()

    def _save(self) -> None:
        self._saved = self._mirror.static_bundle(self._saved_key())["text/html"]
        if not self._place.is_kept:
            for copy in self._copies:
                copy.update(self._copy_bundle())
        self._mirror.changed()

    def _saved_key(self) -> str:
        return "turns" if self._chat_id else ""

    def _copy_bundle(self) -> Json:
        bundle = self._mirror.static_bundle(self._saved_key())
        return bundle | {"text/html": f'<div class="{self._chat_id}">{bundle["text/html"]}</div>'}

    def _ipython_display_(self) -> None:
        if not self._host.has_page:
            print(self._panel.text())
        elif isinstance(self._subject, Run):
            RunOutput(lifecycle_of(self._subject), self._place, self._mirror, self._host)
        else:
            self._chat().last_error.skip_this_cell()
            self._chat().anchor = self._host.anchor() or self._chat().anchor
            # A conversation never ends, so it cannot be swapped. A static copy stands beside it, hidden while it lives.
            # A page that keeps the output takes the copy away.
            self._copies.append(copy := CellOutput(self._host, self._place.id))
            copy.show(self._copy_bundle(), stand_in=True)
            self._place.show("Run this cell to carry on the conversation.", is_updated=False)
