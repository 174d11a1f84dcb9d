"""How a map's columns join its input's, which may be the result of an earlier map."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

from .._core.errors import BadInput
from .._core.progress import ERROR_COLUMN


def check_names(new: list[str], taken: Collection[str]) -> None:
    if {*new, ERROR_COLUMN} <= set(taken):
        raise BadInput(
            f"The input is an earlier result, and already has {new}. To resume, drop {[*new, ERROR_COLUMN]}. "
            "To add to it, give the new columns other names in the schema."
        )
    for name in new:
        if name in taken or name == ERROR_COLUMN:
            raise BadInput(f"The result would have two columns named {name!r}. Rename one, or drop it from the input.")


def joined_errors(earlier: Sequence[Any], later: Sequence[str | None]) -> list[str | None]:
    """A row that failed in an earlier map keeps that error, whatever this map made of it."""
    return ["; then: ".join(str(it) for it in pair if it) or None for pair in zip(earlier, later, strict=True)]
