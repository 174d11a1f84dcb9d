"""The credentials that the CLI would find, in its order of precedence. Only their names leave this module."""

from __future__ import annotations

import os
import platform
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from .cli_settings import Layer, config_folder, environ_with, home, read_object, state_file
from .endpoint import provider_of


@dataclass(frozen=True)
class Credentials:
    used: list[str]
    unused: list[str]


def find_credentials(environ: Mapping[str, str], layers: list[Layer]) -> Credentials:
    environ = environ_with(layers, environ)

    def variable(name: str) -> str | None:
        if not environ.get(name):
            return None
        origins = [layer.origin for layer in layers if name in layer.section("env")]
        return f"{name} in {origins[-1]}" if origins else name

    helpers = [f"apiKeyHelper in {layer.origin}" for layer in layers if layer.values.get("apiKeyHelper")]
    helper = helpers[-1] if helpers else None
    token, key = variable("ANTHROPIC_AUTH_TOKEN"), variable("ANTHROPIC_API_KEY")
    found = list(filter(None, [token, key, helper, variable("CLAUDE_CODE_OAUTH_TOKEN"), *_sign_ins(environ)]))
    if provider := provider_of(environ):
        own = provider.credential(environ)
        used = [variable(own) or own]
    else:
        # A request has one header for a token and one for a key. The helper fills whichever is empty.
        used = [name for name in found if name in (token or helper, key or helper)] or found[:1]
    return Credentials(used, [name for name in found if name not in used])


def _sign_ins(environ: Mapping[str, str]) -> Iterator[str]:
    if environ.get("ANTHROPIC_PROFILE"):
        yield "the profile that ANTHROPIC_PROFILE names"
    if environ.get("ANTHROPIC_FEDERATION_RULE_ID") and environ.get("ANTHROPIC_ORGANIZATION_ID"):
        yield "identity federation (ANTHROPIC_FEDERATION_RULE_ID)"
    state = read_object(state_file(environ))
    if read_object(config_folder(environ) / ".credentials.json").get("claudeAiOauth"):
        yield "a Claude Code login"
    elif platform.system() == "Darwin" and state.get("oauthAccount"):
        yield "a Claude Code login, if the Keychain still holds it"
    if state.get("primaryApiKey"):
        yield "an API key saved by a Claude Code login"
    if not environ.get("ANTHROPIC_PROFILE") and _has_active_profile(environ):
        yield "the active Anthropic profile"


def _has_active_profile(environ: Mapping[str, str]) -> bool:
    base = environ.get("APPDATA" if platform.system() == "Windows" else "XDG_CONFIG_HOME") or home(environ) / ".config"
    folder = Path(environ.get("ANTHROPIC_CONFIG_DIR") or Path(base, "anthropic"))
    return any(os.path.isfile(folder / name) for name in ("active_config", "configs/default.json"))
