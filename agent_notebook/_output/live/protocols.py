"""What a live view needs of a run, and of the host."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, Protocol, runtime_checkable

from ..._core.transcript import Answer, Json, Transcript
from .front_end import FrontEnd

CellSender = Callable[[str, Json], None]  # takes the type and content of an output message


class Screen(Protocol):
    """A view that can show a run's questions. It is live while a page shows it, and lost once that has ended."""

    is_live: bool
    is_lost: bool


class Button(NamedTuple):
    action: str
    label: str
    is_busy: bool


class Buttons(Protocol):
    """Those under a finished turn. Everything may be called from any thread."""

    def watch(self, view: Callable[[list[Button]], None]) -> None: ...

    def press(self, action: str) -> None: ...


class Controls(Protocol):
    """A run or a map, as a view sees it. Everything may be called from any thread."""

    @property
    def transcript(self) -> Transcript: ...

    buttons: Buttons | None

    @property
    def has_ended(self) -> bool: ...

    def stop(self) -> None: ...

    def answer(self, question_id: str, answer: Answer) -> None: ...

    def at_end(self, ending: Callable[[], object]) -> None: ...

    def add_screen(self, screen: Screen) -> None: ...


@runtime_checkable
class JobControls(Protocol):
    def show_next_request(self) -> None: ...

    def cancel_batch(self) -> None: ...


class PageLink(Protocol):
    """How the page's messages reach this process."""

    clicks_arrive_while_busy: bool
    front_end: FrontEnd

    def listen(self, comm_id: str, handler: Callable[[Json], None] | None) -> bool: ...

    def output_home(self, cleared: Callable[[str], None]) -> Json: ...

    def cell_sender(self) -> CellSender | None: ...

    def note_cell_order(self, cell_ids: list[str]) -> None: ...

    def can_receive_clicks(self) -> bool: ...

    def someone_can_type(self) -> bool: ...
