"""What the pages on this kernel can do. It is learnt here, and only from what they say.

A page is known by its session, which every message that it sends to the kernel names. A reload gives it a new session
and the same path. A cell's id tells nothing: VS Code sends one too, and a copy of a notebook has the same ones.
"""

from __future__ import annotations

from ..._core.transcript import Json


class FrontEnd:
    """Any thread may call any method."""

    def __init__(self) -> None:
        self.runs_widgets = False
        self.takes_several_new_cells = False  # from the payloads of one execution
        self._paths: dict[str, str] = {}  # of the document that each page can reach, the oldest page first
        self._keepers: set[str] = set()
        self._some_page_has_no_document = False

    def hear(self, message: Json) -> None:
        """Every message from one of our widgets passes through here."""
        self.runs_widgets = True
        if message.get("action") == "kept":
            self._keepers.add(message["session"])
        elif message.get("action") == "hello":
            self.takes_several_new_cells = bool(message.get("vscode"))
            if message.get("session") and message.get("path"):
                self._paths[message["session"]] = message["path"]
            else:
                self._some_page_has_no_document = True

    def keeps_outputs(self, session: str) -> bool:
        """Whether that page writes the saved form of a live view itself."""
        return session in self._keepers

    @property
    def has_no_document(self) -> bool:
        """Whether pages have answered, and none can read or add cells."""
        return self._some_page_has_no_document and not self._paths

    def successors(self, session: str) -> list[str]:
        """The pages that opened the same notebook later, the newest first."""
        paths = self._paths.copy()
        later = list(paths)[list(paths).index(session) + 1 :] if session in paths else []
        return [other for other in reversed(later) if paths[other] == paths[session]]
