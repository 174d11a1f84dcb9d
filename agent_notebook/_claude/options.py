"""A `Setup` as the SDK's options, laid over the safe defaults."""

from __future__ import annotations

import dataclasses
import os
import platform
import subprocess
import sys
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any

import claude_agent_sdk as sdk

from .._core import shared_loop
from .._core.errors import BadInput
from .._core.limits import MESSAGE_BYTES
from .._core.tools.tool import ToolSpec
from .._core.transcript import Json
from .contract import Setup
from .endpoint import quiet_by_default
from .private_sdk import command_line, supervised_cli

OPTION_NAMES = [field.name for field in dataclasses.fields(sdk.ClaudeAgentOptions)]
_WINDOWS_COMMAND_CHARS = 32_300  # of 32,767; the rest is for the path of the CLI and the id of a session
_ENV = {
    "CLAUDE_CODE_MAX_RETRIES": "3",  # the CLI's own ten take three minutes to report a dead endpoint
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",  # or their results arrive as turns that nobody asked for
    "CLAUDE_CODE_ENABLE_FINE_GRAINED_TOOL_STREAMING": "1",  # rows and arguments stream as they are written
}
_ISOLATED_ENV = {
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",  # Claude Code's notes on the folder, which no setting source governs
    "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS": "1",  # not for notebook work, and they slow every /clear
}
# Older models are otherwise sent 7 kB more about the same tools. It would also cut down a preset system prompt.
_SHORT_DESCRIPTIONS = {"CLAUDE_CODE_SIMPLE_SYSTEM_PROMPT": "1"}
# A row's answer is to depend on its prompt, and not on the machine or the day.
_UNFRAMED = {
    "CLAUDE_CODE_DISABLE_ENVIRONMENT_INFO": "1",
    "CLAUDE_CODE_DISABLE_CURRENT_DATE": "1",
    "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS": "1",
    "CLAUDE_CODE_TOTAL_TOKENS_REMINDER": "off",
}
_NEED_NO_FOLDER = {"WebSearch", "WebFetch", "AskUserQuestion"}


def build_options(
    setup: Setup,
    run_tool: Callable[[ToolSpec, Json], Awaitable[Json]],
    hooks: dict[str, Any],
    **ours: Any,
) -> sdk.ClaudeAgentOptions:
    options: Json = {
        "include_partial_messages": True,
        "forward_subagent_text": True,
        "max_buffer_size": MESSAGE_BYTES,
        "setting_sources": [],
        "strict_mcp_config": "project" not in (setup.options.get("setting_sources") or ()),
        "thinking": None if "max_thinking_tokens" in setup.options else {"type": "adaptive"},  # see notes.py
        **setup.options,
        **ours,
        "verbatim_prompts": False,  # set on each message instead, so that /clear still works
    }
    if isinstance(options["system_prompt"], str):
        # A plain string would be ignored when a conversation is resumed.
        options["system_prompt"] = {"type": "custom", "prompt": options["system_prompt"], "snapshot": False}
    if setup.schema is not None:
        options["output_format"] = {"type": "json_schema", "schema": setup.schema}
    options["extra_args"] = dict(options.get("extra_args", {}))
    is_preset = options["system_prompt"].get("type") == "preset"  # the user asks for the CLI's own framing
    is_unframed = not setup.remember and not is_preset
    if additions := list(filter(None, [_folder_note(options) if is_unframed else "", setup.append_system])):
        _append_to_system_prompt(options, "\n\n".join(additions))
    if not setup.remember:
        options["extra_args"]["no-session-persistence"] = None
    their_hooks = options.get("hooks") or {}
    options["hooks"] = {event: [*map(_off_the_loop, matchers)] for event, matchers in their_hooks.items()}
    for event, hook in hooks.items():
        options["hooks"][event] = [*options["hooks"].get(event, ()), sdk.HookMatcher(hooks=[hook])]
    options["mcp_servers"] = _servers(setup, run_tool, options)
    options["env"] = _ENV | ({} if options["setting_sources"] else _ISOLATED_ENV) | quiet_by_default(setup.environ)
    if not is_preset:
        options["env"] = _SHORT_DESCRIPTIONS | (_UNFRAMED if is_unframed else {}) | options["env"]
    _supervise(options)
    built = sdk.ClaudeAgentOptions(**options)
    if platform.system() == "Windows":
        _check_length(command_line(built))
    return built


def _folder_note(options: Json) -> str:
    """File tools ask for absolute paths, and nothing else tells a row where it is."""
    tools = options.get("tools")
    if isinstance(tools, list) and _NEED_NO_FOLDER.issuperset(tools):
        return ""
    return f"The working directory is {options['cwd']}"


def _append_to_system_prompt(options: Json, text: str) -> None:
    """The CLI takes one addition, so ours follows any that the user's own options make."""
    prompt, extra_args = dict(options["system_prompt"]), options["extra_args"]
    theirs = prompt.pop("append", None), extra_args.get("append-system-prompt")
    extra_args["append-system-prompt"] = "\n\n".join(filter(None, [*theirs, text]))
    # With a snapshot, a resumed conversation would keep the prompt that it began with.
    extra_args["system-prompt-snapshot"] = "off"
    options["system_prompt"] = prompt | {"snapshot": False}


def _check_length(command: list[str]) -> None:
    """Windows would report a command line that is too long as a program that is not found."""
    length = len(subprocess.list2cmdline(command).encode("utf-16-le", "surrogatepass")) // 2
    if length > _WINDOWS_COMMAND_CHARS:
        longest = max(range(len(command)), key=lambda index: len(command[index]))
        flag = command[longest] if command[longest].startswith("--") else command[longest - 1]
        raise BadInput(
            f"its command line would have {length:,} characters, and Windows has room for {_WINDOWS_COMMAND_CHARS:,}; "
            f"shorten the {flag.partition('=')[0].lstrip('-').replace('-', ' ')}, which is the longest part"
        )


def _off_the_loop(matcher: sdk.HookMatcher) -> sdk.HookMatcher:
    return dataclasses.replace(matcher, hooks=[partial(shared_loop.call_users, hook) for hook in matcher.hooks])


def _servers(setup: Setup, run_tool: Callable[[ToolSpec, Json], Awaitable[Json]], options: Json) -> Json:
    theirs = options.get("mcp_servers") or {}
    if not isinstance(theirs, dict):
        options["extra_args"]["mcp-config"], theirs = os.fspath(theirs), {}
    tools: dict[str, list[Any]] = {}
    for spec in setup.tools:
        tool = sdk.tool(spec.name, spec.description, spec.schema)(partial(run_tool, spec))
        tools.setdefault(spec.server, []).append(tool)
    return theirs | {server: sdk.create_sdk_mcp_server(server, tools=listed) for server, listed in tools.items()}


def _supervise(options: Json) -> None:
    if program := supervised_cli(options.get("cli_path"), options["env"]):
        options["cli_path"] = Path(__file__).with_name("launch.sh")
        options["env"] |= {
            "AGENT_NOTEBOOK_CLI": program,
            "AGENT_NOTEBOOK_PARENT": str(os.getpid()),
            "AGENT_NOTEBOOK_PYTHON": sys.executable,
        }
