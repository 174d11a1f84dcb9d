"""`Read`, `Grep` and `Glob`. The CLI would let them at any secret in the folder without asking."""

from __future__ import annotations

import os
import re
from pathlib import Path, PurePath

from .._transcript import Json
from .secrets import SECRET_NAMES, is_secret, is_secret_file_name
from .tool import ASK, LEAVE_TO_CLI, Scope, Screening, Tool

_SECRET = "it may hold secrets"


class Read(Tool):
    def screen(self, arguments: Json, scope: Scope) -> Screening:
        concern = self.concern(arguments, scope)
        if concern == _SECRET or (concern and not scope.rules(self.name)):
            return ASK
        return LEAVE_TO_CLI

    def concern(self, arguments: Json, scope: Scope) -> str:
        if self._asks_for_secret(arguments, scope):
            return _SECRET
        target = Path(os.path.realpath(scope.cwd / os.path.expanduser(self._reach(arguments))))
        inside = any(map(target.is_relative_to, (scope.cwd, *scope.extra_folders)))
        return "" if inside else "it is outside the folder"

    def touches_secrets(self, arguments: Json, scope: Scope) -> bool:
        return self._asks_for_secret(arguments, scope)

    def _asks_for_secret(self, arguments: Json, scope: Scope) -> bool:
        return is_secret(_path(arguments), scope.cwd)

    def _reach(self, arguments: Json) -> str:
        return _path(arguments)


class Grep(Read):
    def screen(self, arguments: Json, scope: Scope) -> Screening:
        if self.concern(arguments, scope):
            return super().screen(arguments, scope)
        # A search of a whole folder would read its secrets too. Later globs win, so these leave them out.
        skipped = map(_in_any_case, SECRET_NAMES)
        return Screening(None, {**arguments, "glob": " !".join([arguments.get("glob") or "", *skipped]).strip()})

    def _asks_for_secret(self, arguments: Json, scope: Scope) -> bool:
        globs = re.split(r"[\s,{}]+", str(arguments.get("glob") or ""))
        wanted = [PurePath(glob).name for glob in globs if not glob.startswith("!")]
        by_glob = any(is_secret_file_name(name) or is_secret_file_name(name.strip("*")) for name in wanted)
        return by_glob or super()._asks_for_secret(arguments, scope)


class Glob(Read):
    def touches_secrets(self, arguments: Json, scope: Scope) -> bool:
        return False  # it sees only names

    def _reach(self, arguments: Json) -> str:
        fixed_start = re.split(r"[*?\[{]", str(arguments.get("pattern")))[0]
        return os.path.join(_path(arguments), os.path.expanduser(fixed_start))


def _path(arguments: Json) -> str:
    return str(arguments.get("file_path") or arguments.get("path") or ".")


def _in_any_case(glob: str) -> str:
    return re.sub("[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", glob)


READ = Read("Read", "Read this file?", on_replay="compare its file", may_change="nothing")
GREP = Grep("Grep", "Search these files?", may_change="nothing")
GLOB = Glob("Glob", "List these files?", may_change="nothing")
