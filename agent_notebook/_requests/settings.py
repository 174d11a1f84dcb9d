"""The options of one run, checked before anything is spent."""

from __future__ import annotations

import dataclasses
import math
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from .._claude.cli_settings import loaded_layers
from .._claude.contract import Setup
from .._claude.direct.models import model_name
from .._claude.sandbox import Sandbox, read_sandbox
from .._claude.system_prompt import Place, system_prompt
from .._core.errors import BadInput, did_you_mean
from .._core.limits import PROMPT_CHARS, SYSTEM_PROMPT_BYTES, UNDO_BYTES
from .._core.tools.ask_user import BRIEF_ASK_USER
from .._core.tools.catalog import DEFAULT_TOOLS, TOOLS, tool_list, tool_named, with_local_shell
from .._core.tools.propose_cell import PROPOSE_CELL
from .._core.tools.python import PYTHON
from .._core.tools.read_cells import READ_CELLS
from .._core.tools.shell import Shell
from .._core.tools.subagent import SUBAGENT
from .._core.tools.tool import Scope, Tool, ToolSpec
from .._core.transcript import Call, Json, Notice, Transcript
from .._hosts.host import Host
from .._values.sent.images import long_edge_for
from .functions import FunctionTool

_CODE_SECONDS = "AGENT_NOTEBOOK_CODE_SECONDS"
_UNDO_MB = "AGENT_NOTEBOOK_UNDO_MB"
CACHE_MODES = ("auto", "update", "pinned", "refresh", "only", "off")
EFFORTS = ("low", "medium", "high", "xhigh", "max")
# Checking any other name takes the SDK's slow import, which a replay should not pay for.
_USUAL_OPTIONS = {
    *("model", "effort", "system_prompt", "max_turns", "max_budget_usd", "tools", "allowed_tools"),
    *("disallowed_tools", "cwd", "env", "add_dirs", "mcp_servers", "hooks", "agents", "setting_sources"),
}
_OURS = ("functions", "approve", "namespace", "context", "cache", "cache_dir", "rewind", "undo", "append_system")
# These may name or answer the CLI's own AskUserQuestion, so with any of them it is not swapped for our brief one.
_OPTIONS_ABOUT_TOOLS = {
    *("tools", "can_use_tool", "hooks", "agents", "permission_mode"),
    *("settings", "setting_sources", "plugins", "extra_args"),
}
_FILE_TOOLS = {"Read", "Grep", "Edit", "Write", "NotebookEdit", "Bash", "PowerShell", PYTHON.name}
_UNSUPPORTED = {
    "output_format": "Pass schema= to run() instead.",
    "continue_conversation": "An Agent keeps its own conversation; to pick up another, pass resume=.",
}


@dataclass(frozen=True)
class Settings:
    host: Host
    sdk: Json  # as given, with tool names spelt properly
    tools: list[str] | None  # None for the SDK's own preset
    scope: Scope
    functions: dict[str, FunctionTool]
    approve: Callable[..., Any] | None
    namespace: Json | None
    context: bool
    cache: str
    cache_dir: Path
    rewind: bool
    undo: bool
    environ: dict[str, str] = dataclasses.field(repr=False)
    sandbox: Sandbox | None = None
    append_system: str = ""

    @property
    def cwd(self) -> Path:
        return self.scope.cwd

    @property
    def variables(self) -> Mapping[str, Any]:
        return self.host.without_own_names(self.namespace or {})

    @cached_property
    def long_edge(self) -> int:
        """The size at which the model sees an image."""
        return long_edge_for(model_name(self.sdk, self.environ))

    @property
    def opens_files(self) -> bool:
        return self.tools is None or not _FILE_TOOLS.isdisjoint(self.tools)

    def tool(self, name: str) -> Tool:
        if name in self.functions:
            return self.functions[name]
        if name == BRIEF_ASK_USER.name and _OPTIONS_ABOUT_TOOLS.isdisjoint(self.sdk):
            return BRIEF_ASK_USER
        return tool_named(name)

    def saw_secrets(self, calls: Iterable[Call]) -> bool:
        done = (call for call in calls if call.status == "done")
        return any(self.tool(call.name).touches_secrets(call.input, self.scope) for call in done)

    def warn_of_sandbox_gaps(self, transcript: Transcript, *, displayed: bool) -> None:
        if self.sandbox and (gaps := " ".join(self.sandbox.gaps)):
            transcript.add(Notice(gaps, warning=True))
            if not displayed:
                warnings.warn(gaps, stacklevel=2)

    def setup(self, schema: Json | None = None, *, remember: bool = True) -> Setup:
        options: Json = {key: _copied(value) for key, value in self.sdk.items() if key != "env"}
        # Plain names are answered by our own hook, so that a change of --allow needs no new process.
        options["allowed_tools"] = [rule for rule in self.scope.allowed if "(" in rule]
        options["cwd"] = str(self.cwd)
        if self.sandbox:
            options["sandbox"] = self.sandbox.option
        if self.tools is not None:
            options["tools"] = [name for name in self.tools if self.tool(name).spec is None]
        specs = self._specs()
        options.setdefault("system_prompt", system_prompt(self._place(), [spec.name for spec in specs]))
        return Setup(options, self.environ, schema, specs, remember, self.append_system)

    def _place(self) -> Place:
        if self.host.has_page:
            return "notebook"
        return "terminal" if self.host.has_cells else "script"

    def _specs(self) -> tuple[ToolSpec, ...]:
        """Of the tools on offer that run in this process."""
        offered = [self.tool(name) for name in TOOLS if self.tools is None or name in self.tools]
        usable = [tool for tool in offered if self.namespace is not None or not tool.needs_namespace]
        by_name = {tool.name: tool for tool in usable} | self.functions
        refused = self.sdk.get("disallowed_tools", ())
        return tuple(tool.spec for name, tool in by_name.items() if tool.spec and name not in refused)


