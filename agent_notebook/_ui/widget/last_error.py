"""The failed cell that a conversation's next prompt should mention."""

from __future__ import annotations

from ..._hosts.host import Host
from ..._turns.conversation import Turn
from ..._turns.run import Run


class LastError:
    """A failure is known by its place: the number of cells that had ended with it."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._skipped_cell, self._before_skipped = -1, (0, "")
        self._sent: tuple[int, Run, Turn] | None = None

    def skip_this_cell(self) -> None:
        """People often open the widget because a cell has failed, and the cell that opens it must not hide that."""
        if self._host.current_cell():
            self._before_skipped = self._latest()
            self._skipped_cell = self._host.last_error()[0] + 1

    def unsent(self) -> tuple[int, str]:
        """Its place and text. There is no text if the conversation has it already."""
        place, error = self._latest()
        if self._sent:
            sent_place, run, turn = self._sent
            if sent_place == place and not (run.error or turn.set_aside):
                return place, ""
        return place, error

    def sent(self, place: int, run: Run, turn: Turn) -> None:
        self._sent = place, run, turn

    def _latest(self) -> tuple[int, str]:
        place, error = self._host.last_error()
        return self._before_skipped if place == self._skipped_cell and not error else (place, error)
