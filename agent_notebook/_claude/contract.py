"""What the engine is given and gives back, in types that need no SDK."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from .._core.tools.tool import Decision, Screening, ToolResult, ToolSpec
from .._core.transcript import Call, Json, Transcript

STRUCTURED_TOOL = "StructuredOutput"


@dataclass(frozen=True)
class Setup:
    """All that is fixed when a CLI process starts. A process serves a run only if their setups are equal."""

    options: Json  # `ClaudeAgentOptions` fields, with `cwd` and `system_prompt` always set
    environ: Mapping[str, str] = field(repr=False)  # the process's whole environment
    schema: Json | None = None
    tools: tuple[ToolSpec, ...] = ()
    remember: bool = True  # keep the conversation, so that another process can carry it on
    append_system: str = ""


class Halted(Exception):
    """The run is ending, so a `ToolHandler` has no reply for the model."""


class ToolHandler(Protocol):
    """The engine's questions during one run. All are asked on the shared loop."""

    async def screen(self, call: Call, arguments: Json) -> Screening: ...

    async def permit(self, call: Call) -> Decision: ...

    async def run_tool(self, call: Call) -> ToolResult: ...

    async def call_ended(self, call: Call) -> None: ...


@dataclass
class Exchange:
    """One prompt and what came of it. It is filled in however the run ends."""

    content: str | list[Json]
    transcript: Transcript
    tools: ToolHandler
    columns: dict[str, str] | None = None  # of the table that is asked for
    after_compaction: str = ""  # what the model is told if the CLI summarises the conversation during this turn
    sent: bool = False
    requests: int = 0
    entries: list[Json] = field(default_factory=list)  # the CLI's own log of this turn
    structured: Any = None
    raw_structured: str = ""
