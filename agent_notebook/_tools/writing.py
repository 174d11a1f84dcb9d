"""`Write` and `Edit`."""

from __future__ import annotations

import os
from pathlib import PurePath

from .._transcript import Json
from .tool import Code, Diff, Scope, Tool

_LARGEST_DIFFED = 200_000


class Write(Tool):
    def body(self, arguments: Json) -> Code | None:
        suffix = PurePath(self.file(arguments) or "").suffix
        return Code("content", suffix=suffix) if "content" in arguments else None

    def replaced_text(self, arguments: Json, scope: Scope) -> str | None:
        path = scope.cwd / os.path.expanduser(self.file(arguments) or "")
        if not os.path.isfile(path):
            return None
        try:
            if path.stat().st_size <= _LARGEST_DIFFED:
                return path.read_bytes().decode()
        except (OSError, UnicodeDecodeError):
            pass
        return "[… a file that is too large to show, or is not text …]"


class Edit(Tool):
    def body(self, arguments: Json) -> Diff | None:
        return Diff("old_string", "new_string") if "old_string" in arguments else None


WRITE = Write("Write", "Write this file?", asks="if the CLI does", file_is_copied=True)
EDIT = Edit("Edit", "Make this edit?", asks="if the CLI does", file_is_copied=True)
