"""The tools that exist, and lists of them as people type them."""

from __future__ import annotations

import re
from collections.abc import Iterable

from .._engine.contract import ToolSpec
from .._errors import BadInput, did_you_mean

_CODE = {"type": "object", "properties": {"code": {"type": "string"}}, "required": ["code"]}
KERNEL_TOOLS = {
    "python": ToolSpec(
        "kernel",
        "python",
        "Run Python in the user's live namespace, as a notebook cell: their variables are there, and yours stay. "
        "Magics and top-level await work. You get back what is printed, the last expression, and figures as images; "
        "the user sees the figures too. Prefer this to Bash for data. Do not change their variables unless asked.",
        _CODE,
    ),
    "propose_cell": ToolSpec(
        "kernel",
        "propose_cell",
        "Put code in a new cell below, without running it. Use it when the user wants code to keep or to run later.",
        _CODE,
    ),
}
DEFAULT_TOOLS = (
    *("Read", "Glob", "Grep", "Bash", "Edit", "Write", "WebSearch", "WebFetch"),
    *("AskUserQuestion", "python", "propose_cell"),
)
# The CLI drops a misspelt name in silence, so names are checked here.
KNOWN_TOOLS = (
    *DEFAULT_TOOLS,
    *("Agent", "NotebookEdit", "PowerShell", "Skill", "ToolSearch", "TodoWrite"),
    *("TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "ListMcpResourcesTool", "ReadMcpResourceTool"),
)
_OTHER_NAMES = {"task": "Agent", **{spec.wire_name: name for name, spec in KERNEL_TOOLS.items()}}
_ITEM = re.compile(r"""([^\s,;()'"\[\]]+)\s*(\((?:[^()]|\([^()]*\))*\))?""")


def tool_list(value: str | Iterable[str], functions: Iterable[str], option: str) -> list[str]:
    """Names in any case, with any separators. Allow and deny lists may also hold rules, such as `Bash(git *)`."""
    known = [*KNOWN_TOOLS, *functions]
    spellings = {name.lower(): name for name in known} | _OTHER_NAMES
    text = value if isinstance(value, str) else ",".join(value)
    if text.count("(") != text.count(")"):
        raise BadInput(f"{option} has an unclosed bracket in {text!r}. Put the whole list in quotes.")
    names = []
    for typed, rule in _ITEM.findall(text):
        name = typed if typed in known else spellings.get(typed.lower(), typed if typed.startswith("mcp__") else None)
        if name is None and typed.lower() != "none":
            hint = did_you_mean(typed, known) or f" The usual ones are {', '.join(DEFAULT_TOOLS)} and Agent."
            raise BadInput(f"{option} names the unknown tool {typed!r}.{hint}")
        if rule and option == "tools":
            raise BadInput(f"tools takes plain names, and {typed + rule!r} is a rule. Put rules in the allow list.")
        names += [name + rule] if name else []
    return list(dict.fromkeys(names))
