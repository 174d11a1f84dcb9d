"""Printed text as a terminal would leave it: a progress bar that redraws itself is one line, in its last state."""

from __future__ import annotations

import re

from .safe import without_colours

MOVES_CURSOR = re.compile(r"\r(?!\n)|\x08|\x1b\[\d{0,3}[AKG]")
_CONTROL = re.compile(r"([\r\n]|\x08+|\x1b\[\d{0,3}[AKG])")
_OPEN_LINES = 50
_LINE_CHARS = 10_000


class TerminalText:
    def __init__(self) -> None:
        self._lines = [""]
        self._row = self._column = 0

    def __str__(self) -> str:
        """The last lines, which later text may still write over."""
        return "\n".join(self._lines)

    def write(self, text: str) -> str:
        """Returns what has scrolled out of the cursor's reach, and so is final."""
        for at, piece in enumerate(_CONTROL.split(text)):
            if at % 2:
                self._obey(piece)
            elif piece := without_colours(piece):
                line, end = self._lines[self._row].ljust(self._column), self._column + len(piece)
                self._lines[self._row], self._column = line[: self._column] + piece + line[end:], end
        if self._column > _LINE_CHARS:
            final, self._lines, self._row, self._column = str(self), [""], 0, 0
            return final
        count = max(self._row - _OPEN_LINES, 0)
        final = "".join(f"{line}\n" for line in self._lines[:count])
        self._lines, self._row = self._lines[count:], self._row - count
        return final

    def _obey(self, control: str) -> None:
        if control == "\n":
            self._row, self._column = self._row + 1, 0
            if self._row == len(self._lines):
                self._lines.append("")
        elif control == "\r":
            self._column = 0
        elif control[0] == "\x08":
            self._column = max(self._column - len(control), 0)
        else:
            number, line = int(control[2:-1] or 0), self._lines[self._row]
            if control[-1] == "A":  # up, as nested bars go
                self._row = max(self._row - (number or 1), 0)
            elif control[-1] == "G":
                self._column = max(number - 1, 0)
            else:  # erase to the end of the line, to its start, or all of it
                erased = [line[: self._column], " " * self._column + line[self._column :], ""]
                self._lines[self._row] = erased[min(number, 2)]


def as_in_terminal(text: str) -> str:
    terminal = TerminalText()
    return terminal.write(text) + str(terminal)
