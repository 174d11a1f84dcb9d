"""A prompt with `{column}` placeholders. They are filled in once, so values and other braces stay text."""

from __future__ import annotations

import copy
import difflib
import json
import re
import unicodedata
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime
from itertools import repeat
from types import NoneType
from typing import Any, NamedTuple

from .._core.errors import BadInput
from .._core.limits import one_line
from .attachments import Attachment, is_attachment

Filled = str | tuple[str | Attachment, ...]

# Something in braces that was probably meant as a column: { text }, {'text'}, {row.text}, {price:.2f}, {text!r}.
_OPENING = r"""[{｛]\s*(?:row[.\[])?["'“‘`]?"""
_CLOSING = r"""["'”’`]?\]?\s*(?:![rsa]|:[<>^.,\d]*[dfse%]|:[<>^.,][\d.]*|\[[\d:-]+\]|\.\w+\(\))?[}｝]"""
_ATTEMPT = re.compile(rf"{_OPENING}(\w[\w .-]*?){_CLOSING}")
# The same for a header such as `Price ($)`. Only such headers are held against it, since it also fits JSON and code.
_ANY_ATTEMPT = re.compile(rf"{_OPENING}([^{{}}｛｝]{{1,1000}}?){_CLOSING}")
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]{6,}[>;]")
_PLAIN = {str, int, float, bool, NoneType, date, datetime}
_MARK = f"{uuid.uuid4().hex}:"
_to_json = json.JSONEncoder(ensure_ascii=False, default=str).encode


class _Slot(NamedTuple):
    column: str
    as_text: bool = False


class Template:
    """With no placeholder, the row follows the prompt: its `row_columns`, which by default are all."""

    def __init__(self, prompt: str, columns: Sequence[str], row_columns: Sequence[str] | None = None) -> None:
        spellings = _spellings(columns)
        exact = "|".join(map(re.escape, spellings)) or "(?!)"
        pieces = re.split(rf"\{{({exact})(!s)?\}}", prompt)
        self._pieces: list[str] = pieces[::3]  # the text around the placeholders
        self._slots = [
            _Slot(spellings[typed], bool(mark)) for typed, mark in zip(pieces[1::3], pieces[2::3], strict=True)
        ]
        self.sends_whole_row = not self._slots and bool(columns)
        used = self._slots or [_Slot(column) for column in (columns if row_columns is None else row_columns)]
        self.columns = list(dict.fromkeys(slot.column for slot in used))
        # Those in which a file stands for its content. With `{column!s}` it stands for its name.
        self.content_columns = list(dict.fromkeys(slot.column for slot in used if not slot.as_text))
        for typed, column in _near_misses(self._pieces, columns):
            shown = _tidy(column) if spellings.get(_tidy(column)) == column else column
            raise BadInput(f"The prompt has {typed}, which is no column. Did you mean {{{shown}}}?")

    @property
    def ending(self) -> str:
        """The spaces and blank lines after the prompt's last word."""
        return self._pieces[-1][len(self._pieces[-1].rstrip()) :]

    def with_ending(self, ending: str) -> Template:
        other = copy.copy(self)
        vars(other).update(_pieces=[*self._pieces[:-1], self._pieces[-1].rstrip() + ending])
        return other

    @property
    def shared_chars(self) -> int:
        """The length of the user's words before the first value."""
        return len(self._opening) if self._opening.strip() else 0

    @property
    def _opening(self) -> str:
        return f"{self._pieces[0]}\n\nThe row, as JSON:\n" if self.sends_whole_row else self._pieces[0]

    def fill(self, values: Sequence[list[Any]]) -> list[Filled]:
        """A prompt for each row. `values` has a list for each of `self.columns`, in which a null is None."""
        if not self.columns:  # there is no frame
            return [self._opening]
        media = _MarkedMedia()
        held = dict(zip(self.columns, values, strict=True))
        if self.sends_whole_row:
            marked = [media.column(_Slot(column), held[column]) for column in self.columns]
            rows = (dict(zip(self.columns, row, strict=True)) for row in zip(*marked, strict=True))
            return media.split([self._opening + _text(row) for row in rows])
        texts = {slot: list(map(_text, media.column(slot, held[slot.column]))) for slot in dict.fromkeys(self._slots)}
        pieces: list[Iterable[str]] = [repeat(self._pieces[0])]
        for slot, after in zip(self._slots, self._pieces[1:], strict=True):
            pieces += [texts[slot], repeat(after)]
        return media.split(list(map("".join, zip(*pieces, strict=False))))


