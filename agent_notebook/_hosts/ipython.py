"""The host in IPython. In a terminal this is all of it; kernel.py adds the page."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from .._core.tools.tool import NewCell
from .._core.transcript import Json
from .._output.live.protocols import Controls
from . import errands, private_ipython
from .capture import Capture
from .cells import Cell, CellHistory
from .document import Document
from .errands import Errand
from .errors import error_text
from .host import Host
from .interrupts import on_main_thread
from .next_inputs import NextInputs
from .overhearing import overhear_terminal
from .ran_cells import RanCells
from .redirect import Diversion, redirected, renew_patches
from .spawned import SPAWNING


class IPythonHost(Host):
    has_cells = True

    def __init__(self, shell: Any) -> None:
        super().__init__()
        self.shell = shell
        self._history = CellHistory(shell, self._id_of)
        self._next_inputs = NextInputs(shell, self.front_end)
        shell.events.register("post_run_cell", self._after_cell)
        shell.events.register("pre_run_cell", self._before_cell)
        earlier = shell.history_manager.input_hist_raw[1:]
        running = private_ipython.running_cell_info(shell)
        if running and running.store_history:
            earlier = earlier[:-1]
        self._ran = RanCells(earlier)
        self._request = ""  # names the latest execution
        if running:
            self._note_start(running, private_ipython.running_count(shell))

    @property
    def namespace(self) -> Json:
        namespace: Json = self.shell.user_ns
        return namespace

    @property
    def home(self) -> Path:
        return Path(self.shell.starting_dir)

    def without_own_names(self, namespace: Mapping[str, Any]) -> Mapping[str, Any]:
        own = self.shell.user_ns_hidden
        return {name: value for name, value in list(namespace.items()) if name not in own or own[name] is not value}

    def current_cell(self) -> Cell | None:
        in_cell = self._history.is_in_cell and self.cell_is_running() and on_main_thread()
        return self._history.current(self._cell_id()) if in_cell else None

    def note_cell_order(self, cell_ids: list[str]) -> None:
        self._history.page_order = cell_ids

    def cell_is_running(self) -> bool:
        return private_ipython.cell_is_running(self.shell)

    def error_before(self, cell: Cell) -> str:
        return self._history.error_before(cell)

    def read_document(self, cell_id: str | None = None) -> Document:
        return Document(self.cells_run(), is_open=False)

    def cells_run(self) -> list[Json]:
        return self._ran.cells(self._history.page_order)

    def last_error(self) -> tuple[int, str]:
        return self._history.last_error()

    def promise_cell(self, code: str) -> NewCell:
        return self._next_inputs.promise(code)

    def to_python(self, code: str) -> tuple[str, str]:
        source = self.shell.transform_cell(code)
        return source, self.shell.compile.cache(source, raw_code=code)

    def bundle(self, value: object) -> Json:
        bundle: Json = self.shell.display_formatter.format(value)[0]
        return bundle

    @contextmanager
    def capturing(self, capture: Capture) -> Iterator[None]:
        if capture.spawned:
            capture.spawned.publisher = self.shell.display_pub
        with ExitStack() as stack:
            stack.enter_context(redirected(capture, self._diversions(), self._speaks_for_main_thread))
            stack.enter_context(self.shell.builtin_trap)
            yield

    def submit(self, errand: Errand) -> None:
        errands.enqueue(errand)  # if nobody waits, it runs after the next cell

    def show_again(self, controls: Controls, first_shown_in: Cell | None) -> None:
        # A cell that ends with the run that it has just shown must not show it twice.
        if not (first_shown_in and private_ipython.is_showing_result_of(self.shell, first_shown_in.execution)):
            self._display(controls)

    def _display(self, controls: Controls) -> None:
        from IPython.display import display

        from .._output.render.saved import run_bundle

        display(run_bundle(controls.transcript), raw=True)

    def _cell_id(self) -> str | None:
        return None

    def _id_of(self, info: Any) -> str | None:
        """IPython is not told of Colab's ids. What is kept out of the history is no cell, as inside %%capture."""
        return (info.cell_id or self._cell_id()) if info.store_history else None

    def _before_cell(self, info: Any) -> None:
        renew_patches(self._speaks_for_main_thread)
        self._note_start(info, private_ipython.starting_count(self.shell))

    def _note_start(self, info: Any, count: int) -> None:
        if info.store_history:
            self._next_inputs.begin(self._id_of(info))
            self._request = self._overhear(count)
            self._ran.begin(self._id_of(info), info.raw_cell, count, self._request)

    def _overhear(self, count: int) -> str:
        """Have the outputs of the cell that is starting noted, under the name that this returns."""
        overhear_terminal(self._note_printed)
        return str(count)

    def _note_printed(self, content: Json) -> None:
        if self.cell_is_running():
            self._ran.take(self._request, "stream", content)

    def _note_error(self, error: BaseException) -> None:
        content = {"ename": type(error).__name__, "evalue": error_text(error), "traceback": []}
        self._ran.take(self._request, "error", content)

    def _after_cell(self, result: Any) -> None:
        with suppress(RuntimeError):  # a terminal has no loop, and renews them before the next cell
            asyncio.get_running_loop().call_soon(renew_patches, self._speaks_for_main_thread)
        if result and not result.success and result.info.store_history and not self.has_page:
            self._note_error(result.error_before_exec or result.error_in_exec)
        if errands.running_owner() is None:
            if not self._history.is_in_cell:
                self._next_inputs.send(succeeded=bool(result and result.success))
            self._run_waiting_errands()

    def _run_waiting_errands(self) -> None:
        errands.run_all()

    def _diversions(self) -> list[Diversion]:
        shell = self.shell
        diversions = [
            *SPAWNING,
            Diversion(shell, "ask_exit", lambda capture: sys.exit()),
            private_ipython.tracebacks(shell),
            Diversion(shell.payload_manager, "write_payload", _show_payload),
        ]
        if not hasattr(shell.display_pub, "register_hook"):
            diversions.append(
                Diversion(shell.display_pub, "publish", lambda capture, data, *_, **__: capture.display(data))
            )
        return diversions

    def _speaks_for_main_thread(self) -> bool:
        """%%bash and its kin print from a loop of their own."""
        scripts = getattr(self.shell.magics_manager.registry.get("ScriptMagics"), "event_loop", None)
        try:
            return scripts is asyncio.get_running_loop()
        except RuntimeError:
            return False


def _show_payload(capture: Capture, payload: Json, **_: object) -> None:
    capture.display(payload.get("data", {}))
