"""PRIVATE NAMES: every use of what the SDK does not document. Importing this does not import the SDK."""

from __future__ import annotations

import dataclasses
import importlib.util
import os
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient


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


def command_line(options: ClaudeAgentOptions) -> list[str]:
    """What the SDK would run, with a bare name for the program."""
    from claude_agent_sdk._internal.transport.subprocess_cli import SubprocessCLITransport

    return SubprocessCLITransport("", dataclasses.replace(options, cli_path="claude"))._build_command()


def compaction_hook(text: Callable[[], str]) -> dict[str, Any]:
    """Adds `text()` after the CLI's summary of a conversation. The CLI has this event, but the SDK does not list it."""

    async def started(event: dict[str, Any], _call_id: str | None, _context: Any) -> dict[str, Any]:
        if event.get("source") != "compact" or event.get("agent_id") or not text():
            return {}
        return {"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": text()}}

    return {"SessionStart": started}


async def take_back_command(client: ClaudeSDKClient, prompt_id: str) -> bool:
    """Remove a slash command from the conversation, with the caveat that the CLI puts before it. Says if both went."""

    async def rewind(message_id: str) -> dict[str, Any]:
        assert client._query
        request = {"subtype": "rewind_conversation", "target_message_uuid": message_id}
        return dict(await client._query._send_control_request(request))

    answer = await rewind(prompt_id)
    if kept := answer.get("lastKeptUuids"):
        answer = await rewind(kept[0])
    return bool(answer.get("rewound")) and answer.get("lastKeptUuids") == []
