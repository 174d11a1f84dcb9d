"""What `%agent_status` prints."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from importlib import metadata

from ..._claude.cli_settings import environ_with, loaded_layers, read_object, user_settings_file
from ..._claude.credentials import Credentials, find_credentials
from ..._claude.endpoint import QUIET, destination, is_scripted, providers_on, quiet_by_default
from ..._claude.private_sdk import supervised_cli
from ..._core.errors import BadInput
from ..._core.transcript import Json
from ..._output.render.footer import SCRIPTED
from ..._output.render.parts import dollars
from ..._requests.settings import Settings, read_code_seconds, read_undo_bytes
from ..._runner import Runner
from ..._turns.run import lifecycle_of
from .records import folder_status

_PACKAGES = ("agent-notebook", "claude-agent-sdk", "ipython", "ipykernel", "anywidget")


def status_text(runner: Runner, overrides: Callable[[], Json]) -> str:
    try:
        settings = runner.settings(overrides())
        read_code_seconds()
        read_undo_bytes()
        layers = loaded_layers(settings.sdk, settings.environ, settings.cwd)
        environ = environ_with(layers, quiet_by_default(settings.environ))
        credentials = find_credentials(settings.environ, layers)
        rows = list(_setup(runner, settings, environ, credentials))
        rows += [("Problem", problem) for problem in _problems(settings, environ, credentials)]
    except BadInput as error:
        rows = [("Problem", str(error))]
    rows += [
        (
            "Turns",
            f"{len(runner.memory.conversation.remembered())} in this conversation, {len(runner.runs)} runs in all",
        ),
        ("Cost", f"est. {dollars(runner.cost_usd)}"),
        ("Versions", ", ".join([*_versions(), f"Python {sys.version.split()[0]}"])),
    ]
    return "\n".join(f"{label:<13}{value}" for label, value in rows)


def _setup(
    runner: Runner, settings: Settings, environ: dict[str, str], credentials: Credentials
) -> Iterator[tuple[str, str]]:
    used = list(filter(None, (lifecycle_of(run).transcript.summary.model for run in runner.runs)))
    model = settings.sdk.get("model") or environ.get("ANTHROPIC_MODEL") or "the SDK's default"
    yield "Model", SCRIPTED if is_scripted(environ) else model + (f" (last used: {used[-1]})" if used else "")
    yield "Endpoint", destination(environ)
    yield "Credentials", " and ".join(credentials.used) or "none found"
    if outranked := [*(provider.switch for provider in providers_on(environ)[1:]), *credentials.unused]:
        yield "Outranked", "; ".join(outranked)
    yield "Telemetry", "off" if environ[QUIET] else "allowed, as are requests for titles"
    if settings.sandbox:
        yield "Sandbox", " ".join(settings.sandbox.gaps) or "required for every shell command"
    yield "Tools", "the SDK's preset" if settings.tools is None else ", ".join(settings.tools) or "none"
    yield "Allowed", ", ".join([*settings.scope.allowed, *sorted(runner.memory.always_allowed)]) or "none"
    yield "Cache", settings.cache if settings.cache == "off" else f"{settings.cache}, in {settings.cache_dir}"
    yield from folder_status(settings.cache_dir)


def _problems(settings: Settings, environ: dict[str, str], credentials: Credentials) -> Iterator[str]:
    key = environ.get("ANTHROPIC_API_KEY", "")
    if not credentials.used and settings.cache != "only":
        yield "No credentials were found. Set ANTHROPIC_API_KEY."
        path = user_settings_file(environ)
        if "user" not in settings.sdk.get("setting_sources", ()) and read_object(path).keys() & {"apiKeyHelper", "env"}:
            yield f"{path} may name some, but it loads only with setting_sources=['user']."
    if key != key.strip().strip("\"'"):
        yield "ANTHROPIC_API_KEY has spaces or quotes around it. Remove them."
    if not environ.get("ANTHROPIC_BASE_URL", "http://").startswith(("http://", "https://")):
        yield "ANTHROPIC_BASE_URL must start with http:// or https://."
    if environ.get("ANTHROPIC_BASE_URL", "").rstrip("/").endswith("/v1"):
        yield "ANTHROPIC_BASE_URL ends in /v1, which the SDK adds itself. Remove it."
    if supervised_cli(settings.sdk.get("cli_path"), environ) is None:
        fix = " Put claude on PATH, or set cli_path." if os.name == "posix" else ""
        yield f"The CLI runs unsupervised: Interrupt Kernel may end it, and it can outlive a killed kernel.{fix}"
    if sys.version_info >= (3, 14) and "nest_asyncio" in sys.modules:
        yield "nest_asyncio breaks asyncio on this Python. Use nest_asyncio2 instead."


def _versions() -> Iterator[str]:
    for package in _PACKAGES:
        for found in metadata.distributions(name=package):
            yield f"{package} {found.version}"
            break
