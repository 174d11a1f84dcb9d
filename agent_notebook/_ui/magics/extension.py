"""Loading and unloading the extension."""

from __future__ import annotations

import threading
from contextlib import suppress
from typing import Any

from ..._agent import Agent, runner_of
from ..._core.errors import BadInput
from .export import ExportMagics
from .magics import AgentMagics
from .typing_aids import add_completion, protect, remove_completion

_WARM_UP_DELAY = 0.05  # lets the cell that loads the extension finish first


def load(shell: Any) -> None:
    before = shell.magics_manager.registry.get(AgentMagics.__name__)
    magics = AgentMagics(shell, before.own_agent if before else Agent())  # a reload keeps the conversation
    magics.history = before.history if before else []
    shell.register_magics(magics, ExportMagics(shell, magics))
    runner_of(magics.own_agent).watchers.append(magics.remember)
    runner_of(magics.own_agent).defaults = magics.defaults
    shell.user_ns["_agent"] = magics.own_agent
    shell.input_transformers_cleanup.insert(0, protect)
    add_completion(shell)
    warming = threading.Timer(_WARM_UP_DELAY, _warm_up, [magics])
    warming.daemon = True
    warming.start()


def unload(shell: Any) -> None:
    magics = shell.magics_manager.registry[AgentMagics.__name__]
    shell.input_transformers_cleanup.remove(protect)
    remove_completion(shell)
    runner_of(magics.own_agent).watchers.remove(magics.remember)
    for group in (magics, shell.magics_manager.registry[ExportMagics.__name__]):
        shell.configurables.remove(group)
        for kind, names in group.magics.items():
            for name in names:
                shell.magics_manager.magics[kind].pop(name, None)
    magics.own_agent.close()


def _warm_up(magics: AgentMagics) -> None:
    # What the first cell would otherwise wait for.
    from ..._output.live import output  # noqa: F401
    from ..._turns import turn_recorder  # noqa: F401
    from ..._values.tables import schema  # noqa: F401

    with suppress(BadInput):  # the first cell reports it
        runner_of(magics.own_agent).warm_up()
