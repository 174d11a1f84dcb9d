"""A prompt with `{column}` placeholders. They are filled in once, so values and other braces stay text."""

from __future__ import annotations

import difflib
import json
import re
from collections.abc import Sequence
from typing import Any

from .._errors import BadInput

# Something in braces that was probably meant as a column: { text }, {'text'}, {row.text}, {price:.2f}, {text!r}.
_ATTEMPT = re.compile(
    r"""\{\s*(?:row[.\[])?["'“‘`]?(\w[\w .-]*?)["'”’`]?\]?\s*"""
    r"(?:![rsa]|:[<>^.,\d]*[dfse%]|:[<>^.,][\d.]*|\[[\d:-]+\]|\.\w+\(\))?\}"
)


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

    def fill(self, values: Sequence[Any]) -> str:
        """`values` go with `self.columns`. A null is None."""
        row = dict(zip(self.columns, values, strict=True))
        if self._whole_row:
            return f"{self._pieces[0]}\n\nThe row, as JSON:\n{_text(row)}"
        return "".join(_text(row[piece]) if i % 2 else piece for i, piece in enumerate(self._pieces))


def _text(value: Any) -> str:
    if value is None or isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def _folded(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.casefold())
