"""What `%agent_status` prints."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from importlib import metadata

from .._agent import Agent
from .._engine.endpoint import credential_source, endpoint, is_scripted
from .._errors import BadInput
from .._render.footer import SCRIPTED
from .._render.parts import dollars
from .._settings import Settings
from .._transcript import Json

_PACKAGES = ("agent-notebook", "claude-agent-sdk", "ipython", "ipykernel", "anywidget")


def status_text(agent: Agent, overrides: Callable[[], Json]) -> str:
    try:
        settings = agent._settings(overrides())
        rows = [*_setup(agent, settings), *(("Problem", problem) for problem in _problems(settings))]
    except BadInput as error:
        rows = [("Problem", str(error))]
    rows += [
        (
            "Turns",
            f"{len(agent._shared.conversation.remembered())} in this conversation, {len(agent.runs)} runs in all",
        ),
        ("Cost", f"est. {dollars(agent.cost_usd)}"),
        ("Versions", ", ".join([*_versions(), f"Python {sys.version.split()[0]}"])),
    ]
    return "\n".join(f"{label:<13}{value}" for label, value in rows)


def _setup(agent: Agent, settings: Settings) -> Iterator[tuple[str, str]]:
    environ = settings.environ
    used = [run._transcript.summary.model for run in agent.runs if run._transcript.summary.model]
    model = settings.sdk.get("model") or environ.get("ANTHROPIC_MODEL") or "the SDK's default"
    yield "Model", SCRIPTED if is_scripted(environ) else model + (f" (last used: {used[-1]})" if used else "")
    yield "Endpoint", endpoint(environ)
    yield "Credentials", credential_source(environ) or "none in the environment"
    yield "Tools", "the SDK's preset" if settings.tools is None else ", ".join(settings.tools) or "none"
    yield "Allowed", ", ".join([*settings.scope.allowed, *sorted(agent._shared.always_allowed)]) or "none"
    yield "Cache", settings.cache if settings.cache == "off" else f"{settings.cache}, in {settings.cache_dir}"


def _problems(settings: Settings) -> Iterator[str]:
    environ = settings.environ
    key = environ.get("ANTHROPIC_API_KEY", "")
    if not credential_source(environ) and settings.cache != "only":
        yield "No credentials are in the environment. Set ANTHROPIC_API_KEY, unless the SDK has a sign-in of its own."
    if key != key.strip().strip("\"'"):
        yield "ANTHROPIC_API_KEY has spaces or quotes around it. Remove them."
    if not environ.get("ANTHROPIC_BASE_URL", "http://").startswith(("http://", "https://")):
        yield "ANTHROPIC_BASE_URL must start with http:// or https://."
    if environ.get("ANTHROPIC_BASE_URL", "").rstrip("/").endswith("/v1"):
        yield "ANTHROPIC_BASE_URL ends in /v1, which the SDK adds itself. Remove it."
    if sys.version_info >= (3, 14) and "nest_asyncio" in sys.modules:
        yield "nest_asyncio breaks asyncio on this Python. Use nest_asyncio2 instead."


def _versions() -> Iterator[str]:
    for package in _PACKAGES:
        for found in metadata.distributions(name=package):
            yield f"{package} {found.version}"
            break
