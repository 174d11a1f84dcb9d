"""A string that names a file may mean the name or the file. A map does not guess which."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from .._core.errors import BadInput
from .._core.limits import one_line
from .._values.sent.content import Content
from .source import Source

_LONGEST_PATH = 4096
_SUFFIX = re.compile(r"\.[A-Za-z]\w{0,7}\s*$")
_SUFFIX_CHARS = 12


def refuse_file_names(source: Source, columns: Iterable[str]) -> None:
    for column in columns:
        for start in range(0, len(source), source.chunk_rows):
            if name := next(filter(names_a_file, _texts(source.values(column, start, source.chunk_rows))), None):
                raise BadInput(
                    f"The column {column!r} holds file names, such as {one_line(name, 100)!r}, and the model would "
                    f"not see the files. To send the files, make the column paths, as with pandas' .map(Path). "
                    f"To send only the names, write {{{column}!s}} in the prompt."
                )


def named_for_tools(value: Any) -> Any:
    """For a row that can open files itself: `value` with names in place of paths, except for images and PDFs."""
    if isinstance(value, list):
        return list(map(named_for_tools, value))
    if isinstance(value, dict):
        return {key: named_for_tools(item) for key, item in value.items()}
    return str(value) if isinstance(value, Path) and not Content("", value).is_media else value


def names_a_file(text: str) -> bool:
    could = len(text) < _LONGEST_PATH and _SUFFIX.search(text[-_SUFFIX_CHARS:])
    return bool(could) and os.path.isfile(os.path.expanduser(text.strip()))


def _texts(values: Iterable[Any]) -> Iterator[str]:
    for value in values:
        if isinstance(value, str):
            yield value
        elif isinstance(value, list | dict):
            yield from _texts(value.values() if isinstance(value, dict) else value)
