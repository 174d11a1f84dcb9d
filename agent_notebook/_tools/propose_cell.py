"""`propose_cell`: code for the user to run, in a new cell."""

from __future__ import annotations

from .._transcript import Call
from .python import TAKES_CODE
from .tool import Tool, ToolResult, ToolSpec, Workbench

_DESCRIPTION = (
    "Put code in a new cell below, without running it. Use it when the user wants code to keep or to run later."
)


class ProposeCell(Tool):
    async def run(self, call: Call, bench: Workbench) -> ToolResult:
        if await bench.propose_cell(call.input["code"]):
            return ToolResult("The code will be in a new cell below. It has not been run.")
        return ToolResult("No cell can be added now. The user sees the code in your reply, and can copy it.")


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
