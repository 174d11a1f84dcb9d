"""A prompt with `{column}` placeholders. They are filled in once, so values and other braces stay text."""

from __future__ import annotations

import copy
import json
import re
import uuid
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Sequence
from datetime import date, datetime
from itertools import repeat
from types import NoneType
from typing import Any

from .._core.errors import BadInput
from .._core.limits import one_line, plural
from .._core.transcript import Notice
from .._values.sent.text import text_or_none
from .attachments import Attachment, is_attachment
from .placeholders import Slot, listed, split_prompt
from .spelling import header_text, spelled

Filled = str | tuple[str | Attachment, ...]

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]{6,}[>;]")
_PLAIN = {str, int, float, bool, NoneType, date, datetime}
_MARK = f"{uuid.uuid4().hex}:"
_to_json = json.JSONEncoder(ensure_ascii=False, default=str).encode


class Template:
    """With no placeholder, the row follows the prompt: its `row_columns`, which by default are all.

    Those among `text_columns` go as `{column!s}` would. `subject` and the user's `variables` are for messages.
    """

    def __init__(
        self,
        prompt: str,
        columns: Sequence[str],
        row_columns: Sequence[str] | None = None,
        *,
        text_columns: Container[str] = (),
        subject: str = "The prompt",
        variables: Container[str] = (),
    ) -> None:
        self._pieces, self._slots = split_prompt(prompt, columns, subject, variables)
        self._subject = subject
        self.sends_whole_row = not self._slots and bool(columns)
        self.placeholders = self._slots
        if self.sends_whole_row:
            self._slots = [Slot(it, it in text_columns) for it in (columns if row_columns is None else row_columns)]
        self._slots_once = list(dict.fromkeys(self._slots))
        self.columns = list(dict.fromkeys(slot.column for slot in self._slots))
        # Those in which a file stands for its content. With `{column!s}` it stands for its name.
        self.content_columns = [slot.column for slot in self._slots_once if not slot.as_text]
        headers = list(map(header_text, self.columns))
        self._json_keys = headers if self.sends_whole_row and len(set(headers)) == len(headers) else self.columns
        self._respelled: set[str] = set()  # the columns in which `fill` has met a value such as 4.0
        self._unspelled: Collection[str] = ()

    def notices(self, *, warning: bool = False) -> list[Notice]:
        """What the output says before the first request."""
        if not self.sends_whole_row:
            return []
        sent = f"each row is sent with {plural(len(self.columns), 'column')}: {listed(self.columns)}"
        return [Notice(f"{self._subject} has no placeholder, so {sent}.", warning)]

    @property
    def ending(self) -> str:
        """The spaces and blank lines after the prompt's last word."""
        return self._pieces[-1][len(self._pieces[-1].rstrip()) :]

    def with_ending(self, ending: str) -> Template:
        other = copy.copy(self)
        vars(other).update(_pieces=[*self._pieces[:-1], self._pieces[-1].rstrip() + ending])
        return other

    def former(self, ending: str, was_wrong: Callable[[str], bool]) -> Iterator[Template]:
        """How earlier releases filled the rows that this one has filled, wherever that differs.

        They kept the prompt's typed `ending`, and wrote a value by its dtype: 4.0, or 2024-01-01 00:00:00.
        A column in which that `was_wrong` is spelled as today, so that those rows are asked again.
        """
        unspelled = {column for column in self._respelled if not was_wrong(column)}
        endings = [self.ending] if unspelled or self._json_keys != self.columns else []
        endings += ["\n", ending] if ending else []  # a cell that had one blank line may now have more
        for other in map(self.with_ending, dict.fromkeys(endings)):
            vars(other).update(_unspelled=unspelled, _json_keys=self.columns)
            yield other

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
        media = _MarkedMedia(in_json=self.sends_whole_row)
        held = {column: self._spelled(column, given) for column, given in zip(self.columns, values, strict=True)}
        marked = {slot: media.column(slot, held[slot.column]) for slot in self._slots_once}
        if self.sends_whole_row:
            rows = (dict(zip(self._json_keys, row, strict=True)) for row in zip(*marked.values(), strict=True))
            return media.split([self._opening + _text(row) for row in rows])
        texts = {slot: list(map(_text, column)) for slot, column in marked.items()}
        pieces: list[Iterable[str]] = [repeat(self._pieces[0])]
        for slot, after in zip(self._slots, self._pieces[1:], strict=True):
            pieces += [texts[slot], repeat(after)]
        return media.split(list(map("".join, zip(*pieces, strict=False))))

    @property
    def pack_opening(self) -> str:
        """What a pack says once, before its rows."""
        names = {slot: f"{{{slot.column}{'!s' if slot.as_text else ''}}}" for slot in self._slots_once}
        if self.sends_whole_row:
            task, values = self._pieces[0], "the row"
        else:
            task = "".join(map(str.__add__, self._pieces, [*map(names.__getitem__, self._slots), ""]))
            values = f"its [{', '.join(names.values())}]" if len(names) > 1 else f"its {''.join(names.values())}"
        return (
            f"<task>\n{task}\n</task>\nDo the task for each row by itself, and answer every row under its number. "
            f"Each line below is one row: its number, then {values} as JSON.\n"
        )

    def fill_for_pack(self, values: Sequence[list[Any]]) -> list[Filled]:
        """Like `fill`, but each row is only its values, as JSON."""
        media = _MarkedMedia(in_json=True)
        held = {column: self._spelled(column, given) for column, given in zip(self.columns, values, strict=True)}
        rows = zip(*(media.column(slot, held[slot.column]) for slot in self._slots_once), strict=True)
        if self.sends_whole_row:
            return media.split([_to_json(dict(zip(self._json_keys, row, strict=True))) for row in rows])
        return media.split([_to_json(row if len(row) > 1 else row[0]) for row in rows])

    def _spelled(self, column: str, values: list[Any]) -> list[Any]:
        new = values if column in self._unspelled else spelled(values)
        if new is not values:
            self._respelled.add(column)
        return new


