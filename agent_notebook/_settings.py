"""The options of one run, checked before anything is spent."""

from __future__ import annotations

import dataclasses
import math
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ._engine.contract import Setup, ToolSpec
from ._errors import BadInput, did_you_mean
from ._functions import Function
from ._hosts.cells import current_shell
from ._limits import PROMPT_CHARS, SYSTEM_PROMPT_BYTES
from ._tools.catalog import DEFAULT_TOOLS, KERNEL_TOOLS, tool_list
from ._transcript import Json

CACHE_MODES = ("auto", "refresh", "only", "off")
EFFORTS = ("low", "medium", "high", "xhigh", "max")
# Checking any other name takes the SDK's slow import, which a replay should not pay for.
_USUAL_OPTIONS = {
    *("model", "effort", "system_prompt", "max_turns", "max_budget_usd", "tools", "allowed_tools"),
    *("disallowed_tools", "cwd", "env", "add_dirs", "mcp_servers", "hooks", "agents", "setting_sources"),
}
_OURS = ("functions", "approve", "namespace", "context", "cache", "cache_dir", "rewind")
_UNSUPPORTED = {
    "output_format": "Pass schema= to run() instead.",
    "continue_conversation": "An Agent keeps its own conversation; to pick up another, pass resume=.",
}


@dataclass(frozen=True)
class Settings:
    sdk: Json  # as given, with tool names spelt properly
    tools: list[str] | None  # None for the SDK's own preset
    allowed: list[str]
    functions: dict[str, Function]
    approve: Callable[..., Any] | None
    namespace: Json | None
    context: bool
    cache: str
    cache_dir: Path
    rewind: bool
    environ: dict[str, str] = dataclasses.field(repr=False)
    cwd: Path

    def setup(self, schema: Json | None = None, *, remember: bool = True) -> Setup:
        specs = self.tool_specs()
        options: Json = {key: _copied(value) for key, value in self.sdk.items() if key != "env"}
        # Plain names are answered by our own hook, so that a change of --allow needs no new process.
        options["allowed_tools"] = [rule for rule in self.allowed if "(" in rule]
        options["cwd"] = str(self.cwd)
        if self.tools is not None:
            options["tools"] = [name for name in self.tools if name not in {spec.name for spec in specs}]
            options["tools"] = [name for name in options["tools"] if name not in KERNEL_TOOLS]
        return Setup(options, self.environ, schema, specs, remember)

    def allows(self, name: str) -> bool:
        """`mcp__server` and `mcp__server__*` stand for all of a server's tools."""
        server = "__".join(name.split("__")[:2])
        return not {name, server, f"{server}__*"}.isdisjoint(self.allowed)

    def tool_specs(self) -> tuple[ToolSpec, ...]:
        offered = DEFAULT_TOOLS if self.tools is None else self.tools
        kernel = [spec for name, spec in KERNEL_TOOLS.items() if name in offered and self.namespace is not None]
        specs = [*kernel, *(function.spec for function in self.functions.values())]
        return tuple(spec for spec in specs if spec.name not in self.sdk.get("disallowed_tools", ()))


def read_settings(options: Json) -> Settings:
    sdk = {key: value for key, value in options.items() if key not in _OURS and value is not None}
    _check_names(sdk)
    _check_values(sdk)
    shell = current_shell()
    functions = {function.spec.name: function for function in map(Function, options.get("functions") or ())}
    if len(functions) < len(options.get("functions") or ()):
        raise BadInput("Two of the functions have the same name. Rename one.")
    namespace = options.get("namespace")
    namespace = shell.user_ns if namespace is None and shell else namespace
    tools: list[str] | None = None
    if "tools" not in sdk:
        tools = [name for name in DEFAULT_TOOLS if shell or name != "propose_cell"] + ["Agent"] * ("agents" in sdk)
    elif not isinstance(sdk["tools"], dict):
        tools = sdk["tools"] = tool_list(sdk["tools"], functions, "tools")
        if "python" in tools and namespace is None:
            raise BadInput("The python tool needs variables to work on. Outside IPython, pass namespace=globals().")
    if "disallowed_tools" in sdk:
        sdk["disallowed_tools"] = tool_list(sdk["disallowed_tools"], functions, "disallowed_tools")
    if options.get("approve") is not None and not callable(options["approve"]):
        raise BadInput("approve must be a function that takes a ToolCall and returns True or False.")
    home = Path(shell.starting_dir if shell else ".")
    return Settings(
        sdk=sdk,
        tools=tools,
        allowed=tool_list(sdk.pop("allowed_tools", ()), functions, "allowed_tools"),
        functions=functions,
        approve=options.get("approve"),
        namespace=namespace,
        context=options.get("context", True),
        cache=one_of(options.get("cache") or "off", CACHE_MODES, "cache"),
        cache_dir=Path(options.get("cache_dir") or home / ".agent_notebook").expanduser().absolute(),
        rewind=options.get("rewind", True),
        environ={name: value for name, value in os.environ.items() if name != "CLAUDECODE"} | sdk.get("env", {}),
        cwd=_folder(sdk.get("cwd")),
    )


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
        from ._engine.options import OPTION_NAMES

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
    system = sdk.get("system_prompt")
    if isinstance(system, str) and (len(system.encode(errors="replace")) > SYSTEM_PROMPT_BYTES or "\0" in system):
        raise BadInput(
            f"The system prompt is over {SYSTEM_PROMPT_BYTES:,} bytes, or has a NUL. Put data in the prompt."
        )


def _folder(cwd: Any) -> Path:
    try:
        folder = Path(cwd or ".").expanduser().resolve(strict=True)
    except OSError:
        raise BadInput(f"The working folder {str(cwd or '.')!r} does not exist. Change to one that does.") from None
    return folder


def _copied(value: Any) -> Any:
    """So that an option changed in place still counts as a change."""
    return value.copy() if type(value) in (list, dict) else value
