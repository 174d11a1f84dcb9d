"""Output for the cell that is running now, sent later and from any thread."""

from __future__ import annotations

from collections.abc import Callable

from .._transcript import Json
from . import errands, private_ipykernel
from .host import Host
from .ipython import IPythonHost


def sender_until_run_again(host: Host) -> Callable[[str, Json], None] | None:
    """Nothing outside a kernel, under %%capture or in agent code, where what is shown does not go to the cell."""
    publisher = host.shell.display_pub if isinstance(host, IPythonHost) else None
    if not hasattr(publisher, "register_hook") or errands.running_owner() is not None:
        return None
    send = private_ipykernel.sender_to_this_cell(publisher)
    cleared: list[str] = []  # in VS Code, output for a cell's earlier execution would land among the new
    host.output_home(cleared.append)
    return lambda kind, content: None if cleared else send(kind, content)
