"""The SDK's `sandbox` option. What the user left unsaid is closed, and what stays open is put into words."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from .._core.transcript import Json
from .cli_settings import Layer, environ_with
from .endpoint import PROVIDER_KEYS, is_secret_name, provider_of

# The CLI's own default for each is the opposite.
_CLOSED = {"enabled": True, "failIfUnavailable": True, "allowUnsandboxedCommands": False}


@dataclass(frozen=True)
class Sandbox:
    option: Json  # for the SDK
    gaps: list[str]  # a sentence for each


def read_sandbox(given: Json, layers: list[Layer], environ: Mapping[str, str], outside: list[str]) -> Sandbox:
    """`outside` names the tools on offer that no sandbox holds."""
    from .sandbox_shape import unknown_keys  # it imports the SDK, which is slow

    unknown = list(unknown_keys(given))
    option = {key: value for key, value in given.items() if value is not None}
    ranked = sorted([*layers, Layer("the sandbox option", {"sandbox": option})], key=lambda layer: layer.managed)
    blocks = [layer.section("sandbox") for layer in ranked]
    chosen = {key: value for block in blocks for key, value in block.items()}
    option |= {key: value for key, value in _CLOSED.items() if key not in chosen}
    chosen = _CLOSED | chosen
    if not chosen["enabled"]:
        return Sandbox(option, ["The sandbox is off, since enabled is False."])
    gaps = list(_chosen_gaps(chosen, blocks))
    credentials = option.get("credentials", {})
    listed = credentials.get("envVars")
    if listed == []:
        gaps.append("Sandboxed commands can read the model's credentials, since credentials.envVars is empty.")
    else:
        named = {entry.get("name") for entry in listed or ()}
        hidden = [{"name": name, "mode": "deny"} for name in _key_names(environ_with(layers, environ)) - named]
        option["credentials"] = credentials | {"envVars": [*(listed or ()), *sorted(hidden, key=str)]}
    if unknown:
        gaps.append(f"The SDK does not know {', '.join(unknown)}, so that may have no effect.")
    if outside:
        gaps.append(f"The sandbox holds only shell commands. Outside it: {', '.join(outside)}.")
    return Sandbox(option, gaps)


def _chosen_gaps(chosen: Json, blocks: list[Json]) -> Iterator[str]:
    if not chosen["failIfUnavailable"]:
        yield "If the sandbox cannot start, commands run without it, since failIfUnavailable is False."
    if chosen["allowUnsandboxedCommands"]:
        yield "The model can take a command out of the sandbox, since allowUnsandboxedCommands is True."
    if isinstance(files := chosen.get("filesystem"), dict) and files.get("disabled"):
        yield "Sandboxed commands can read and write any file, since filesystem.disabled is True."
    if excluded := [str(command) for block in blocks for command in block.get("excludedCommands") or ()]:
        yield f"These excludedCommands run without the sandbox: {', '.join(excluded)}."


def _key_names(environ: Mapping[str, str]) -> set[str]:
    """The variables that hold credentials for the model."""
    provider = provider_of(environ)
    prefixes = ("ANTHROPIC_", "CLAUDE_", *PROVIDER_KEYS, *([f"{provider.cloud.upper()}_"] if provider else []))
    return {name for name in environ if name.startswith(prefixes) and is_secret_name(name)}
