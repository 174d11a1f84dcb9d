"""`Write`, `Edit` and `NotebookEdit`."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path, PurePath

from ..limits import plural
from ..transcript import Json
from .diffs import diff_lines, replacement_lines
from .secrets import is_secret
from .tool import OUTSIDE, SECRET, Code, Diff, FileChange, Grant, Scope, Tool

_LARGEST_DIFFED = 200_000
_LARGEST_SEARCHED = 20_000_000
# Such as .git/hooks, .claude/settings.json and .bashrc, which other programs run.
_HIDDEN = "it is hidden, and may hold settings"


class FileWriter(Tool):
    """One grant covers the folder's ordinary files. Any other file needs a grant of its own."""

    def concern(self, arguments: Json, scope: Scope) -> str:
        if is_secret(self._given(arguments), scope.cwd):
            return SECRET
        if (inside := scope.within(self._target(arguments, scope))) is None:
            return OUTSIDE
        return _HIDDEN if any(part.startswith(".") for part in inside.parts) else ""

    def grant(self, arguments: Json, scope: Scope) -> Grant:
        if self.concern(arguments, scope):
            return Grant(f"{self.name} of {self._target(arguments, scope)}", f"{self.shown_name} of this file")
        return Grant(f"{self.name} in the folder", f"{self.shown_name} in the folder")

    def _given(self, arguments: Json) -> str:
        return self.file(arguments) or ""

    def _target(self, arguments: Json, scope: Scope) -> Path:
        return scope.real_path(self._given(arguments))


class NotebookEdit(FileWriter):
    def body(self, arguments: Json) -> Code | None:
        return Code("new_source") if "new_source" in arguments else None

    def _given(self, arguments: Json) -> str:
        return str(arguments.get("notebook_path", ""))


class WriteTool(FileWriter):
    def body(self, arguments: Json) -> Code | None:
        suffix = PurePath(self._given(arguments)).suffix
        return Code("content", suffix=suffix) if "content" in arguments else None

    def file_change(self, arguments: Json, scope: Scope) -> FileChange | None:
        if not os.path.isfile(path := self._target(arguments, scope)):
            return None
        if self.concern(arguments, scope) == SECRET:  # a card can be saved with the notebook
            old = "[… all that it holds now, which is not shown …]"
        else:
            old = _text_of(path, _LARGEST_DIFFED, otherwise="[… a file that is too large to show, or is not text …]")
        return FileChange("Replace this file?", diff_lines(old, str(arguments.get("content")), whole=False))


class EditTool(FileWriter):
    def body(self, arguments: Json) -> Diff | None:
        return Diff("old_string", "new_string") if "old_string" in arguments else None

    def file_change(self, arguments: Json, scope: Scope) -> FileChange | None:
        old, new = str(arguments.get("old_string", "")), str(arguments.get("new_string", ""))
        if not old:  # it makes a new file
            return None
        text = _text_of(self._target(arguments, scope), _LARGEST_SEARCHED, otherwise="").replace("\r\n", "\n")
        if old not in text:  # the CLI also matches loosely, such as curly quotes for straight ones
            reach = "wherever it stands in the file" if arguments.get("replace_all") else "in one place"
            return FileChange(self.title, [], f"The file's own lines cannot be shown. This text changes {reach}.")
        if not new and not old.endswith("\n") and f"{old}\n" in text:
            old += "\n"  # the CLI deletes the line's end too
        lines: list[str] = []
        room, left_out = _LARGEST_DIFFED + len(old) + len(new), 0
        for line in replacement_lines(text, old, new):
            room -= len(line)
            if room >= 0:
                lines.append(line)
            else:
                left_out += line.startswith("-")
        count = text.count(old)
        title = f"Make this edit in {count:,} places?" if count > 1 else self.title
        warning = f"This is too long to show whole: it changes {plural(left_out, 'more line')}." if room < 0 else ""
        return FileChange(title, lines if len(lines) > 1 else [], warning)


def _text_of(path: Path, most_bytes: int, *, otherwise: str) -> str:
    with suppress(OSError, UnicodeDecodeError):
        if path.is_file() and path.stat().st_size <= most_bytes:
            return path.read_bytes().decode()
    return otherwise


WRITE = WriteTool("Write", "Write this file?", asks="if the CLI does", file_is_copied=True)
EDIT = EditTool("Edit", "Make this edit?", asks="if the CLI does", file_is_copied=True)
NOTEBOOK_EDIT = NotebookEdit("NotebookEdit", "Edit this notebook?", label="Notebook edit", asks="if the CLI does")
