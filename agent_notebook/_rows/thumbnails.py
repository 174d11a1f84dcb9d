"""Small copies of the images in a table's first rows. Decoding is slow, so this is never for the shared loop."""

from __future__ import annotations

import base64
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from .._core.errors import BadInput
from .._core.limits import THUMBNAILS
from .._core.progress import Attached, ShownInputs
from .._core.transcript import Image
from .._values.sent.drawing import is_pil
from .._values.sent.images import is_image, thumbnail
from .attachments import Attachment
from .shown_inputs import attachments_in
from .source import Source

PATIENCE_SECONDS = 3.0  # how long a job that has its answers waits for thumbnails
_IN_ONE_CELL = 3
_HEAD_BYTES = 64
# By the number of images: one copy serves as thumbnail and as larger view, so many images must each be smaller.
_EDGES = ((12, 512), (30, 320), (THUMBNAILS, 224))

_Spot = tuple[int, int, int]  # an image's row and column in the table, and its place among that cell's attachments


class Thumbnails:
    """For the tables of one input. A comparison draws its table again and again, so what was made is kept."""

    def __init__(self) -> None:
        self._made: dict[tuple[int, int, int, int], Image | None] = {}

    def add_soon(self, inputs: ShownInputs, source: Source) -> ShownInputs:
        """With as many thumbnails as there was time for."""
        end = time.monotonic() + PATIENCE_SECONDS
        for so_far in self.add(inputs, source):
            inputs = so_far
            if time.monotonic() > end:
                break
        return inputs

    def add(self, inputs: ShownInputs, source: Source) -> Iterator[ShownInputs]:
        """`inputs`, which show `source`, with one more thumbnail each time."""
        spots = list(islice(_spots(inputs, source), THUMBNAILS + 1))
        edge = next(edge for count, edge in _EDGES if len(spots[:THUMBNAILS]) <= count)
        rows = inputs.rows.copy()
        for done, (row, column, place) in enumerate(spots[:THUMBNAILS], 1):
            key = source.positions[row], column, place, edge
            if key not in self._made:
                self._made[key] = _thumbnail(_attachments(inputs, source, row, column)[place], edge)
            if image := self._made[key]:
                cell, rows[row] = rows[row][column], rows[row].copy()
                rows[row][column] = replace(cell, thumbnails=(*cell.thumbnails, image))
            yield replace(inputs, rows=rows.copy(), lacks_thumbnails=done < len(spots))


def _spots(inputs: ShownInputs, source: Source) -> Iterator[_Spot]:
    for row, cells in enumerate(inputs.rows):
        for column, cell in enumerate(cells):
            if isinstance(cell, Attached):
                values = _attachments(inputs, source, row, column)
                places = (place for place, value in enumerate(values) if _is_image(value))
                yield from ((row, column, place) for place in islice(places, _IN_ONE_CELL))


def _attachments(inputs: ShownInputs, source: Source, row: int, column: int) -> list[Any]:
    """Read again for each use, since a binary column's values are copies."""
    return list(attachments_in(source.values(inputs.columns[column].name, row, 1)))


def _is_image(value: Any) -> bool:
    if isinstance(value, Path):
        with suppress(OSError, ValueError, RuntimeError):  # its row says what is wrong with it
            if (path := value.expanduser()).is_file():
                with path.open("rb") as file:
                    return is_image(file.read(_HEAD_BYTES))
        return False
    if isinstance(value, bytes | bytearray):
        return is_image(bytes(value[:_HEAD_BYTES]))
    return True  # a PIL image, or something that draws itself, such as a figure


def _thumbnail(value: Any, edge: int) -> Image | None:
    if isinstance(value, Path | bytes | bytearray) or is_pil(value):
        return thumbnail(value, edge)
    with suppress(BadInput):
        for piece in Attachment("", value).pieces(edge):
            if isinstance(piece, Image):
                return thumbnail(base64.b64decode(piece.base64), edge)
    return None
