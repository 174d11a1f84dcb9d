"""Printed text, within bounds: once as it is to be read, and once as a replay compares it."""

from __future__ import annotations

import re
import zlib

from .._core.limits import RESULT_CHARS
from .._core.transcript import Output
from .._output.render.terminal_text import MOVES_CURSOR, TerminalText

# As in a repr: after "at", or aligned and before a closing bracket. Other hex, such as a hash or an id, is a result.
ADDRESS = re.compile(r"(?<=\bat )0x[0-9a-fA-F]{6,}\b|\b0x[0-9a-fA-F]{5,15}[08]\b(?=[^<>\n]{0,200}(?<![-= ])>)")


class _Ends:
    """The start and the end of a text."""

    def __init__(self) -> None:
        self._head = self._tail = ""
        self._length = 0

    def write(self, text: str) -> None:
        self._length += len(text)
        room = RESULT_CHARS * 2 // 3 - len(self._head)
        self._head += text[:room]
        self._tail = (self._tail + text[room:])[-RESULT_CHARS // 4 :]

    def __str__(self) -> str:
        missing = self._length - len(self._head) - len(self._tail)
        return self._head + (f"\n[… {missing:,} characters cut …]\n" if missing else "") + self._tail


class Printed:
    """A run of text. A replay compares what the code's own thread wrote, character for character."""

    def __init__(self, *, stderr: bool) -> None:
        self.stderr = stderr
        self._own, self._scrolled = _Ends(), _Ends()
        self._terminal: TerminalText | None = None  # only once the text to read differs from that

    def write(self, text: str, *, spawned: bool = False) -> None:
        if self._terminal is None and (spawned or MOVES_CURSOR.search(text)):
            self._terminal = TerminalText()
            self._scrolled.write(self._terminal.write(str(self._own)))
        if self._terminal:
            self._scrolled.write(self._terminal.write(text))
        if not spawned:
            self._own.write(text)

    def output(self) -> Output | None:
        """Nothing if it is empty. IPython 7's %%bash, for one, writes to stderr even when it has nothing to say."""
        if self._terminal:
            return Output(str(self._own), stderr=self.stderr, shown=f"{self._scrolled}{self._terminal}")
        return Output(text, stderr=self.stderr) if (text := str(self._own)) else None


class UnorderedLines:
    """What threads and subprocesses printed, in a form that does not depend on which of them came first."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._chars = self._checksum = 0

    def add(self, text: str) -> None:
        for line in filter(None, ADDRESS.sub("0x…", text).splitlines()):
            self._chars += len(line)
            self._checksum += zlib.crc32(line.encode("utf-8", "surrogatepass"))
            if self._chars <= RESULT_CHARS:
                self._lines.append(line)

    def outputs(self) -> list[Output]:
        summed = f"[… {self._chars:,} characters with the checksum {self._checksum:x} …]"
        text = summed if self._chars > RESULT_CHARS else "\n".join(sorted(self._lines))
        return [Output(f"[From threads and subprocesses, sorted]\n{text}", shown="")] if text else []
