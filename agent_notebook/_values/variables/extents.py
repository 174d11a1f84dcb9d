"""How much of an input is asked for: `NAME`, `NAME:all` or `NAME:200`."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from ..._core.errors import BadInput
from .random_rows import random_rows
from .whole import Whole

# From Python, a name can be any label. So a colon in one with spaces, as in "Q1 notes: draft", may be part of it.
_WITH_EXTENT = re.compile(r"(?i)(\s*\w+)\s*:\s*(\S*)\s*|(.+?)\s*:\s*(all|\d+)\s*")
_COUNT = re.compile(r"0*[1-9][0-9]{0,17}([_,][0-9]{3}){0,5}")


def split_extent(typed: str) -> tuple[str, int | str | None]:
    """The name, and "all", a count of rows or None."""
    if not (found := _WITH_EXTENT.fullmatch(typed)):
        return typed, None
    name, extent = found[1] or found[3], found[2] or found[4] or ""
    if extent.lower() == "all":
        return name, "all"
    if not _COUNT.fullmatch(extent):
        raise BadInput(f"In {typed!r}, write all after the colon, or a number of rows from 1 up, as in {name}:200.")
    return name, int(re.sub("[,_]", "", extent))


def with_extents(given: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """The inputs by their bare names, each value marked with how much of it goes."""
    inputs: dict[str, Any] = {}
    extents: dict[str, int | str] = {}
    for typed, value in given:
        name, extent = split_extent(typed)
        if extent is None:
            inputs.setdefault(name, value)
        elif extents.setdefault(name, extent) != extent:
            raise BadInput(f"{name} is attached twice, as {name}:{extents[name]} and as {typed}. Keep one.")
        else:
            inputs[name] = random_rows(name, value, extent) if isinstance(extent, int) else Whole(value)
    return inputs
