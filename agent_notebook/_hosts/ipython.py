"""The host in IPython. In a terminal this is all of it; kernel.py adds the page."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from .._live.protocols import Controls
from .._transcript import Json
from . import errands, private_ipython
from .capture import Capture
from .cells import Cell, CellHistory
from .errands import Errand
from .host import Host
from .interrupts import on_main_thread
from .redirect import Diversion, redirected


class IPythonHost(Host):
    has_cells = True

    def __init__(self, shell: Any) -> None:
        super().__init__()
        self.shell = shell
        self._history = CellHistory(shell)
        self._added: list[str] = []
        shell.events.register("post_run_cell", self._after_cell)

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
        return self._history.current(self._cell_id()) if self.cell_is_running() and on_main_thread() else None

    def note_cell_order(self, cell_ids: list[str]) -> None:
        self._history.page_order = cell_ids

    def cell_is_running(self) -> bool:
        return private_ipython.cell_is_running(self.shell)

    def error_before(self, cell: Cell) -> str:
        return self._history.error_before(cell)

    def add_cell(self, code: str) -> None:
        # A front end takes one new cell for each execution, and a second replaces the first.
        self._added.append(code)
        self.shell.set_next_input("\n\n".join(self._added))

    def to_python(self, code: str) -> tuple[str, str]:
        source = self.shell.transform_cell(code)
        return source, self.shell.compile.cache(source, raw_code=code)

    def bundle(self, value: object) -> Json:
        bundle: Json = self.shell.display_formatter.format(value)[0]
        return bundle

    @contextmanager
    def capturing(self, capture: Capture) -> Iterator[None]:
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

        from .._render.saved import run_bundle

        display(run_bundle(controls.transcript), raw=True)

    def _cell_id(self) -> str | None:
        return None

    def _after_cell(self, _result: object) -> None:
        if errands.running_owner() is None:
            self._added = []
            self._run_waiting_errands()

    def _run_waiting_errands(self) -> None:
        errands.run_all()

    def _diversions(self) -> list[Diversion]:
        shell = self.shell
        diversions = [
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
