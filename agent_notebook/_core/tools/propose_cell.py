"""`propose_cell`: code for the user to run, in a new cell."""

from __future__ import annotations

from ..transcript import Call
from .python import TAKES_CODE
from .tool import NewCell, Tool, ToolResult, ToolSpec, Workbench

_DESCRIPTION = (
    "Put code in a new cell below, without running it. Use it when the user wants code to keep or to run later."
)
_RESULTS: dict[NewCell, str] = {
    "added": "The code is in a new cell below. It has not been run.",
    "already there": "A cell below already holds this code, so none was added. It was not run.",
    "added as the cell ends": "The code will be in a new cell below, if this cell ends with no error. It was not run.",
    "added before": "An earlier run of this cell proposed this code, so no cell was added. The user can copy it here.",
    "not added": "No cell can be added for this code. The user sees it with your reply, and can copy it.",
}


class ProposeCell(Tool):
    def prose(self, result: str) -> str | None:
        """Its result is worded for the model. The row's note tells the user."""
        return "" if result in _RESULTS.values() else None

    async def run(self, call: Call, bench: Workbench) -> ToolResult:
        return ToolResult(_RESULTS[await bench.propose_cell(call, call.input["code"])])


PROPOSE_CELL = ProposeCell(
    "propose_cell",
    label="New cell",
    asks="never",
    on_replay="nothing to check",
    may_change="nothing",
    starts_open=True,
    spec=ToolSpec("kernel", "propose_cell", _DESCRIPTION, TAKES_CODE),
    needs_namespace=True,
)
