"""A hash of what a `Grep` or `Glob` call finds, taken in the same way when it is recorded and when it is replayed.

A replay has no CLI, so the search is our own. Where the two could differ, ours looks at more.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from .._core.tools.reading import GLOB
from .._core.tools.search_filter import is_searched, split_globs
from .._core.tools.secrets import is_secret_file_name
from .._core.transcript import Json
from .._requests.settings import Settings
from . import matching_lines
from .folder import PROMPTS, ROWS, TURNS, digest_of

_SECONDS = 3
# These change by themselves, or are too large to walk.
_PASSED_OVER = (".git", ".ipynb_checkpoints", ".virtual_documents", "__pycache__", ".venv", "node_modules")
_NOTEBOOK = ".ipynb"  # once saved, it holds the search and its result, and so would always differ
_ONE_SUFFIX_TYPES = ("csv", "py", "txt")


def folder_searched(name: str, arguments: Json) -> str:
    folder = str(arguments.get("path") or ".")
    return os.path.join(folder, os.path.expanduser(_split_pattern(arguments)[0])) if name == GLOB.name else folder


def search_digest(name: str, arguments: Json, root: Path, settings: Settings) -> str | None:
    """None if it takes too long."""
    try:
        if name == GLOB.name:
            globs = split_globs(_split_pattern(arguments)[1].replace(" ", "?"))
            paths = [path for path in _files(root, settings) if is_searched(path, globs, "")]
            return digest_of([path.relative_to(root).as_posix() for path in paths])
        files = [[path.relative_to(root).as_posix(), str(path)] for path in _grepped(root, arguments, settings)]
        program = [sys.executable, "-I", "-S", matching_lines.__file__]
        question = json.dumps([arguments, files]).encode()
        return subprocess.run(
            program, input=question, capture_output=True, timeout=_SECONDS, check=True
        ).stdout.decode()
    except (OSError, ValueError, subprocess.SubprocessError):
        return None


def covers(name: str, arguments: Json, result: str, settings: Settings) -> bool:
    """False if the CLI found something where our search does not look."""
    passed_over = [f"{folder}/" for folder in (*_PASSED_OVER, settings.cache_dir.name)]
    if name != GLOB.name and not _wants_notebooks(arguments):
        passed_over.append(_NOTEBOOK)
    return not any(part in result.replace("\\", "/") for part in passed_over)


def _split_pattern(arguments: Json) -> tuple[str, str]:
    """The folders that a `Glob` pattern starts with, and the rest."""
    pattern = str(arguments.get("pattern"))
    folders = os.path.dirname(re.split(r"[*?\[{]", pattern)[0])
    return folders, pattern[len(folders) :].lstrip("/\\")


def _wants_notebooks(arguments: Json) -> bool:
    return "ipynb" in f"{arguments.get('glob')} {arguments.get('path')}" or arguments.get("type") == "jupyter"


def _grepped(root: Path, arguments: Json, settings: Settings) -> list[Path]:
    if root.is_file():
        return [root]
    globs, kind = split_globs(str(arguments.get("glob") or "")), arguments.get("type")
    return [
        path
        for path in _files(root, settings)
        if is_searched(path, globs, kind if kind in _ONE_SUFFIX_TYPES else "")
        and (path.suffix != _NOTEBOOK or _wants_notebooks(arguments))
        and not any(map(is_secret_file_name, path.relative_to(root).parts))
        and path.is_file()
    ]


def _files(root: Path, settings: Settings) -> Iterator[Path]:
    deadline = time.monotonic() + _SECONDS
    records = {settings.cache_dir / name for name in (TURNS, ROWS, PROMPTS, ".gitignore")}
    for parent, folders, files in os.walk(root):
        if time.monotonic() > deadline:
            raise TimeoutError
        folders[:] = sorted(name for name in folders if name not in _PASSED_OVER and Path(parent, name) not in records)
        yield from (path for name in sorted(files) if (path := Path(parent, name)) not in records)
