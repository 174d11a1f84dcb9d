"""`Write` and `Edit`."""

from __future__ import annotations

from pathlib import PurePath

from .._transcript import Json
from .tool import Code, Diff, Tool


class Write(Tool):
    def body(self, arguments: Json) -> Code | None:
        suffix = PurePath(self.file(arguments) or "").suffix
        return Code("content", suffix=suffix) if "content" in arguments else None


class Edit(Tool):
    def body(self, arguments: Json) -> Diff | None:
        return Diff("old_string", "new_string") if "old_string" in arguments else None


WRITE = Write("Write", "Write this file?", asks="if the CLI does")
EDIT = Edit("Edit", "Make this edit?", asks="if the CLI does")
