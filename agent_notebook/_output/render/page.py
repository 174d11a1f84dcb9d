"""A tree of keyed pieces of HTML, and the patches that bring a browser's copy up to date.

A piece is one element. One that has children marks their place with `data-slot`. Children are only ever added
at the end. A patch is `[key, parent, keep, rest]`: keep that many UTF-16 units of the piece, then add the rest.
`[key]` removes a piece.
"""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass, field
from typing import Any

from .prefix import shared_length
from .safe import encodable

SLOT = " data-slot>"
Patch = list[Any]


@dataclass
class _Piece:
    parent: str
    html: str
    children: dict[str, None] = field(default_factory=dict)


class Page:
    def __init__(self) -> None:
        self._pieces = {"": _Piece("", "")}
        self._patches: list[Patch] = []

    def put(self, key: str, parent: str, html: str) -> None:
        html = encodable(html)
        piece = self._pieces.get(key)
        if piece is None:
            piece = self._pieces[key] = _Piece(parent, "")
            self._pieces[parent].children[key] = None
        if piece.html != html:
            kept = html[: shared_length(piece.html, html)]
            self._patches.append([key, parent, len(kept.encode("utf-16-le")) // 2, html[len(kept) :]])
            piece.html = html

    def drop(self, key: str) -> None:
        if key in self._pieces:
            del self._pieces[self._pieces[key].parent].children[key]
            self._forget(key)
            self._patches.append([key])

    def clear(self, key: str) -> None:
        for child in list(self._pieces[key].children if key in self._pieces else ()):
            self.drop(child)

    def take_patches(self) -> list[Patch]:
        patches, self._patches = self._patches, []
        return patches

    def snapshot(self, key: str = "") -> list[Patch]:
        patches: list[Patch] = []
        for child in self._pieces[key].children:
            patches += [[child, key, 0, self._pieces[child].html], *self.snapshot(child)]
        return patches

    def html(self, toggled: Container[str] = (), key: str = "") -> str:
        """The whole page. The first fold of each piece in `toggled` is the other way, as the user left it."""
        piece = self._pieces[key]
        own = piece.html
        if key in toggled:
            before, fold, after = own.partition("<details")
            if fold:
                own = before + fold + (after.removeprefix(" open") if after.startswith(" open") else f" open{after}")
        inner = "".join(self.html(toggled, child) for child in piece.children)
        before, slot, after = own.partition(SLOT)
        return f"{before}{'>' * bool(slot)}{inner}{after}"

    def _forget(self, key: str) -> None:
        for child in self._pieces.pop(key).children:
            self._forget(child)
