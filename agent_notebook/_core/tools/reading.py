"""`Read`, `Grep` and `Glob`. The CLI would let them at any secret in the folder without asking."""

from __future__ import annotations

import os
import re
from pathlib import Path, PurePath

from .. import shared_loop
from ..transcript import Json
from .search_filter import without_secrets
from .secrets import is_secret, is_secret_file_name
from .tool import ASK, LEAVE_TO_CLI, OUTSIDE, SECRET, Grant, Narrowed, Scope, Screening, Tool


class Read(Tool):
    def screen(self, arguments: Json, scope: Scope) -> Screening:
        concern = self.concern(arguments, scope)
        if concern == SECRET or (concern and not scope.rules(self.name)):
            return ASK
        return LEAVE_TO_CLI

    def concern(self, arguments: Json, scope: Scope) -> str:
        if self._asks_for_secret(arguments, scope):
            return SECRET
        return OUTSIDE if scope.within(self._target(arguments, scope)) is None else ""

    def grant(self, arguments: Json, scope: Scope) -> Grant:
        concern = self.concern(arguments, scope)
        if concern == SECRET:
            name = f"{self.name} of {self._target(arguments, scope)} {arguments.get('glob') or ''}".strip()
            return Grant(name, f"{self.shown_name} of {'this file' if self.file(arguments) else 'these files'}")
        where = "outside the folder" if concern else "in the folder"
        return Grant(f"{self.name} {where}", f"{self.shown_name} {where}")

    def touches_secrets(self, arguments: Json, scope: Scope) -> bool:
        return self._asks_for_secret(arguments, scope)

    def _asks_for_secret(self, arguments: Json, scope: Scope) -> bool:
        return is_secret(_path(arguments), scope.cwd)

    def _target(self, arguments: Json, scope: Scope) -> Path:
        return scope.real_path(self._reach(arguments))

    def _reach(self, arguments: Json) -> str:
        return _path(arguments)


class Grep(Read):
    async def narrowed(self, arguments: Json, scope: Scope) -> Narrowed | None:
        """A search of a whole folder would read its secrets too."""
        if self._asks_for_secret(arguments, scope):
            return None
        filters = str(arguments.get("glob") or ""), str(arguments.get("type") or "")
        glob, note = await shared_loop.in_thread(without_secrets, self._target(arguments, scope), *filters)
        return Narrowed({**arguments, "glob": glob}, note)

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


READ = Read("Read", "Read this file?", on_replay="compare its file", may_change="nothing")
GREP = Grep("Grep", "Search these files?", label="Search", on_replay="search again", may_change="nothing")
GLOB = Glob("Glob", "List these files?", label="Listing", on_replay="search again", may_change="nothing")
