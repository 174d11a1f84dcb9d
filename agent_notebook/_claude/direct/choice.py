"""Whether a request can go straight to the Messages API. Whatever is not known to be harmless needs the CLI."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

from ..cli_settings import loaded_layers
from ..contract import Setup
from ..credentials import find_credentials
from ..endpoint import QUIET, base_url, provider_of
from .models import ALIASES, MAX_OUTPUT, can_stop_thinking, model_name, needs_cli

_KEYS = {"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"}
_OPTIONS = {
    *("model", "effort", "max_turns", "system_prompt", "thinking"),
    *("cwd", "add_dirs", "allowed_tools", "disallowed_tools", "permission_mode", "can_use_tool"),  # idle without tools
}
_CLI_VARIABLE = re.compile(
    r"ANTHROPIC_|CLAUDE_CODE_|DISABLE_PROMPT_CACHING|ENABLE_PROMPT_CACHING|MAX_THINKING_TOKENS$|API_TIMEOUT_MS$"
    r"|MAX_STRUCTURED_OUTPUT_RETRIES$"
)
_VARIABLES = {
    *_KEYS,
    *("ANTHROPIC_BASE_URL", "ANTHROPIC_MODEL", MAX_OUTPUT, "CLAUDE_CODE_MAX_RETRIES"),
    *(f"ANTHROPIC_DEFAULT_{alias.upper()}_MODEL" for alias in ALIASES),
    # These have no bearing on a row. The last two are set in an editor's terminal.
    *(QUIET, "ANTHROPIC_SMALL_FAST_MODEL", "CLAUDE_CODE_SUBAGENT_MODEL", "CLAUDE_CODE_GIT_BASH_PATH", "ANTHROPIC_LOG"),
    *("CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SSE_PORT"),
}


def why_cli(setup: Setup) -> str | None:
    """What needs the CLI, in a few words that hold no secret; None if nothing does."""
    return next(_reasons(setup), None)


def proxy_for(environ: Mapping[str, str]) -> str | None:
    """Raises `ValueError` where programs differ on what the variables mean, so that the CLI decides."""
    secure, plain, exempt = (
        environ.get(name) or environ.get(name.upper(), "") for name in ("https_proxy", "http_proxy", "no_proxy")
    )
    url = urlsplit(base_url(environ))
    if not (secure or plain) or exempt == "*" or url.hostname in re.split(r"[,\s]+", exempt):
        return None
    is_named = not re.fullmatch(r"[\d.]+|.*:.*|localhost", url.hostname or "")
    may_be_exempt = proxy_bypass_environment(url.netloc, {"no": exempt.replace("*", "").replace(" ", ",")})
    if url.scheme == "https" and is_named and not may_be_exempt and re.match(r"https?://", secure):
        return secure
    raise ValueError("The proxy settings are open to more than one reading.")


def _reasons(setup: Setup) -> Iterator[str]:
    options, environ = setup.options, setup.environ
    if setup.tools or options.get("tools") != [] or options.get("mcp_servers"):
        yield "tools"
    if provider := provider_of(environ):
        yield provider.name
    yield from (name for name, value in options.items() if name not in _OPTIONS and value not in ([], {}))
    if not isinstance(options["system_prompt"], str):
        yield "system_prompt"
    if needs_cli(model := model_name(options, environ)):
        yield "this model name"
    if "thinking" in options and not (options["thinking"] == {"type": "disabled"} and can_stop_thinking(model)):
        yield "thinking"
    yield from (name for name in environ if _CLI_VARIABLE.match(name) and name not in _VARIABLES and environ[name])
    if "ANTHROPIC_CUSTOM_HEADERS" in environ:  # if env= has emptied it, the client would read this process's
        yield "ANTHROPIC_CUSTOM_HEADERS"
    layers = loaded_layers(options, environ, Path(options["cwd"]))
    if any(any(layer.values.values()) for layer in layers):
        yield "Claude Code's settings"
    used = find_credentials(environ, layers).used
    if not used or not all(name in _KEYS and _is_plain_key(environ[name]) for name in used):
        yield "these credentials"
    if not _is_plain_url(base_url(environ)):
        yield "ANTHROPIC_BASE_URL"
    if base_url(environ).startswith("https:"):
        yield from _trust_of_the_cli_alone(environ)
    try:
        proxy_for(environ)
    except ValueError:
        yield "the proxy"


def _trust_of_the_cli_alone(environ: Mapping[str, str]) -> Iterator[str]:
    # Managed machines often name one bundle in both variables. The client reads this process's.
    if environ.get("NODE_EXTRA_CA_CERTS", "") not in ("", os.environ.get("SSL_CERT_FILE")):
        yield "NODE_EXTRA_CA_CERTS"
    if environ.get("NODE_TLS_REJECT_UNAUTHORIZED") == "0":
        yield "NODE_TLS_REJECT_UNAUTHORIZED"


def _is_plain_key(value: str) -> bool:
    """A login's token is not for other clients, and a value that fits no header would be quoted in an error."""
    return bool(re.fullmatch(r"[!-~]+", value.strip())) and not value.strip().startswith("sk-ant-oat")


def _is_plain_url(url: str) -> bool:
    found = re.fullmatch(r"(?a)https?://(?:[\w.-]+|\[[\da-fA-F:]+\])(?::(\d+))?(?:/[\w.~%/-]*)?", url)
    return found is not None and int(found[1] or 0) < 2**16
