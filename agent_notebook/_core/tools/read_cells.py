"""`read_cells`: the notebook's cells, once the user has seen which."""

from __future__ import annotations

from ..transcript import Call, Json
from .tool import Grant, Scope, Tool, ToolResult, ToolSpec, Workbench

_DESCRIPTION = "Read the notebook's cells nearest to this one, with their outputs. The user is asked first."
_COUNT = {"type": "integer", "minimum": 0}
_SCHEMA = {
    "type": "object",
    "properties": {"above": _COUNT, "below": _COUNT, "skip": _COUNT | {"description": "nearest cells to pass over"}},
    "required": ["above"],
}


def extent_of(arguments: Json) -> tuple[int, int, int]:
    """How many above, how many below, and how many to skip."""
    above, below, skip = (arguments.get(name) for name in ("above", "below", "skip"))
    return _count(above), _count(below), _count(skip)


def _count(value: object) -> int:
    """A card is made before the input is checked against the schema."""
    return int(min(value, 10**9)) if isinstance(value, int | float) and value > 0 else 0


class ReadCells(Tool):
    def gist(self, arguments: Json) -> str:
        above, below, skip = extent_of(arguments)
        sides = [f"{count:,} {side}" for count, side in ((above, "above"), (below, "below")) if count]
        return ", ".join([*sides, f"past the nearest {skip:,}"] if skip else sides)

    def grant(self, arguments: Json, scope: Scope) -> Grant:
        return Grant(self.name, "reading any cells")

    async def preview(self, call: Call, bench: Workbench) -> str:
        return await bench.name_cells(call)

    async def run(self, call: Call, bench: Workbench) -> ToolResult:
        return await bench.read_cells(call)


READ_CELLS = ReadCells(
    "read_cells",
    "Send these cells to the model?",
    label="Read cells",
    on_replay="read its cells again",
    may_change="nothing",
    can_do_without=True,
    spec=ToolSpec("kernel", "read_cells", _DESCRIPTION, _SCHEMA),
    needs_namespace=True,
)
