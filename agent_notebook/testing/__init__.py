"""A scripted Messages API on loopback, for demos and tests. Provisional: this module may change in any release.

The SDK's real CLI talks to it, so tools really run; only the model's replies are canned.

    with ScriptedModel() as model:
        model.script([text("Let me look."), tool("Glob", pattern="*.csv")], [text("There are two.")])
        Agent().run("Any CSV files?")
"""

from ._limits import Limits
from ._replies import HttpError, note, spend_limit, structured, text, thinking, tool
from ._rules import check_request, check_tools
from ._server import Request, ScriptedModel, row_by_row

__all__ = [
    "HttpError",
    "Limits",
    "Request",
    "ScriptedModel",
    "check_request",
    "check_tools",
    "note",
    "row_by_row",
    "spend_limit",
    "structured",
    "text",
    "thinking",
    "tool",
]