class _MarkedMedia:
    """While a prompt is put together as text, each file or picture in it is a mark that no data can hold."""

    def __init__(self, *, in_json: bool) -> None:
        self._in_json = in_json
        self._found: list[Attachment] = []

    def column(self, slot: Slot, values: list[Any]) -> list[Any]:
        return values if set(map(type, values)) <= _PLAIN else [self._marked(slot, it, self._in_json) for it in values]

    def split(self, texts: list[str]) -> list[Filled]:
        return [self._parts(text) if _MARK in text else text for text in texts] if self._found else [*texts]

    def _marked(self, slot: Slot, value: Any, in_json: bool = True) -> Any:
        if isinstance(value, str) or type(value) in _PLAIN:
            return value
        if isinstance(value, list):
            return [self._marked(slot, item) for item in value]
        if isinstance(value, dict):
            return {key: self._marked(slot, item) for key, item in value.items()}
        if not slot.as_text and is_attachment(value):
            self._found.append(Attachment(slot.column, value, in_json))
            return f"<{_MARK}{len(self._found) - 1}>"
        if isinstance(value, bytes | bytearray):
            return _decoded(slot.column, value)
        if not isinstance(value, BaseException) and _ADDRESS.search(str(value)):
            raise BadInput(
                f"The column {slot.column!r} holds a {type(value).__name__}, which would be sent as "
                f"{one_line(str(value), 80)}. Turn it into text, an image or a PDF, or leave it out of the prompt."
            )
        return value

    def _parts(self, text: str) -> Filled:
        parts = re.split(rf"<{_MARK}(\d+)>", text)
        return tuple(self._found[int(part)] if i % 2 else part for i, part in enumerate(parts))


def _decoded(column: str, value: bytes | bytearray) -> str:
    if (text := text_or_none(value)) is None:
        raise BadInput(f"The column {column!r} holds bytes that are not UTF-8 text. Decode them, or leave out the !s.")
    return text


def _text(value: Any) -> str:
    if value is None or isinstance(value, (list, dict)):
        return _to_json(value)
    return str(value)
