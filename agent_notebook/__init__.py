"""An AI agent in a Jupyter cell. Start with `%load_ext agent_notebook`, or with `Agent`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ._core.errors import AgentError, ApprovalError, CredentialsError, LimitError, ReplayError, StoppedError

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from ._agent import Agent
    from ._measure.comparison import Comparison
    from ._measure.improve.improvement import Improvement
    from ._measure.review.estimates import estimate
    from ._turns.run import Run
    from ._turns.tool_call import ToolCall
    from ._ui.review.review import Review
    from ._ui.widget.agent_widget import AgentWidget
    from ._values.tables.table import Table

__all__ = [
    "Agent",
    "AgentError",
    "AgentWidget",
    "ApprovalError",
    "Comparison",
    "CredentialsError",
    "Improvement",
    "LimitError",
    "ReplayError",
    "Review",
    "Run",
    "StoppedError",
    "Table",
    "ToolCall",
    "estimate",
]


def __getattr__(name: str) -> Any:
    """Imports on first use, so that %load_ext returns at once."""
    if name == "Agent":
        from ._agent import Agent

        return Agent
    if name == "AgentWidget":
        from ._ui.widget.agent_widget import AgentWidget

        return AgentWidget
    if name == "Comparison":
        from ._measure.comparison import Comparison

        return Comparison
    if name == "Improvement":
        from ._measure.improve.improvement import Improvement

        return Improvement
    if name == "Review":
        from ._ui.review.review import Review

        return Review
    if name == "Run":
        from ._turns.run import Run

        return Run
    if name == "ToolCall":
        from ._turns.tool_call import ToolCall

        return ToolCall
    if name == "Table":
        from ._values.tables.table import Table

        return Table
    if name == "estimate":
        from ._measure.review.estimates import estimate

        return estimate
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__


def load_ipython_extension(shell: InteractiveShell) -> None:
    from ._ui.magics.extension import load

    load(shell)


def unload_ipython_extension(shell: InteractiveShell) -> None:
    from ._ui.magics.extension import unload

    unload(shell)
