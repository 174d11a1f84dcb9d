"""What the agent cells of this kernel did, for an export."""

from __future__ import annotations

import copy
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ..._agent import Agent
from ..._core.transcript import Json
from ..._turns.run import Run


@dataclass(frozen=True)
class MagicUse:
    cell_id: str | None
    execution: int
    agent: Agent
    flags: Json
    prompt: str
    run: Run | None  # None for a map
    bound: Callable[[], Any]  # what -o was given, or a map's MapResult
    is_running: Callable[[], bool]  # of a map in the background
    was_kept: Callable[[], bool]  # -o bound nothing, since the turn's code had assigned that name


def own_copy(answer: Any) -> Any:
    """Of an answer that the model typed, whose lists and fields the user may go on to change in place."""
    with suppress(Exception):  # a validator may have put anything in it
        return copy.deepcopy(answer)
    return answer
