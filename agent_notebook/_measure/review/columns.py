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
from ..._rows.answer_columns import known_answers, was_mapped
from ..._rows.placeholders import listed
from ..._rows.source import Source
from ..._values.sent.content import has_content
from ..from_review import NOTE, REVIEWED, TRUTH
from .fields import column_named
from .identity import row_hashes

_LOOKED_AT = 200  # rows, to tell what a column holds
_EXPLAINS = re.compile(r"(?i)(^|_)(reason(s|ing)?|why|explanation|rationale|justification|confidence)$")


class Columns:
    """`named_by` are the columns that earlier labels of this frame go by, if there are any."""

    def __init__(
        self, source: Source, fields: Collection[str], show: Any, named_by: Sequence[str], *, is_blind: bool
    ) -> None:
        self._source = source
        self._chosen = [column_named(name, source) for name in _names(show, source)]
        if is_blind and (answer := next((name for name in self._chosen if name in fields), None)):
            raise BadInput(
                f"In a sample, the answer {answer!r} stays hidden until you give yours. Take it out of show."
            )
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
        self._inputs = inputs
        is_known_map = known and all(was_mapped(name, source.columns) for name in before[-1:])
        if first_field < len(names) and not is_known_map:
            self._inputs = inputs = [name for name in inputs if not _EXPLAINS.search(name)] or inputs
            if ERROR_COLUMN in names and not self._chosen:
                inputs = self._sure_inputs(named_by)
        self.shown = self._chosen or inputs
        # What else a model may have said of a row, which goes with its answer.
        self.beside_answers = [] if self._chosen else [name for name in others if name not in inputs]

    def naming(self) -> tuple[str, ...]:
        """As few as will do, since a label is lost to its row when one of them changes."""
        shown = [name for name in self._inputs if name in self.shown] or self._inputs
        naming = shown if self._chosen else self._up_to_prose(shown)
        rest = [name for name in self._inputs if name not in naming]
        distinct = self._distinct(naming) if rest else 0
        for name in rest:
            if distinct < len(self._source) and (more := self._distinct([*naming, name])) > distinct:
                naming, distinct = [*naming, name], more
        return tuple(naming)

    def others(self, naming: Sequence[str]) -> tuple[str, ...]:
        """What else can tell rows apart. Prose that is not shown may be a model's, and change with the prompt."""
        rest = [name for name in self._inputs if name not in naming]
        return tuple(name for name in rest if name in self.shown or name not in self._prose)

    def _sure_inputs(self, named_by: Sequence[str]) -> list[str]:
        """In a map's result that was loaded from a file, a column to the left of a field may be an answer too."""
        if len(prose := [name for name in self._inputs if name in self._prose]) > 1 and not named_by:
            raise BadInput(
                f"This is a map's result, and nothing says whether a model wrote {listed(prose[1:])}. "
                f"Name the columns to read, as in --show {','.join(prose)}."
            )
        return [name for name in self._inputs if name in named_by] or self._up_to_prose(self._inputs)

    def _up_to_prose(self, names: list[str]) -> list[str]:
        last = max((place for place, name in enumerate(names) if name in self._prose), default=len(names))
        return names[: last + 1]

    def _distinct(self, names: Sequence[str]) -> int:
        return len(np.unique(row_hashes(self._source, names)))

    def _holds_prose(self, name: str) -> bool:
        """Files, or sentences that are more than a few categories."""
        values = self._source.values(name, 0, min(_LOOKED_AT, self._source.chunk_rows))
        if any(map(has_content, values)):
            return True
        texts = {it for it in values if isinstance(it, str) and (" " in it or not it.isascii())}
        return len(texts) > len(values) / 10 or any(len(text.split()) > 3 for text in texts)


def _names(show: Any, source: Source) -> list[str]:
    if show is None:
        return []
    if isinstance(show, str):
        return [show] if show in source.columns else [name.strip() for name in show.split(",") if name.strip()]
    if not isinstance(show, list | tuple):
        raise BadInput("show takes a list of columns, as in show=['title', 'text'].")
    return list(map(str, show))
