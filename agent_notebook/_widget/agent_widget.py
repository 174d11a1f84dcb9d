"""`AgentWidget`: a run, or a whole conversation, as an ipywidgets widget."""

from __future__ import annotations

from typing import Any

from IPython.display import DisplayHandle, display

from .._agent import Agent
from .._errors import BadInput
from .._hosts.cells import current_kernel
from .._live.output import SwappedOutput, widget_bundle
from .._live.panels import RunPanel
from .._live.widget import LiveWidget
from .._run import Run
from .._transcript import Json
from .chat import ChatPanel


class AgentWidget(LiveWidget):
    """The live view of a `Run`; or, of an `Agent`, its conversation with a prompt box. It fits in any `Box`."""

    def __init__(self, subject: Run | Agent, **traits: Any) -> None:
        self._copies: list[DisplayHandle] = []
        if isinstance(subject, Run):
            super().__init__(RunPanel(subject._lifecycle), subject._lifecycle, **traits)
            subject._lifecycle.at_end(self._save)
        elif isinstance(subject, Agent):
            panel = ChatPanel(subject)
            super().__init__(panel, None, _chat_id=panel.id, **traits)
            subject._watchers.append(self._follow)
            for run in subject.runs:
                if run.status == "running":
                    self._follow(run)
        else:
            raise BadInput(f"AgentWidget takes a Run or an Agent, not a {type(subject).__name__}.")

    def ask(self, prompt: str) -> Run:
        """Send a prompt, as the prompt box does. Returns at once."""
        return self._chat().ask(prompt)

    def retry(self) -> Run:
        """Replace the last turn with a new attempt at it. Returns at once."""
        return self._chat().agent._retry()

    def stop(self) -> None:
        """Stop what is running, as the Stop button does. Returns at once."""
        self._panel.act({"action": "stop"})

    def close(self) -> None:
        panel = vars(self).get("_panel")
        if isinstance(panel, ChatPanel) and self._follow in panel.agent._watchers:
            panel.agent._watchers.remove(self._follow)
        if panel:
            super().close()

    def _chat(self) -> ChatPanel:
        if not isinstance(self._panel, ChatPanel):
            raise BadInput("This widget shows one run. For a conversation, use AgentWidget(agent).")
        return self._panel

    def _follow(self, run: Run) -> None:
        run._lifecycle.questioner.screens.append(self)
        run._lifecycle.at_end(self._save)
        self._changed()

    def _save(self) -> None:
        self._saved = self._static_bundle(self._saved_key())["text/html"]
        for copy in self._copies:
            copy.update(self._copy_bundle(), raw=True)
        self._changed()

    def _saved_key(self) -> str:
        return "turns" if self._chat_id else ""

    def _copy_bundle(self) -> Json:
        bundle = self._static_bundle(self._saved_key())
        return bundle | {"text/html": f'<div class="{self._chat_id}">{bundle["text/html"]}</div>'}

    def _ipython_display_(self) -> None:
        if current_kernel() is None:
            print(self._panel.text())
        elif self._lifecycle:
            SwappedOutput(self, self._lifecycle)
        else:
            # A conversation never ends, so it cannot be swapped. A static copy stands beside it, hidden while it lives.
            self._copies.append(copy := DisplayHandle())
            copy.display(self._copy_bundle(), raw=True)
            display(widget_bundle(self, "Run this cell to carry on the conversation."), raw=True)
