"""Which calls need approval. The CLI lets more through than a notebook user expects, so these rules come first."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path, PurePath

from .._engine.contract import Screening
from .._settings import Settings
from .._transcript import Call, Json

SECRET_NAMES = (
    *(".env", ".env[._-]*", "*.env", ".envrc", ".netrc", ".pgpass", ".npmrc", ".pypirc", ".htpasswd", ".databrickscfg"),
    *("*.pem", "*.key", "*.p12", "*.pfx", "*.ppk", "*.jks", "*.keystore", "*.tfvars", "*.tfstate"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", ".ssh", ".aws", ".azure", ".gnupg", ".kube", ".docker"),
    *("*credentials*", "secret", "secrets", "*secret.*", "*secrets.*", "client_secret*", "service?account*.json"),
    *(
        "kaggle.json",
        "*api?key*",
        "*apikey*",
        "private?key*",
        "password",
        "password.*",
        "passwords.*",
        "token",
        "*_token",
    ),
    *(f"{start}{word}.{kind}" for start in ("", "*[._-]") for word in ("key", "token") for kind in ("txt", "json")),
)
_SECRET = "it may hold secrets"
_HARMLESS = {"Agent", "ToolSearch", "TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate"}
_CLI_ASKS = ("Edit", "Write", "NotebookEdit", "AskUserQuestion")
_SHELL_SYNTAX = re.compile(r"[;&|<>$`\\(){}\n\r]")
_ALLOW, _ASK, _PASS = Screening("allow"), Screening("ask"), Screening(None)


def screen(name: str, arguments: Json, settings: Settings, always: set[str]) -> Screening:
    if name == "AskUserQuestion":
        return _PASS
    if settings.allows(name) or name in always or name in settings.functions or name == "propose_cell":
        return _ALLOW
    if settings.sdk.get("permission_mode") == "bypassPermissions":
        return _PASS
    rules = [rule[len(name) + 1 : -1] for rule in settings.allowed if rule.startswith(f"{name}(")]
    if name in ("Read", "Glob", "Grep"):
        return _screen_files(name, arguments, settings, has_rules=bool(rules))
    if name == "Bash":
        return _PASS if _fits_a_rule(str(arguments.get("command")), rules) else _ASK
    if name in _HARMLESS or name in _CLI_ASKS or name.startswith("mcp__") or rules:
        return _PASS
    return _ASK


def is_secret(path: str, cwd: Path) -> bool:
    """By the name as given, and by where it leads."""
    given = cwd / os.path.expanduser(path)
    for candidate in (Path(os.path.normpath(given)), Path(os.path.realpath(given))):
        parts = candidate.relative_to(cwd).parts if candidate.is_relative_to(cwd) else candidate.parts
        if any(map(_is_secret_name, parts)):
            return True
    return False


def concern(name: str, arguments: Json, settings: Settings) -> str:
    """Why a read or a search is not routine; empty if it is."""
    if name not in ("Read", "Glob", "Grep"):
        return ""
    path = str(arguments.get("file_path") or arguments.get("path") or ".")
    globs = re.split(r"[\s,{}]+", str(arguments.get("glob") or "")) if name == "Grep" else []
    wanted = [PurePath(glob).name for glob in globs if not glob.startswith("!")]
    if is_secret(path, settings.cwd) or any(_is_secret_name(n) or _is_secret_name(n.strip("*")) for n in wanted):
        return _SECRET
    if name == "Glob":
        path = os.path.join(path, os.path.expanduser(re.split(r"[*?\[{]", str(arguments.get("pattern")))[0]))
    target = Path(os.path.realpath(settings.cwd / os.path.expanduser(path)))
    folders = [settings.cwd, *((settings.cwd / extra).resolve() for extra in settings.sdk.get("add_dirs", ()))]
    return "" if any(map(target.is_relative_to, folders)) else "it is outside the folder"


def saw_secrets(calls: Iterable[Call], settings: Settings) -> bool:
    """Whether any of these calls read a file that is likely to hold secrets."""
    for call in (call for call in calls if call.status == "done" and call.name != "Glob"):
        pattern, key = (r"[\w./~-]+", "command") if call.name == "Bash" else (r"""["']([\w./~-]+)["']""", "code")
        words = re.findall(pattern, str(call.input.get(key, "")))
        if any(is_secret(word, settings.cwd) for word in words if "." in word or "/" in word):
            return True
        if concern(call.name, call.input, settings) == _SECRET:
            return True
    return False


def _screen_files(name: str, arguments: Json, settings: Settings, *, has_rules: bool) -> Screening:
    if reason := concern(name, arguments, settings):
        return _PASS if has_rules and reason != _SECRET else _ASK
    if name != "Grep":
        return _PASS
    # A search of a whole folder would read its secrets too. Later globs win, so these leave them out.
    skipped = (re.sub("[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", secret) for secret in SECRET_NAMES)
    return Screening(None, {**arguments, "glob": " !".join([arguments.get("glob") or "", *skipped]).strip()})


def _is_secret_name(name: str) -> bool:
    return any(fnmatchcase(name.lower(), pattern) for pattern in SECRET_NAMES)


def _fits_a_rule(command: str, rules: list[str]) -> bool:
    """A single command only: after an allowed one, the CLI would let `cat .env` through as harmless."""
    patterns = [re.sub(r":\*$", " *", rule) for rule in rules]
    fits = any(fnmatchcase(command, pattern) or command == pattern.removesuffix(" *") for pattern in patterns)
    return fits and not _SHELL_SYNTAX.search(command)
