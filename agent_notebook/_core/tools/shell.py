"""`Bash` and `PowerShell`. The CLI would run commands such as `cat` without asking."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase

from ..transcript import Json
from .tool import ASK, LEAVE_TO_CLI, Code, Diff, Grant, Scope, Screening, Tool, names_a_secret

_SHELL_SYNTAX = re.compile(r"[;&|<>$`\\(){}\n\r]")


class Shell(Tool):
    def screen(self, arguments: Json, scope: Scope) -> Screening:
        return LEAVE_TO_CLI if _fits_a_rule(str(arguments.get("command")), scope.rules(self.name)) else ASK

    def concern(self, arguments: Json, scope: Scope) -> str:
        return "it asks to run outside any sandbox" if arguments.get("dangerouslyDisableSandbox") else ""

    def grant(self, arguments: Json, scope: Scope) -> Grant:
        name = f"{self.name} outside the sandbox" if self.concern(arguments, scope) else self.name
        return Grant(name, name)

    def touches_secrets(self, arguments: Json, scope: Scope) -> bool:
        return names_a_secret(re.findall(r"[\w./~-]+", str(arguments.get("command", ""))), scope)


class PowerShell(Shell):
    def screen(self, arguments: Json, scope: Scope) -> Screening:
        command = str(arguments.get("command"))
        rules = [_plain(rule) for rule in scope.rules(self.name)]
        # "@" expands a variable, and PowerShell gives some characters beyond ASCII a meaning of their own.
        is_simple = command.isascii() and "@" not in command
        return LEAVE_TO_CLI if is_simple and _fits_a_rule(_plain(command), rules) else ASK

    def touches_secrets(self, arguments: Json, scope: Scope) -> bool:
        return super().touches_secrets({"command": _plain(str(arguments.get("command", "")))}, scope)

    def body(self, arguments: Json) -> Code | Diff | None:
        return Code("command", "powershell") if "command" in arguments else None


def _plain(command: str) -> str:
    """PowerShell ignores case, and its backslash only parts a path."""
    return command.lower().replace("\\", "/")


def _fits_a_rule(command: str, rules: list[str]) -> bool:
    """A single command only: after an allowed one, the CLI would let `cat .env` through as harmless."""
    patterns = [re.sub(r":\*$", " *", rule) for rule in rules]
    fits = any(fnmatchcase(command, pattern) or command == pattern.removesuffix(" *") for pattern in patterns)
    return fits and not _SHELL_SYNTAX.search(command)


BASH = Shell("Bash", "Run this shell command?", may_change="anything")
POWERSHELL = PowerShell("PowerShell", "Run this PowerShell command?", may_change="anything")
