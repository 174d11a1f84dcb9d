"""Markdown that is still growing, rendered at a cost that does not grow with it.

Blocks that can no longer change are frozen, and only the rest is parsed again. A single long block is shown as a
run of short ones, which the stylesheet joins, and is rendered whole once it ends. A tail that is still costly to
parse is drawn less often. The finished text is parsed afresh, so it never depends on how it arrived.
"""

from __future__ import annotations

import re

from .markdown import MarkdownBlock, ParsedMarkdown, parse
from .page import Page

_LONG_BLOCK = 1500
_COSTLY_BLOCK = 1400  # a block of lines is cut before it costs more than a few frames earn
_GROUP = 64  # blocks past the first so many are grouped, or the browser checks each one's visibility on every frame
_WORK_PER_FRAME, _WORK_PER_CHARACTER = 550, 2  # what new text earns towards the next drawing
_LIST_MARKER = re.compile(r"\s*[\d*+-]*[.)]?")
_HEAD_LINES = {"fence": 1, "table": 2}  # repeated before each part of a long block


class MarkdownStream:
    def __init__(self, page: Page, key: str) -> None:
        self._page, self._key = page, key
        self._parts: list[str] = []
        self._shown = 0
        self._restart()

    def _restart(self) -> None:
        self._read = self._frozen = self._pieces = 0
        self._owed = self._work = self._parsed = 0
        self._final = False
        self.is_behind = False  # some text is not drawn yet; it will be if `show` is called with nothing new
        self._tail = self._head = ""
        self._held: list[str] = []  # the start of a long block, already shown

    def show(self, parts: list[str], *, final: bool) -> None:
        if parts is not self._parts:
            self._parts = parts
            self._restart()
        count = len(parts)  # read once, since another thread appends
        is_pause = self._read == count and final == self._final
        if is_pause and not self.is_behind:
            return
        if final or self._final:
            self._restart()
        new = "".join(parts[self._read : count])
        self._tail += new
        self._read, self._final = count, final
        self._owed -= _WORK_PER_FRAME + _WORK_PER_CHARACTER * len(new)
        self.is_behind = self._owed > 0 and not is_pause
        if self.is_behind:
            return
        # A last \r may be half of a line end.
        self._tail = re.sub(r"\r(\n|(?!\Z))", "\n", self._tail)
        self._work = self._parsed = 0
        self._render()
        self._owed = self._work * len(self._head + self._tail) // max(self._parsed, 1)

    def _parse(self, source: str) -> ParsedMarkdown:
        document = parse(source)
        self._work += document.work
        self._parsed += len(source)
        return document

    def _render(self) -> None:
        document = self._parse(self._head + self._tail)
        if self._held and len(document.blocks) != 1:
            self._tail, self._head, self._held, self._pieces = "".join([*self._held, self._tail]), "", [], 0
            document = self._parse(self._tail)
        blocks = document.blocks
        is_long = len(blocks) == 1 and not self._final and self._is_long(document)
        if self._held or is_long:
            self._render_long(blocks[0], self._cut(blocks[0]) if is_long else 0)
        else:
            for i, block in enumerate(blocks):
                self._page.clear(self._block_key(i))
                self._put_block(i, block.html)
        for stale in range(len(blocks), self._shown - self._frozen):
            self._drop_block(stale)
        self._shown = self._frozen + len(blocks)
        if len(blocks) > 1 and not self._final:
            self._freeze(document)

    def _is_long(self, document: ParsedMarkdown) -> bool:
        has_lines = document.blocks[0].kind in ("fence", "table", "bullet_list", "ordered_list")
        return len(self._tail) > _LONG_BLOCK or (has_lines and document.work > _COSTLY_BLOCK)

    def _freeze(self, document: ParsedMarkdown) -> None:
        blocks, lines = document.blocks, self._tail.split("\n")
        # While its first line is unfinished, the last block may still turn out to belong to the one before.
        settled = blocks[-1].start < len(lines) - 1 or len(lines[-1]) > 80
        if not settled and not lines[-2].strip():
            settled = not _LIST_MARKER.fullmatch(lines[-1])
        frozen = len(blocks) - (1 if settled else 2)
        if document.unclosed and len("".join(lines[document.unclosed[0] :])) < _LONG_BLOCK:
            # The lines of a formula read as other blocks until it is closed.
            frozen = min(frozen, sum(block.end <= document.unclosed[0] for block in blocks))
        self._frozen += frozen
        self._tail = "\n".join(lines[blocks[frozen].start :])

    def _render_long(self, block: MarkdownBlock, cut: int) -> None:
        key = self._block_key(0)
        if not self._held:
            self._put_block(0, f'<div class="anb-long anb-long-{block.kind}" data-slot></div>')
        if cut:
            if not self._held:
                self._page.clear(key)
            piece, self._tail = self._tail[:cut], self._tail[cut:]
            self._put_piece(self._parse(self._head + piece).blocks, piece)
            if not self._held:
                self._head = "".join(piece.splitlines(keepends=True)[block.start :][: _HEAD_LINES.get(block.kind, 0)])
            self._held.append(piece)
            self._pieces += 1
        self._put_piece(self._parse(self._head + self._tail).blocks if cut else [block], self._tail)

    def _put_piece(self, blocks: list[MarkdownBlock], source: str) -> None:
        key, html = self._block_key(0), "".join(block.html for block in blocks)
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
            lines = self._tail.split("\n")
            while block.kind == "blockquote" and line > 0 and not lines[line].lstrip().startswith(">"):
                line -= 1  # a lazy line would begin a paragraph of its own
            if not self._held and line <= block.start + _HEAD_LINES.get(block.kind, 0):
                return 0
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