class _MarkedMedia:
    """While a prompt is put together as text, each image or PDF in it is a mark that no data can hold."""

    def __init__(self) -> None:
        self._found: list[Attachment] = []

    def column(self, slot: _Slot, values: list[Any]) -> list[Any]:
        return values if set(map(type, values)) <= _PLAIN else [self._marked(slot, value) for value in values]

    def split(self, texts: list[str]) -> list[Filled]:
        return [self._parts(text) if _MARK in text else text for text in texts] if self._found else [*texts]

    def _marked(self, slot: _Slot, value: Any) -> Any:
        if isinstance(value, str) or type(value) in _PLAIN:
            return value
        if isinstance(value, list):
            return [self._marked(slot, item) for item in value]
        if isinstance(value, dict):
            return {key: self._marked(slot, item) for key, item in value.items()}
        if not slot.as_text and is_attachment(value):
            self._found.append(Attachment(slot.column, value))
            return f"<{_MARK}{len(self._found) - 1}>"
        if not isinstance(value, bytes | bytearray | BaseException) and _ADDRESS.search(str(value)):
            raise BadInput(
                f"The column {slot.column!r} holds a {type(value).__name__}, which would be sent as "
                f"{one_line(str(value), 80)}. Turn it into text, an image or a PDF, or leave it out of the prompt."
            )
        return value

    def _parts(self, text: str) -> Filled:
        parts = re.split(rf"<{_MARK}(\d+)>", text)
        return tuple(self._found[int(part)] if i % 2 else part for i, part in enumerate(parts))


def _spellings(columns: Sequence[str]) -> dict[str, str]:
    """Each column by its name, and by how that name looks, where no other column looks the same."""
    looks = Counter(map(_tidy, columns))
    by_look = {look: column for column in columns if (look := _tidy(column)) and looks[look] == 1}
    return by_look | {column: column for column in columns}


def _tidy(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", re.sub("[\ufeff\u200b]", "", name)).split())


def _near_misses(texts: list[str], columns: Sequence[str]) -> Iterator[tuple[str, str]]:
    """What is in braces and close to a column, with that column."""
    by_folded = {_folded(column): column for column in columns}
    punctuated = [column for column in columns if not re.fullmatch(r"\w[\w .-]*", column)]
    by_part = {_letters(part): column for column in reversed(punctuated) for part in _parts(column)}
    by_letters = {_letters(column): column for column in punctuated}
    for text in texts:
        for attempt in _ATTEMPT.finditer(text):
            for close in difflib.get_close_matches(_folded(attempt[1]), by_folded, n=1, cutoff=0.74):
                yield attempt[0], by_folded[close]
        for attempt in _ANY_ATTEMPT.finditer(text) if punctuated else ():
            letters = _letters(attempt[1])
            meant = [by_letters[close] for close in difflib.get_close_matches(letters, by_letters, n=1, cutoff=0.85)]
            if letters in by_part:
                meant.append(by_part[letters])
            for column in meant:
                if attempt[1].count(":") <= column.count(":"):  # otherwise it is an example of JSON
                    yield attempt[0], column


def _parts(column: str) -> list[str]:
    """The levels of a name such as `('sales', 'sum')`; of any other, what comes before its unit."""
    if column.startswith("(") and column.endswith(")"):
        return [level for level in column[1:-1].split(", ") if level != "''"]
    return re.findall(r"^([^(\[]+)[(\[]", column)


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name).casefold()) or name.strip()


def _text(value: Any) -> str:
    if value is None or isinstance(value, (list, dict)):
        return _to_json(value)
    return str(value)


def _folded(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.casefold())
