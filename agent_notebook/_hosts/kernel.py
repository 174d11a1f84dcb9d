"""The host in a Jupyter kernel: IPython, with a page that shows widgets and sends clicks."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

from .._core.limits import RESULT_CHARS, SHOWN_HTML_CHARS
from .._core.tools.tool import NewCell
from .._core.transcript import Json, Notice
from .._output.live.displays import CellDisplays
from .._output.live.protocols import CellSender, Controls
from . import errands, private_ipykernel, private_ipython
from .capture import Capture
from .cell_outputs import IMAGE_CHARS
from .document import Document
from .errands import Errand
from .interrupts import on_main_thread
from .ipython import IPythonHost
from .overhearing import overhear_kernel
from .private_matplotlib import own_figures
from .redirect import Diversion

if TYPE_CHECKING:
    from .._output.live.open_notebooks import OpenNotebooks

_RETRY_SECONDS = 0.05
_OUTPUT_LIMITS = {"text": RESULT_CHARS, "image": IMAGE_CHARS, "other": SHOWN_HTML_CHARS, "all": 30_000_000}


class KernelHost(IPythonHost):
    has_page = True

    def __init__(self, shell: Any) -> None:
        self._kernel = shell.kernel
        self._sessions: dict[str | None, str] = {}  # of the page that last ran each cell; under None, the latest cell
        self._inserted: list[str] = []  # the ids of proposed cells, which later ones follow
        super().__init__(shell)
        overhear_kernel(self._kernel.session, self._ran.take)
        self.clicks_arrive_while_busy = private_ipykernel.reads_on_another_thread(self._kernel)
        self._when_run_again: dict[str, list[Callable[[], None]]] = {}  # by the id of a cell

    @contextmanager
    def capturing(self, capture: Capture) -> Iterator[None]:
        publisher = self.shell.display_pub
        with super().capturing(capture), ExitStack() as stack:
            if hasattr(publisher, "register_hook"):  # not inside %%capture
                publisher.register_hook(capture.take_message)
                stack.callback(publisher.unregister_hook, capture.take_message)
                if on_main_thread():
                    stack.enter_context(own_figures(self.shell))
                    stack.enter_context(private_ipython.cell_kept_running(self.shell))
            yield

    def submit(self, errand: Errand) -> None:
        errands.enqueue(errand)
        self._kernel.io_loop.add_callback(self._run_between_cells)

    def show(self, controls: Controls, start: Callable[[], object]) -> None:
        start()
        try:
            from .._output.live.output import show_live

            show_live(controls, self)
            self._show_displays(controls)
        except BaseException:
            controls.stop()
            raise

    def tell(self, notices: list[Notice]) -> None:
        from IPython.display import display

        from .._output.render.saved import notices_bundle

        display(notices_bundle(notices), raw=True)

    def someone_can_type(self) -> bool:
        return private_ipykernel.allows_input(self._kernel)

    def listen(self, comm_id: str, handler: Callable[[Json], None] | None) -> bool:
        return private_ipykernel.listen(self._kernel, comm_id, handler, errands.is_blocked)

    def output_home(self, cleared: Callable[[str], None]) -> Json:
        cell = self.current_cell()
        if cell is None or cell.id is None:
            return {}
        request = self._kernel.get_parent()
        execution, session = request["header"]["msg_id"], request["header"]["session"]
        self._when_run_again.setdefault(cell.id, []).append(lambda: cleared(execution))
        return {"cell": cell.id, "source": request["content"].get("code"), "execution": execution, "session": session}

    def cell_sender(self) -> CellSender | None:
        if not hasattr(self.shell.display_pub, "register_hook") or errands.running_owner() is not None:
            return None  # under %%capture or in agent code, what is shown does not go to the cell
        send = private_ipykernel.sender_to_this_cell(self.shell.display_pub)
        cleared: list[str] = []  # in VS Code, output for a cell's earlier execution would land among the new
        self.output_home(cleared.append)
        return lambda kind, content: None if cleared else send(kind, content)

    def read_document(self, cell_id: str | None = None) -> Document:
        cells = self._ask_page(cell_id, {"action": "read", "limits": _OUTPUT_LIMITS})
        return super().read_document() if cells is None else Document(cells, is_open=True)

    def anchor(self) -> str | None:
        cell_id = self._cell_id() if on_main_thread() and self.cell_is_running() else None
        if cell_id is None or cell_id not in self._sessions:
            return None
        self._notebooks.connect()  # now, so that the notebook is known again after a reload
        return cell_id

    def was_reopened(self, anchor: str) -> bool:
        return anchor in self._sessions and bool(self.front_end.successors(self._sessions[anchor]))

    def insert_cell(self, code: str, anchor: str) -> NewCell | None:
        new = str(uuid.uuid4())
        if not (holder := self._ask_page(anchor, {"action": "add", "id": new, "code": code, "past": self._inserted})):
            return None
        self._inserted = [*self._inserted, holder]
        return "added" if holder == new else "already there"

    def read_clicks(self) -> None:
        private_ipykernel.pump(self._kernel)

    def can_receive_clicks(self) -> bool:
        return self.clicks_arrive_while_busy or errands.is_blocked() or not self.cell_is_running()

    @cached_property
    def _notebooks(self) -> OpenNotebooks:
        from .._output.live.open_notebooks import OpenNotebooks

        def listen(comm_id: str, handler: Callable[[Json], None]) -> bool:
            self.listen(comm_id, handler)
            return not self.clicks_arrive_while_busy and private_ipykernel.listen_on_control(self._kernel)

        return OpenNotebooks(self.front_end, listen, lambda: self.read_clicks() if on_main_thread() else None)

    def _ask_page(self, cell_id: str | None, request: Json) -> Any:
        session = self._sessions.get(cell_id)
        return self._notebooks.ask(session, request | {"cell": cell_id}) if session else None

    def _note_start(self, info: Any, count: int) -> None:
        super()._note_start(info, count)
        # A page can be asked only about a cell that it has named. Under nbclient, which allows no input, there is none.
        if (cell_id := self._metadata().get("cellId")) and self.someone_can_type():
            self._sessions[cell_id] = self._sessions[None] = self._kernel.get_parent()["header"]["session"]
        elif info.store_history:
            self._sessions.pop(None, None)

    def _display(self, controls: Controls) -> None:
        if controls.has_ended:
            super()._display(controls)
            self._show_displays(controls)
        else:
            self.show(controls, start=lambda: None)

    def _show_displays(self, controls: Controls) -> None:
        if send := self.cell_sender():
            CellDisplays(controls, send)

    def _diversions(self) -> list[Diversion]:
        from ipywidgets import Output

        return [
            *super()._diversions(),
            Diversion(Output, "__enter__", Capture.enter_widget),
            Diversion(Output, "__exit__", Capture.leave_widget),
            Diversion(self.shell.display_pub, "clear_output", Capture.clear_output),
        ]

    def _cell_id(self) -> str | None:
        metadata = self._metadata()
        cell_id: str | None = metadata.get("cellId") or metadata.get("colab", {}).get("cell_id")
        return cell_id

    def _metadata(self) -> Json:
        return self._kernel.get_parent().get("metadata") or {}

    def _overhear(self, count: int) -> str:
        request: str = self._kernel.get_parent().get("header", {}).get("msg_id", str(count))
        return request

    def _before_cell(self, info: Any) -> None:
        """Running a cell clears its output, with any buttons that a run still needs."""
        self._ran.forget(self._metadata().get("deletedCells", ()))
        super()._before_cell(info)
        running = self._id_of(info) or ""
        for tell_cleared in self._when_run_again.pop(running, ()):
            tell_cleared()

    def _run_waiting_errands(self) -> None:
        pass  # the kernel's loop does, once the cell's reply has gone

    def _run_between_cells(self) -> None:
        # The loop also turns in the middle of a cell that awaits, and of an errand that does.
        if errands.are_waiting() and (self.cell_is_running() or errands.running_owner() is not None):
            self._kernel.io_loop.call_later(_RETRY_SECONDS, self._run_between_cells)
        else:
            errands.run_all()
