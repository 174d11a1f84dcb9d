"""A prompt with `{column}` placeholders. They are filled in once, so values and other braces stay text."""

from __future__ import annotations

import difflib
import json
import re
from collections.abc import Sequence
from itertools import repeat
from typing import Any

from .._errors import BadInput

# Something in braces that was probably meant as a column: { text }, {'text'}, {row.text}, {price:.2f}, {text!r}.
_ATTEMPT = re.compile(
    r"""\{\s*(?:row[.\[])?["'“‘`]?(\w[\w .-]*?)["'”’`]?\]?\s*"""
    r"(?:![rsa]|:[<>^.,\d]*[dfse%]|:[<>^.,][\d.]*|\[[\d:-]+\]|\.\w+\(\))?\}"
)
_to_json = json.JSONEncoder(ensure_ascii=False, default=str).encode


class Template:
    def __init__(self, prompt: str, columns: Sequence[str]) -> None:
        exact = "|".join(re.escape(column) for column in columns) or "(?!)"
        self._pieces = re.split(rf"\{{({exact})\}}", prompt)  # text, column, text, ...
        self._whole_row = len(self._pieces) == 1
        self.columns = list(columns) if self._whole_row else list(dict.fromkeys(self._pieces[1::2]))
        by_folded = {_folded(column): column for column in columns}
        for attempt in (found for text in self._pieces[::2] for found in _ATTEMPT.finditer(text)):
            if close := difflib.get_close_matches(_folded(attempt[1]), by_folded, n=1, cutoff=0.74):
                raise BadInput(
                    f"The prompt has {attempt[0]}, which is no column. Did you mean {{{by_folded[close[0]]}}}?"
                )

    def fill(self, values: Sequence[list[Any]]) -> list[str]:
        """A prompt for each row. `values` has a list for each of `self.columns`, in which a null is None."""
        if self._whole_row:
            rows = (dict(zip(self.columns, row, strict=True)) for row in zip(*values, strict=True))
            return [f"{self._pieces[0]}\n\nThe row, as JSON:\n{_text(row)}" for row in rows]
        texts = {column: list(map(_text, held)) for column, held in zip(self.columns, values, strict=True)}
        pieces = (texts[piece] if i % 2 else repeat(piece) for i, piece in enumerate(self._pieces))
        return list(map("".join, zip(*pieces, strict=False)))


def _text(value: Any) -> str:
    if value is None or isinstance(value, (list, dict)):
        return _to_json(value)
    return str(value)


def _folded(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.casefold())