def read_settings(options: Json, host: Host) -> Settings:
    sdk = {key: value for key, value in options.items() if key not in _OURS and value is not None}
    _check_names(sdk)
    _check_values(sdk)
    functions = {tool.name: tool for tool in map(FunctionTool, options.get("functions") or ())}
    if len(functions) < len(options.get("functions") or ()):
        raise BadInput("Two of the functions have the same name. Rename one.")
    namespace = options.get("namespace")
    namespace = host.namespace if namespace is None else namespace
    tools: list[str] | None = None
    if "tools" not in sdk:
        tools = [tool.name for tool in DEFAULT_TOOLS if host.has_cells or tool not in (PROPOSE_CELL, READ_CELLS)]
        if "agents" in sdk:
            tools.append(SUBAGENT.name)
    elif not isinstance(sdk["tools"], dict):
        tools = sdk["tools"] = tool_list(sdk["tools"], functions, "tools")
        if PYTHON.name in tools and namespace is None:
            raise BadInput("The python tool needs variables to work on. Outside IPython, pass namespace=globals().")
    if "disallowed_tools" in sdk:
        sdk["disallowed_tools"] = tool_list(sdk["disallowed_tools"], functions, "disallowed_tools")
    if tools is not None:
        tools = with_local_shell(tools, sdk.get("disallowed_tools", ()))
    if options.get("undo", True) not in (True, False):
        raise BadInput(f"undo cannot be {options['undo']!r}. Give True or False; {_UNDO_MB} sets its budget.")
    if options.get("approve") is not None and not callable(options["approve"]):
        raise BadInput("approve must be a function that takes a ToolCall and returns True or False.")
    settings = Settings(
        host=host,
        sdk=sdk,
        tools=tools,
        scope=_scope(sdk, tool_list(sdk.pop("allowed_tools", ()), functions, "allowed_tools")),
        functions=functions,
        approve=options.get("approve"),
        namespace=namespace,
        context=options.get("context", True),
        cache=one_of(options.get("cache") or "off", CACHE_MODES, "cache"),
        cache_dir=Path(options.get("cache_dir") or host.home / ".agent_notebook").expanduser().absolute(),
        rewind=options.get("rewind", True),
        undo=options.get("undo", True),
        environ={name: value for name, value in os.environ.items() if name != "CLAUDECODE"} | sdk.get("env", {}),
        append_system=_text_to_append(options.get("append_system")),
    )
    return dataclasses.replace(settings, sandbox=_sandbox(settings)) if "sandbox" in sdk else settings


def read_code_seconds() -> float | None:
    return _number_from_environment(_CODE_SECONDS, "a number of seconds above 0, such as 600, or inf")


def read_undo_bytes() -> int:
    megabytes = _number_from_environment(_UNDO_MB, "a number of megabytes above 0, such as 4000")
    return UNDO_BYTES if megabytes is None else int(min(megabytes * 10**6, sys.maxsize))


def _number_from_environment(name: str, expected: str) -> float | None:
    if not (given := os.environ.get(name, "").strip().strip("\"'")):
        return None
    with suppress(ValueError):
        if (number := float(given)) > 0:
            return number
    raise BadInput(f"{name} cannot be {given!r}. Give {expected}.")


