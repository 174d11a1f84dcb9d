"""Which of a frame's columns are shown to the person, and which say what row it is.

A label must outlast another prompt, so no column that a model wrote may help to name its row. And a blind label must be
blind, so none may be shown. A map adds its columns on the right, which tells most of them.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from ..._core.errors import BadInput
from ..._core.progress import ERROR_COLUMN
from ..._rows.answer_columns import known_answers
from ..._rows.source import Source
from ..._values.sent.content import has_content
from ..from_review import NOTE, REVIEWED, TRUTH
from .fields import column_named
from .identity import row_hashes

_LOOKED_AT = 200  # rows, to tell what a column holds
_EXPLAINS = re.compile(r"(?i)(^|_)(reason(s|ing)?|explanation|rationale|justification|confidence)$")


class Columns:
    def __init__(self, source: Source, fields: Collection[str], show: Any, *, is_blind: bool) -> None:
        self._source = source
        ours = {ERROR_COLUMN, REVIEWED, NOTE, *fields, *(field + TRUTH for field in fields)}
        names = list(dict.fromkeys([*source.index_columns, *source.columns]))
        others = [name for name in names if name not in ours and source.columns.count(name) == 1]
        if not others:
            raise BadInput("The frame has no column but the answers, so there is nothing to read. Add the others.")
        self._prose = [name for name in others if self._holds_prose(name)]
        known = known_answers(source.columns)
        first_field = min((names.index(field) for field in fields if field in names), default=len(names))
        inputs = [name for name in others if name not in known] or others
        before = [name for name in inputs if names.index(name) < first_field]
        if set(before) & set(self._prose) or (before and not set(inputs) & set(self._prose)):
            inputs = before
        # In a map's result that was loaded from a file, a column to the left of a field may be an answer too.
        self._is_unsure = ERROR_COLUMN in names and not known
        if first_field < len(names) and not known:
            inputs = [name for name in inputs if not _EXPLAINS.search(name)] or inputs
        self._inputs = inputs
        self._chosen = [column_named(name, source) for name in _names(show, source)]
        if is_blind and (answer := next((name for name in self._chosen if name in fields), None)):
            raise BadInput(
                f"In a sample, the answer {answer!r} stays hidden until you give yours. Take it out of show."
            )
        self.shown = self._chosen or inputs
        # What else a model said of a row, which goes with its answer.
        self.beside_answers = [] if self._chosen else [name for name in others if name not in inputs]

    def naming(self) -> tuple[str, ...]:
        """As few as will do, since a label is lost to its row when one of them changes."""
        inputs = self._inputs
        prose = [name for name in inputs if name in self._prose]
        last = inputs.index(prose[0 if self._is_unsure else -1]) if prose else len(inputs)
        naming = [name for name in inputs if name in self._chosen] or inputs[: last + 1]
        rest = [name for name in inputs if name not in naming]
        distinct = self._distinct(naming) if rest else 0
        for name in rest:
            if distinct < len(self._source) and (more := self._distinct([*naming, name])) > distinct:
                naming, distinct = [*naming, name], more
        return tuple(naming)

    def _distinct(self, names: Sequence[str]) -> int:
        return len(np.unique(row_hashes(self._source, names)))

    def _holds_prose(self, name: str) -> bool:
        values = self._source.values(name, 0, min(_LOOKED_AT, self._source.chunk_rows))
        return any(has_content(it) or (isinstance(it, str) and (" " in it or not it.isascii())) for it in values)


def _names(show: Any, source: Source) -> list[str]:
    if show is None:
        return []
    if isinstance(show, str):
        return [show] if show in source.columns else [name.strip() for name in show.split(",") if name.strip()]
    if not isinstance(show, list | tuple):
        raise BadInput("show takes a list of columns, as in show=['title', 'text'].")
    return list(map(str, show))
