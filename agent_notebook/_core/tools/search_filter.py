"""The globs that keep a search of a folder away from its secrets, and how many files they keep it from."""

from __future__ import annotations

import os
import re
import time
from fnmatch import fnmatchcase
from pathlib import Path

from ..limits import plural
from .secrets import LOOSE_NAMES, SECRET_NAMES, is_secret_file_name, is_usual_secret_name

_WALK_SECONDS = 3  # the CLI goes ahead without a hook that takes too long
_NEVER_SEARCHED = {".git", ".svn", ".hg", ".bzr", ".jj", ".sl"}
_MOST_COPIES = 200  # each is an argument on a command line


def without_secrets(folder: Path, glob: str, kind: str) -> tuple[str, str]:
    """The glob to search with, and a note for the call's row. `kind` is a file type, such as `py`."""
    wanted = split_globs(glob)
    copies: set[str] = set()
    skipped, deadline = 0, time.monotonic() + _WALK_SECONDS
    secret_folders: set[str] = set()
    for parent, folders, files in os.walk(folder):
        if time.monotonic() > deadline or len(copies) > _MOST_COPIES:
            return _excluding(glob, [*map(_in_any_case, LOOSE_NAMES)]), "skipped any names that resemble secrets"
        folders[:] = [name for name in folders if name not in _NEVER_SEARCHED]
        found = set(filter(is_secret_file_name, folders + files))
        copies.update(name for name in found if not is_usual_secret_name(name))
        if parent in secret_folders:
            found = {*folders, *files}
        secret_folders.update(os.path.join(parent, name) for name in found.intersection(folders))
        skipped += sum(is_searched(Path(parent, name), wanted, kind) for name in found.intersection(files))
    note = f"skipped {plural(skipped, 'file')} that may hold secrets" if skipped else ""
    # The CLI splits globs at spaces and commas, so those cannot stand for themselves.
    return _excluding(glob, [re.sub(r"[^\w.~#()-]+", "*", name) for name in sorted(copies)]), note


def split_globs(glob: str) -> list[str]:
    return [name for part in re.findall(r"(?:\{.*?\}|[^\s,])+", glob) for name in _expanded(part)]


def _excluding(glob: str, more: list[str]) -> str:
    """Later globs win."""
    return " !".join([glob, *map(_in_any_case, SECRET_NAMES), *more]).strip()


def is_searched(path: Path, globs: list[str], kind: str) -> bool:
    for glob in reversed(globs):
        pattern = glob.removeprefix("!").replace("**/", "*")
        if fnmatchcase(path.as_posix(), f"*/{pattern}") if "/" in pattern else fnmatchcase(path.name, pattern):
            return not glob.startswith("!")
    return all(glob.startswith("!") for glob in globs) and (not kind or path.suffix == f".{kind}")


def _expanded(glob: str) -> list[str]:
    if not (braces := re.search(r"\{(.*?)\}", glob)):
        return [glob]
    return [
        glob[: braces.start()] + choice + end
        for choice in braces[1].split(",")
        for end in _expanded(glob[braces.end() :])
    ]


def _in_any_case(glob: str) -> str:
    return re.sub("[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", glob)
