"""`Run`: what a caller holds while the agent works, and afterwards."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Generator
from typing import TYPE_CHECKING, Any, cast

from .._core.errors import AgentError, BadInput
from .._core.limits import one_line
from .._core.transcript import Call, Change, RunStatus
from .._hosts.cells import Cell
from .._requests.lifecycle import Lifecycle
from .._requests.request import Outcome
from .done_callbacks import DoneCallbacks
from .tool_call import ToolCall, tool_call_of
from .undo.journal import Journal

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

    from .._values.tables.computed import ComputedTable
    from .._values.tables.schema import Schema
    from .._values.tables.table import Table


class Run:
    """One prompt and what came of it. `Agent.run` and `Agent.start` make these."""

    def __init__(
        self, lifecycle: Lifecycle[Outcome], journal: Journal, schema: Schema | None, shown_in: Cell | None
    ) -> None:
        self._lifecycle, self._transcript = lifecycle, lifecycle.transcript
        self._journal, self._schema, self._shown_in = journal, schema, shown_in
        self._callbacks = DoneCallbacks(lifecycle)

    @property
    def status(self) -> RunStatus:
        return self._transcript.summary.status

    @property
    def text(self) -> str:
        """All the main agent's text, with a blank line where a tool call came between."""
        return self._transcript.text

    @property
    def answer(self) -> str:
        """The text after the last tool call."""
        return self._transcript.answer

    @property
    def tool_calls(self) -> list[ToolCall]:
        with self._transcript.lock:
            return [tool_call_of(block) for block in self._transcript.blocks if isinstance(block, Call)]

    @property
    def structured_output(self) -> Any:
        """The validated answer: a `Table` for a table schema. None until the run is done."""
        outcome = self._lifecycle.result
        return outcome.value if outcome and self._schema else None

    @property
    def code(self) -> str:
        """The Python that ran, in order."""
        return self._transcript.code

    @property
    def changes(self) -> list[Change]:
        """What the turn did to variables and files, in order. Each has a `name`, a `summary` and `undoable`."""
        return self._journal.changes

    @property
    def usage(self) -> dict[str, Any]:
        return self._transcript.summary.usage

    @property
    def cost_usd(self) -> float | None:
        """This run's estimated cost. 0 for a replay, and None while it is not known."""
        return self._transcript.summary.cost_usd

    @property
    def session_id(self) -> str | None:
        return self._transcript.summary.session_id

    @property
    def replayed(self) -> bool:
        return self._transcript.summary.recorded_at is not None

    @property
    def error(self) -> AgentError | None:
        if self._lifecycle.error:
            self._lifecycle.error.run = self
        return self._lifecycle.error

    def to_pandas(self) -> pd.DataFrame:
        return self._table().to_pandas()

    def to_polars(self) -> pl.DataFrame:
        return self._table().to_polars()

    def wait(self) -> Run:
        """Block until the run ends. Raises its `AgentError` if it failed or was stopped."""
        self._lifecycle.wait()
        return self._unless_failed()

    def stop(self) -> None:
        """Stop the run and keep what it has so far."""
        self._lifecycle.stop()
        if not self._lifecycle.is_caller:
            self._lifecycle.wait()

    def add_done_callback(self, fn: Callable[[Run], object]) -> None:
        """Call `fn` with this run when it ends, however it does, on another thread; or at once if it has ended.

        An exception in `fn` is logged and shown under the run.
        """
        if inspect.iscoroutinefunction(fn):
            raise BadInput("A done callback cannot be async. Give a plain function, or use `await run`.")
        if not callable(fn):
            raise BadInput(f"A done callback cannot be a {type(fn).__name__}. Give a function that takes the run.")
        self._callbacks.add(lambda: fn(self))

    def __await__(self) -> Generator[Any, None, Run]:
        yield from self._lifecycle.wait_async().__await__()
        return self._unless_failed()

    def __repr__(self) -> str:
        return f"<Run {self.status}: {one_line(self.answer or self._transcript.prompt, 60)!r}>"

    def _ipython_display_(self) -> None:
        self._lifecycle.host.show_again(self._lifecycle, self._shown_in)

    def _unless_failed(self) -> Run:
        if self.error:
            raise self.error.with_traceback(None)
        return self

    def _table(self) -> Table | ComputedTable:
        from .._values.tables.table import Table

        self.wait()
        if (outcome := self._lifecycle.result) and outcome.computed:
            return cast("Table | ComputedTable", outcome.frame_source)
        if self._schema and self._schema.object_class:
            raise ValueError("This run handed over an object. Take it from structured_output.")
        if isinstance(self.structured_output, Table):
            return self.structured_output
        if self._schema and self._schema.kind.fields and self._transcript.data:
            row = self._transcript.data.value
            return Table([] if row is None else [row], self._schema.kind.fields)
        raise ValueError('This run has no table. Ask for one with a schema, such as "name: str, age: int".')


def lifecycle_of(run: Run) -> Lifecycle[Outcome]:
    """For the faces. A function, since whatever a `Run` offers is public."""
    return run._lifecycle  # noqa: SLF001
