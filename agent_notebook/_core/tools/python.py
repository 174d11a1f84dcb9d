"""`python`: code in the user's live namespace."""

from __future__ import annotations

from ..transcript import Call, Json
from .tool import Tool, ToolResult, ToolSpec, Workbench

TAKES_CODE = {"type": "object", "properties": {"code": {"type": "string"}}, "required": ["code"]}
_DESCRIPTION = (
    "Run Python in the user's live namespace: their variables are there, and yours stay. You get back what is "
    "printed and the last expression. Top-level await works, and in IPython so do magics. In a notebook, figures "
    "come back as images, and the user sees them too, as they do a frame that you display(). "
    "Prefer this to a shell for data. Do not change their variables unless asked."
)


class Python(Tool):
    def code(self, arguments: Json) -> str:
        return str(arguments.get("code"))

    async def run(self, call: Call, bench: Workbench) -> ToolResult:
        return await bench.run_code(call, self.code(call.input))


PYTHON = Python(
    "python",
    "Run this Python in your notebook?",
    on_replay="run again",
    may_change="anything",
    spec=ToolSpec("kernel", "python", _DESCRIPTION, TAKES_CODE),
    needs_namespace=True,
)
