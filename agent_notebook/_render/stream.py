"""Markdown that is still growing, rendered at a cost that does not grow with it.

Blocks that can no longer change are frozen, and only the rest is parsed again. A single long block is shown as a
run of short ones, which the stylesheet joins, and is rendered whole once it ends.
"""

from __future__ import annotations

import re

from .markdown import MarkdownBlock, parse
from .page import Page

_LONG_BLOCK = 1500
_GROUP = 64  # blocks past the first so many are grouped, or the browser checks each one's visibility on every frame
_HEAD_LINES = {"fence": 1, "table": 2}  # repeated before each part of a long block


class MarkdownStream:
    def __init__(self, page: Page, key: str) -> None:
        self._page, self._key = page, key
        self._parts: list[str] = []
        self._shown = 0
        self._restart()

    def _restart(self) -> None:
        self._read = self._frozen = self._pieces = 0
        self._final = False
        self._tail = self._head = ""
        self._held: list[str] = []  # the start of a long block, already shown

    def show(self, parts: list[str], *, final: bool) -> None:
        if parts is not self._parts:
            self._parts = parts
            self._restart()
        count = len(parts)  # read once, since another thread appends
        if self._read == count and final == self._final:
            return
        self._tail += "".join(parts[self._read : count])
        self._read, self._final = count, final
        if final and re.search(r"\$\$|\]:", "".join(parts[:count])):
            # A late link definition, or the end of a formula, can change blocks that were frozen.
            self._restart()
            self._read, self._final, self._tail = count, True, "".join(parts[:count])
        # A last \r may be half of a line end.
        self._tail = re.sub(r"\r(\n|(?!\Z))", "\n", self._tail)
        self._render()

    def _render(self) -> None:
        blocks = [] if self._held and self._final else parse(self._head + self._tail)
        if self._held and len(blocks) != 1:
            self._tail, self._head, self._held, self._pieces = "".join([*self._held, self._tail]), "", [], 0
            blocks = parse(self._tail)
        if self._held or (len(blocks) == 1 and len(self._tail) > _LONG_BLOCK and not self._final):
            self._render_long(blocks[0])
        else:
            for i, block in enumerate(blocks):
                self._page.clear(self._block_key(i))
                self._put_block(i, block.html())
        for stale in range(len(blocks), self._shown - self._frozen):
            self._drop_block(stale)
        self._shown = self._frozen + len(blocks)
        if len(blocks) > 1 and not self._final:
            self._freeze(blocks)

    def _freeze(self, blocks: list[MarkdownBlock]) -> None:
        lines = self._tail.split("\n")
        # While its first line is unfinished, the last block may still turn out to belong to the one before.
        settled = blocks[-1].start < len(lines) - 1 or len(lines[-1]) > 80
        frozen = len(blocks) - (1 if settled else 2)
        self._frozen += frozen
        self._tail = "\n".join(lines[blocks[frozen].start :])

    def _render_long(self, block: MarkdownBlock) -> None:
        key = self._block_key(0)
        if not self._held:
            self._put_block(0, f'<div class="anb-long anb-long-{block.kind}" data-slot></div>')
        cut = self._cut(block) if len(self._tail) > _LONG_BLOCK else 0
        if cut:
            if not self._held:
                self._page.clear(key)
            piece, self._tail = self._tail[:cut], self._tail[cut:]
            self._put_piece(self._head + piece)
            if not self._held:
                self._head = "".join(piece.splitlines(keepends=True)[block.start :][: _HEAD_LINES.get(block.kind, 0)])
            self._held.append(piece)
            self._pieces += 1
        self._put_piece(self._head + self._tail)

    def _put_piece(self, source: str) -> None:
        key, html = self._block_key(0), "".join(block.html() for block in parse(source))
        self._page.put(f"{key}.{self._pieces}", key, f"<div>{html}{' ' * source[-1:].isspace()}</div>")

    def _cut(self, block: MarkdownBlock) -> int:
        """Where the tail can be split so that both halves read as this kind of block; 0 for nowhere."""
        if block.kind == "paragraph":
            breaks = [match.end() for match in re.finditer(r"\s(?=[^\W\d_])", self._tail[:-80])]
            return breaks[-1] if breaks else len(self._tail) - 80
        if block.kind.endswith("_list"):
            items = [token.map[0] for token in block.tokens if token.level == 1 and token.map]
            line = items[-2] if len(items) > 1 else 0
        else:
            line = block.end - 2 - self._head.count("\n")
            line *= bool(self._held) or line > block.start + _HEAD_LINES.get(block.kind, 0)
        return sum(len(text) + 1 for text in self._tail.split("\n")[: max(line, 0)])

    def _put_block(self, index_in_tail: int, html: str) -> None:
        parent = self._key
        if group := (self._frozen + index_in_tail) // _GROUP:
            parent = self._group_key(group)
            self._page.put(parent, self._key, "<div class=anb-far data-slot></div>")
        self._page.put(self._block_key(index_in_tail), parent, html)

    def _drop_block(self, index_in_tail: int) -> None:
        self._page.drop(self._block_key(index_in_tail))
        group, place = divmod(self._frozen + index_in_tail, _GROUP)
        if place == 0:
            self._page.drop(self._group_key(group))

    def _group_key(self, group: int) -> str:
        return f"{self._key}.g{group}"

    def _block_key(self, index_in_tail: int) -> str:
        return f"{self._key}.{self._frozen + index_in_tail}"
