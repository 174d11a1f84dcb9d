"""Which columns this process's maps and comparisons have added to a frame. The frame itself does not say."""

from __future__ import annotations

from collections.abc import Collection, Iterable

_added: dict[frozenset[str], set[str]] = {}  # by the columns that the frame had


def note_answers(given: Iterable[str], added: Iterable[str]) -> None:
    _added.setdefault(frozenset(given), set()).update(added)


def known_answers(columns: Collection[str]) -> set[str]:
    return {name for given, added in [*_added.items()] if given.issubset(columns) for name in added if name in columns}


def was_mapped(column: str, columns: Collection[str]) -> bool:
    """Whether a known map was given `column`. If not, some other map may have written it."""
    return any(column in given and given.issubset(columns) for given in [*_added])