def check_prompt(prompt: object) -> str:
    if not isinstance(prompt, str) or not prompt.strip():
        raise BadInput("The prompt is empty, or is not text. Write what the agent should do.")
    if len(prompt) > PROMPT_CHARS:
        raise BadInput(f"The prompt has {len(prompt):,} characters; the limit is {PROMPT_CHARS:,}. Attach it instead.")
    return prompt


def one_of(value: object, choices: Iterable[str], option: str) -> str:
    if (choice := str(value).strip().lower()) not in choices:
        raise BadInput(f"{option} cannot be {value!r}. Use one of {', '.join(choices)}.")
    return choice


def check_count(value: Any, option: str) -> None:
    if isinstance(value, bool) or not hasattr(value, "__index__") or value < 1:
        raise BadInput(f"{option} cannot be {value!r}. Give a whole number, 1 or more.")


def check_amount(value: object, option: str) -> None:
    if value is not None and not (isinstance(value, int | float) and 0 < value < math.inf):
        raise BadInput(f"{option} cannot be {value!r}. Give an amount above 0, or None.")


def _check_names(sdk: Json) -> None:
    for name in sdk.keys() - _USUAL_OPTIONS:
        if name in _UNSUPPORTED:
            raise BadInput(f"{name} is not supported. {_UNSUPPORTED[name]}")
        from .._claude.options import OPTION_NAMES

        if name not in OPTION_NAMES:
            hint = did_you_mean(name, [*OPTION_NAMES, *_OURS]) or " The options are those of ClaudeAgentOptions."
            raise BadInput(f"There is no option {name!r}.{hint}")


def _check_values(sdk: Json) -> None:
    if "effort" in sdk:
        sdk["effort"] = one_of(sdk["effort"], EFFORTS, "effort")
    if "model" in sdk:
        if not isinstance(sdk["model"], str) or not re.fullmatch(r"\s*\S+\s*", sdk["model"]):
            raise BadInput(f"model cannot be {sdk['model']!r}. Give a name such as sonnet, or a model id.")
        sdk["model"] = sdk["model"].strip()
    for option in ("add_dirs", "setting_sources"):
        if isinstance(sdk.get(option), str | os.PathLike):
            sdk[option] = [sdk[option]]
    if "max_turns" in sdk:
        check_count(sdk["max_turns"], "max_turns")
    check_amount(sdk.get("max_budget_usd"), "max_budget_usd")
    if isinstance(sdk.get("system_prompt"), str):
        _check_fits(sdk["system_prompt"], "The system prompt")


def _text_to_append(given: object) -> str:
    if given is None:
        return ""
    if not isinstance(given, str):
        raise BadInput(f"append_system cannot be a {type(given).__name__}. Give the text to add, as one string.")
    _check_fits(given, "The text to add to the system prompt")
    return given.strip()


def _check_fits(text: str, what: str) -> None:
    """It travels as one argument of a command."""
    if len(text.encode(errors="replace")) > SYSTEM_PROMPT_BYTES or "\0" in text:
        raise BadInput(f"{what} is over {SYSTEM_PROMPT_BYTES:,} bytes, or has a NUL. Put data in the prompt.")


def _scope(sdk: Json, allowed: list[str]) -> Scope:
    cwd = sdk.get("cwd")
    try:
        folder = Path(cwd or ".").expanduser().resolve(strict=True)
    except OSError:
        raise BadInput(f"The working folder {str(cwd or '.')!r} does not exist. Change to one that does.") from None
    return Scope(folder, tuple((folder / extra).resolve() for extra in sdk.get("add_dirs", ())), tuple(allowed))


def _sandbox(settings: Settings) -> Sandbox:
    sdk = settings.sdk
    offered = map(settings.tool, [tool.name for tool in DEFAULT_TOOLS] if settings.tools is None else settings.tools)
    outside = [
        tool.name
        for tool in offered
        if not isinstance(tool, Shell)
        and tool.asks not in ("never", "its own question")
        and tool is not SUBAGENT
        and tool.name not in sdk.get("disallowed_tools", ())
        and (settings.namespace is not None or not tool.needs_namespace)
    ]
    outside += settings.functions
    if sdk.get("mcp_servers"):
        outside.append("MCP servers")
    return read_sandbox(sdk["sandbox"], loaded_layers(sdk, settings.environ, settings.cwd), settings.environ, outside)


def _copied(value: Any) -> Any:
    """So that an option changed in place still counts as a change."""
    return value.copy() if type(value) in (list, dict) else value
