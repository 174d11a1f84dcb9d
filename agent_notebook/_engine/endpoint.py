"""Which model service an environment points at, and with what credentials. Values of secrets are never shown."""

from __future__ import annotations

import re
from collections.abc import Mapping
from urllib.parse import urlsplit

SCRIPTED_URL = "AGENT_NOTEBOOK_SCRIPTED_URL"
_PROVIDERS = {
    "CLAUDE_CODE_USE_BEDROCK": "Amazon Bedrock",
    "CLAUDE_CODE_USE_VERTEX": "Google Vertex AI",
    "CLAUDE_CODE_USE_FOUNDRY": "Microsoft Foundry",
}
_KEYS = ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN")
_SECRET_NAME = re.compile(r"(?i)((^|_|API)KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS|CUSTOM_HEADERS)(_ID)?$")


def is_scripted(environ: Mapping[str, str]) -> bool:
    url = environ.get("ANTHROPIC_BASE_URL")
    return bool(url) and url == environ.get(SCRIPTED_URL) and not _provider(environ)


def endpoint(environ: Mapping[str, str]) -> str:
    if provider := _provider(environ):
        return provider
    url = environ.get("ANTHROPIC_BASE_URL") or "https://api.anthropic.com"
    try:
        parts = urlsplit(url)
    except ValueError:
        return "a malformed ANTHROPIC_BASE_URL"
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="").geturl().rstrip("/")


def credential_source(environ: Mapping[str, str]) -> str | None:
    if provider := _provider(environ):
        return f"your {provider} credentials"
    return next((name for name in _KEYS if environ.get(name)), None)


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def _provider(environ: Mapping[str, str]) -> str | None:
    return next((name for flag, name in _PROVIDERS.items() if environ.get(flag, "").lower() in ("1", "true")), None)
