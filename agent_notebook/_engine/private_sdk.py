"""PRIVATE NAMES: every use of what the SDK does not document. None needs the SDK to be imported."""

from __future__ import annotations

import importlib.util
import os
import shutil
from collections.abc import Mapping
from pathlib import Path


def supervised_cli(cli_path: str | os.PathLike[str] | None, environ: Mapping[str, str]) -> str | None:
    """The program for the supervisor to start. None leaves both finding and starting it to the SDK."""
    if os.name != "posix":
        return None
    if cli_path:
        return os.fspath(cli_path)
    package = importlib.util.find_spec("claude_agent_sdk")
    if package and package.origin and (bundled := Path(package.origin).with_name("_bundled") / "claude").exists():
        return str(bundled)
    return shutil.which("claude", path=environ.get("PATH", ""))
