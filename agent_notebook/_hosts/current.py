"""The one place that asks which host this process is."""

from __future__ import annotations

import sys
from functools import cache
from typing import Any

from .host import Host
from .ipython import IPythonHost
from .kernel import KernelHost
from .script import ScriptHost


def current_host() -> Host:
    ipython = sys.modules.get("IPython")
    return _host_of(ipython.get_ipython() if ipython else None)


@cache
def _host_of(shell: Any) -> Host:
    if shell is None:
        return ScriptHost()
    return KernelHost(shell) if getattr(shell, "kernel", None) else IPythonHost(shell)
