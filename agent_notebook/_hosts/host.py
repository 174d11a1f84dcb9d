"""`Host`: all that a run needs of the program that it is part of."""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any
from weakref import WeakSet

from .._core.tools.tool import NewCell
from .._core.transcript import Json, Notice
from .._output.live.front_end import FrontEnd
from .._output.live.protocols import CellSender, Controls
from . import errands
from .capture import Capture
from .cells import Cell
from .document import Document
from .errands import Errand
from .terminal import TerminalWriter


class Host(ABC):
    """What is not abstract is right for a host with a terminal, no cells and no page."""

    has_cells = False
    has_page = False
    clicks_arrive_while_busy = False

    def __init__(self) -> None:
        self.front_end = FrontEnd()
        self._writers: WeakSet[TerminalWriter] = WeakSet()

    # Variables and cells

    @property
    @abstractmethod
    def namespace(self) -> Json | None:
        """The user's variables, where the host knows which they are."""

    @property
    @abstractmethod
    def home(self) -> Path:
        """Where records go by default."""

    def without_own_names(self, namespace: Mapping[str, Any]) -> Mapping[str, Any]:
        return namespace

    def current_cell(self) -> Cell | None:
        return None

    def note_cell_order(self, cell_ids: list[str]) -> None:
        """From a page, on any thread."""
        return None

    def cell_is_running(self) -> bool:
        return False

    def error_before(self, cell: Cell) -> str:
        """The source and error of the cell that ran just before, if it failed."""
        return ""

    def read_document(self, cell_id: str | None = None) -> Document | None:
        """The cells, if there are any, of the notebook that ran that cell, or else the latest one.

        On any thread but the shared loop's: it may block for seconds.
        """
        return None

    def cells_run(self) -> list[Json]:
        """The latest run of each cell, in the notebook's order as far as that is known. No page is asked."""
        return []

    def anchor(self) -> str | None:
        """The id of the current cell, if a page may be able to add cells below it later."""
        return None

    def was_reopened(self, anchor: str) -> bool:
        """Whether the page that ran the cell may be gone, and would then miss what `promise_cell` adds."""
        return False

    def insert_cell(self, code: str, anchor: str) -> NewCell | None:
        """Have the page put `code` in a cell below `anchor`; None if it cannot. It may block."""
        return None

    def last_error(self) -> tuple[int, str]:
        """How many cells have ended, and the source and error of the last of them if it failed."""
        return 0, ""

    def promise_cell(self, code: str) -> NewCell:
        """From any thread: have `code` put below the current cell when that ends, if the front end can."""
        return "not added"

    # Running code

    @abstractmethod
    def to_python(self, code: str) -> tuple[str, str]:
        """Plain Python for `code`, and a file name for its tracebacks."""

    @abstractmethod
    def bundle(self, value: object) -> Json:
        """`value` as it would be displayed, by MIME type."""

    @abstractmethod
    def capturing(self, capture: Capture) -> AbstractContextManager[object]:
        """Inside, what this thread prints and displays goes to `capture`."""

    @abstractmethod
    def submit(self, errand: Errand) -> None:
        """Have `errand` run by whoever waits for its owner, or else once the user's own code is out of the way."""

    def wait(self, done: Future[Any], owner: object) -> None:
        """Block until `done`, running errands meanwhile."""
        errands.wait(done, owner, self.read_clicks)

    async def wait_async(self, done: Future[Any], owner: object) -> None:
        await errands.wait_async(done, owner, self.read_clicks)

    # Showing

    def show(self, controls: Controls, start: Callable[[], object]) -> None:
        """Show a run as it goes on. `start` is called as early as it can be without losing any output."""
        from .._output.render.plain import TextStream

        writer = TerminalWriter(sys.stdout)
        self._writers.add(writer)
        TextStream(controls.transcript, writer.write)
        controls.at_end(writer.close)
        start()

    def show_again(self, controls: Controls, first_shown_in: Cell | None) -> None:
        from .._output.render.plain import run_text

        print(run_text(controls.transcript))

    def tell(self, notices: list[Notice]) -> None:
        from .._output.render.plain import notices_text

        print(notices_text(notices))

    # Asking

    def someone_can_type(self) -> bool:
        """Whether `input()` would reach a person. It would not under nbclient or in a pipeline."""
        return sys.stdin is not None and not sys.stdin.closed and sys.stdin.isatty()

    def print_question(self, text: str) -> None:
        for writer in list(self._writers):
            writer.flush()
        print(text, flush=True)

    def listen(self, comm_id: str, handler: Callable[[Json], None] | None) -> bool:
        """Send a widget's messages to `handler`, or no longer. Says whether they will come while a cell blocks."""
        return False

    def output_home(self, cleared: Callable[[str], None]) -> Json:
        """The cell that output goes to now, if any. `cleared` is given its `execution` when that cell runs again."""
        return {}

    def cell_sender(self) -> CellSender | None:
        """Sends output to the cell that is running now: later, from any thread, until that cell is run again."""
        return None

    def read_clicks(self) -> None:
        """Called often on the main thread, while it waits."""
        return None

    def can_receive_clicks(self) -> bool:
        return False
