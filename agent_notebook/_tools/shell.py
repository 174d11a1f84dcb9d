"""`Bash`. The CLI would run commands such as `cat` without asking."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase

from .._transcript import Json
from .tool import ASK, LEAVE_TO_CLI, Scope, Screening, Tool, names_a_secret

_SHELL_SYNTAX = re.compile(r"[;&|<>$`\\(){}\n\r]")


class Shell(Tool):
    def screen(self, arguments: Json, scope: Scope) -> Screening:
        return LEAVE_TO_CLI if _fits_a_rule(str(arguments.get("command")), scope.rules(self.name)) else ASK

    def touches_secrets(self, arguments: Json, scope: Scope) -> bool:
        return names_a_secret(re.findall(r"[\w./~-]+", str(arguments.get("command", ""))), scope)


def _fits_a_rule(command: str, rules: list[str]) -> bool:
    """A single command only: after an allowed one, the CLI would let `cat .env` through as harmless."""
    patterns = [re.sub(r":\*$", " *", rule) for rule in rules]
    fits = any(fnmatchcase(command, pattern) or command == pattern.removesuffix(" *") for pattern in patterns)
    return fits and not _SHELL_SYNTAX.search(command)


BASH = Shell("Bash", "Run this shell command?", may_change="anything")
