"""An AI agent in a Jupyter cell. Start with `%load_ext agent_notebook`, or with `Agent`."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._errors import AgentError, ApprovalError, CredentialsError, LimitError, ReplayError, StoppedError

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from ._agent.agent import Agent
    from ._agent.run import Run, ToolCall
    from ._tables.table import Table
    from ._widget.agent_widget import AgentWidget

__all__ = [
    "Agent",
    "AgentError",
    "AgentWidget",
    "ApprovalError",
    "CredentialsError",
    "LimitError",
    "ReplayError",
    "Run",
    "StoppedError",
    "Table",
    "ToolCall",
]

# Imported on first use, so that %load_ext returns at once.
_HOMES = {
    "Agent": "._agent.agent",
    "AgentWidget": "._widget.agent_widget",
    "Run": "._agent.run",
    "Table": "._tables.table",
    "ToolCall": "._agent.run",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__


def load_ipython_extension(shell: InteractiveShell) -> None:
    from ._magic.extension import load

    load(shell)


def unload_ipython_extension(shell: InteractiveShell) -> None:
    from ._magic.extension import unload

    unload(shell)
