"""Which model service an environment points at, and with what credentials. Values of secrets are never shown."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import urlsplit

SCRIPTED_URL = "AGENT_NOTEBOOK_SCRIPTED_URL"
QUIET = "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"
_DEFAULT_URL = "https://api.anthropic.com"
_KEYS = ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN")
_SECRET_NAME = re.compile(r"(?i)((^|_|API)KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS|CUSTOM_HEADERS)(_ID)?$")


@dataclass(frozen=True)
class Provider:
    name: str
    word: str  # as in CLAUDE_CODE_USE_<word>
    cloud: str  # whose usual credentials serve where none of `keys` is set
    url_variable: str
    keys: tuple[str, ...] = ()

    @property
    def switch(self) -> str:
        return f"CLAUDE_CODE_USE_{self.word}"

    def credential(self, environ: Mapping[str, str]) -> str:
        if key := next((name for name in self.keys if environ.get(name)), None):
            return key
        if _is_on(environ, skip := f"CLAUDE_CODE_SKIP_{self.word}_AUTH"):
            return f"whatever your gateway takes ({skip})"
        return f"your {self.cloud} credentials"


_BEDROCK_KEYS = ("AWS_BEARER_TOKEN_BEDROCK",)
_FOUNDRY_KEYS = ("ANTHROPIC_FOUNDRY_AUTH_TOKEN", "ANTHROPIC_FOUNDRY_API_KEY")
_BEDROCK = Provider("Amazon Bedrock", "BEDROCK", "AWS", "ANTHROPIC_BEDROCK_BASE_URL", _BEDROCK_KEYS)
_FOUNDRY = Provider("Microsoft Foundry", "FOUNDRY", "Azure", "ANTHROPIC_FOUNDRY_BASE_URL", _FOUNDRY_KEYS)
_VERTEX = Provider("Google Vertex AI", "VERTEX", "Google", "ANTHROPIC_VERTEX_BASE_URL")
_PROVIDERS = (  # in the CLI's order of precedence
    _BEDROCK,
    _FOUNDRY,
    Provider("Anthropic on AWS", "ANTHROPIC_AWS", "AWS", "ANTHROPIC_AWS_BASE_URL", ("ANTHROPIC_AWS_API_KEY",)),
    Provider("Anthropic on Google Cloud", "ANTHROPIC_GOOGLE_CLOUD", "Google", "ANTHROPIC_GOOGLE_CLOUD_BASE_URL"),
    Provider("Amazon Bedrock (Mantle)", "MANTLE", "AWS", "ANTHROPIC_BEDROCK_MANTLE_BASE_URL", _BEDROCK_KEYS),
    _VERTEX,
)
PROVIDER_KEYS = frozenset(key for provider in _PROVIDERS for key in provider.keys)


def providers_on(environ: Mapping[str, str]) -> list[Provider]:
    return [provider for provider in _PROVIDERS if _is_on(environ, provider.switch)]


def provider_of(environ: Mapping[str, str]) -> Provider | None:
    return next(iter(providers_on(environ)), None)


def is_scripted(environ: Mapping[str, str]) -> bool:
    url = environ.get("ANTHROPIC_BASE_URL")
    return bool(url) and url == environ.get(SCRIPTED_URL) and not provider_of(environ)


def base_url(environ: Mapping[str, str]) -> str:
    return environ.get("ANTHROPIC_BASE_URL") or _DEFAULT_URL


def destination(environ: Mapping[str, str]) -> str:
    """Where requests go, for people to read."""
    if provider := provider_of(environ):
        if environ.get(provider.url_variable):
            return f"{provider.name} at {_bare_url(environ, provider.url_variable)}"
        return provider.name
    return _bare_url(environ, "ANTHROPIC_BASE_URL")


def endpoint(environ: Mapping[str, str]) -> str:
    """Records are named after this, so its result for any environment must never change."""
    for provider in (_BEDROCK, _VERTEX, _FOUNDRY):
        if environ.get(provider.switch, "").lower() in ("1", "true"):
            return provider.name
    return _bare_url(environ, "ANTHROPIC_BASE_URL")


def credential_source(environ: Mapping[str, str]) -> str | None:
    """The first that the environment alone holds."""
    if provider := provider_of(environ):
        return provider.credential(environ)
    return next((name for name in _KEYS if environ.get(name)), None)


def quiet_by_default(environ: Mapping[str, str]) -> dict[str, str]:
    """No telemetry and no requests for titles, unless the user says so. The CLI itself would take even "0" for yes."""
    wanted = environ.get(QUIET, "1").strip().strip("\"'").lower() in ("", "0", "false", "no", "off")
    return {**environ, QUIET: "" if wanted else "1"}


@lru_cache(maxsize=4096)  # a map asks this of the whole environment for each row
def is_secret_name(name: str) -> bool:
    return name in PROVIDER_KEYS or bool(_SECRET_NAME.search(name))


def _is_on(environ: Mapping[str, str], name: str) -> bool:
    return environ.get(name, "").strip().lower() in ("1", "true", "yes", "on")


def _bare_url(environ: Mapping[str, str], name: str) -> str:
    try:
        parts = urlsplit(environ.get(name) or _DEFAULT_URL)
    except ValueError:
        return f"a malformed {name}"
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="").geturl().rstrip("/")
