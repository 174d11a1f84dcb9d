"""The tools that exist, and lists of them as people type them."""

from __future__ import annotations

import platform
import re
from collections.abc import Iterable

from ..errors import BadInput, did_you_mean
from .ask_user import ASK_USER
from .propose_cell import PROPOSE_CELL
from .python import PYTHON
from .read_cells import READ_CELLS
from .reading import GLOB, GREP, READ
from .shell import BASH, POWERSHELL
from .subagent import SUBAGENT
from .tool import Tool
from .web import WEB_FETCH, WEB_SEARCH
from .writing import EDIT, NOTEBOOK_EDIT, WRITE

DEFAULT_TOOLS = (
    *(READ, GLOB, GREP, BASH, EDIT, WRITE),
    *(WEB_SEARCH, WEB_FETCH),
    *(ASK_USER, PYTHON, PROPOSE_CELL, READ_CELLS),
)
_BOOKKEEPING = ("ToolSearch", "TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate")
_OTHER_TOOLS = (
    SUBAGENT,
    NOTEBOOK_EDIT,
    POWERSHELL,
    *(Tool(name, may_change="nothing") for name in ("Skill", "ListMcpResourcesTool", "ReadMcpResourceTool")),
    *(Tool(name, asks="if the CLI does", may_change="nothing") for name in _BOOKKEEPING),
)
TOOLS = {tool.name: tool for tool in (*DEFAULT_TOOLS, *_OTHER_TOOLS)}
_OTHER_NAMES = {"task": SUBAGENT.name, **{tool.spec.wire_name: name for name, tool in TOOLS.items() if tool.spec}}
_ITEM = re.compile(r"""([^\s,;()'"\[\]]+)\s*(\((?:[^()]|\([^()]*\))*\))?""")


def tool_named(name: str) -> Tool:
    """Any name gives a tool, since the model and MCP servers bring names of their own."""
    if name.startswith("mcp__"):
        server, _, own_name = name.removeprefix("mcp__").partition("__")
        return Tool(name, asks="if the CLI does", label=f"{own_name} ({server})", is_built_in=False)
    return TOOLS.get(name) or Tool(name, is_built_in=False)


def with_local_shell(names: list[str], refused: Iterable[str]) -> list[str]:
    """Windows has Bash only with Git Bash, so PowerShell goes with it there. The CLI drops a shell that is missing.

    A refusal of Bash, or of some of its commands, must not be got round through the other shell.
    """
    restricted = any(rule.partition("(")[0] == BASH.name for rule in refused)
    if platform.system() != "Windows" or BASH.name not in names or POWERSHELL.name in names or restricted:
        return names
    return [*names, POWERSHELL.name]


def tool_list(value: str | Iterable[str], functions: Iterable[str], option: str) -> list[str]:
    """Names in any case, with any separators. Allow and deny lists may also hold rules, such as `Bash(git *)`.

    They are checked here because the CLI drops a misspelt name in silence.
    """
    known = [*TOOLS, *functions]
    spellings = {name.lower(): name for name in known} | _OTHER_NAMES
    text = value if isinstance(value, str) else ",".join(value)
    if text.count("(") != text.count(")"):
        raise BadInput(f"{option} has an unclosed bracket in {text!r}. Put the whole list in quotes.")
    names = []
    for typed, rule in _ITEM.findall(text):
        name = typed if typed in known else spellings.get(typed.lower(), typed if typed.startswith("mcp__") else None)
        if name is None and typed.lower() != "none":
            usual = ", ".join(tool.name for tool in DEFAULT_TOOLS)
            hint = did_you_mean(typed, known) or f" The usual ones are {usual} and Agent."
            raise BadInput(f"{option} names the unknown tool {typed!r}.{hint}")
        if rule and option == "tools":
            raise BadInput(f"tools takes plain names, and {typed + rule!r} is a rule. Put rules in the allow list.")
        if name:
            names.append(name + rule)
    return list(dict.fromkeys(names))
